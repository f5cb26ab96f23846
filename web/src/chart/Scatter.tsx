import type { RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Axes } from "./Axes";
import { CurveMarks, focusMark } from "./CurveMarks";
import { type Entry, labelled, layOut, nearest } from "./layout";
import { Tooltip } from "./Tooltip";

interface Props {
  entries: Entry[];
  xMetric: string;
  yMetric: string;
  log: boolean;
  labels: boolean;
  /** The id of a curve to bring forward. */
  highlight: string | undefined;
  /** The id of the point whose details stay open. */
  pinned: string;
  onPin: (pointID: string | null) => void;
}

export function Scatter({ entries, xMetric, yMetric, log, labels, highlight, pinned, onPin }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const [width, height] = useSize(box);
  const [pointed, setPointed] = useState<string>();
  const layout = useMemo(() => layOut(entries, xMetric, yMetric, log, width, height), [entries, xMetric, yMetric, log, width, height]);
  const { marks, plot } = layout;
  const held = marks.find((m) => m.point.id === pinned);
  const active = held ?? marks.find((m) => m.point.id === pointed);
  const curves = [...new Set(entries.map((e) => e.curve))];
  const forward = highlight ?? active?.curve.id;
  const under = (event: MouseEvent) => {
    const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
    return nearest(marks, event.clientX - left, event.clientY - top)?.point.id;
  };
  const close = () => {
    if (held) {
      focusMark(held.point.id);
      onPin(null);
    }
    setPointed(undefined);
  };
  return (
    <div
      class="scatter"
      ref={box}
      onKeyDown={(event) => {
        if (event.key === "Escape") close();
      }}
    >
      <svg
        class={pointed ? "pointing" : undefined}
        width={width}
        height={height}
        role="group"
        aria-label="Throughput against interactivity. Tab moves between curves, the arrow keys along one, and Enter opens a point."
        onPointerMove={(event) => setPointed(event.pointerType === "touch" ? undefined : under(event))}
        onPointerLeave={() => setPointed(undefined)}
        onClick={(event) => onPin(under(event) ?? null)}
      >
        <Axes layout={layout} />
        {curves.some((c) => c.simulated) && (
          <text class="stamp" x={plot.right - 10} y={plot.top + 24} text-anchor="end">
            {curves.every((c) => c.simulated) ? "simulated" : "partly simulated"}
          </text>
        )}
        {curves.map((curve) => (
          <CurveMarks
            key={curve.id}
            curve={curve}
            layout={layout}
            dimmed={forward !== undefined && forward !== curve.id}
            active={active}
            onFocus={(mark) => {
              setPointed(mark?.point.id);
              if (mark && held && mark !== held) onPin(null);
            }}
            onPin={(mark) => onPin(mark.point.id)}
          />
        ))}
        {labels &&
          labelled(marks).map(({ curve, point, x, y }) => (
            <text key={point.id} class={`label ${curve.colour}`} x={x + 8} y={y - 8} aria-hidden="true">
              {point.conc}
            </text>
          ))}
      </svg>
      {active && <Tooltip key={active.point.id} mark={active} layout={layout} pinned={active === held} onClose={close} />}
    </div>
  );
}

function useSize(box: RefObject<HTMLElement | null>): [number, number] {
  const [size, setSize] = useState<[number, number]>([800, 500]);
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const measure = () => setSize([element.clientWidth, element.clientHeight]);
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, [box]);
  return size;
}
