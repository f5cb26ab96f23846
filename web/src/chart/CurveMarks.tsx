import type { Curve } from "../api";
import { figure } from "../format";
import type { Layout, Mark } from "./layout";
import type { Look } from "./look";
import { Marker } from "./Marker";

interface Props {
  curve: Curve & Look;
  layout: Layout;
  dimmed: boolean;
  active: Mark | undefined;
  onFocus: (mark: Mark | undefined) => void;
  onPin: (mark: Mark) => void;
}

const steps: Partial<Record<string, number>> = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

export function focusMark(pointID: string) {
  document.getElementById(`point-${pointID}`)?.focus();
}

/** One curve's frontier, intervals and points. It is one tab stop, and the arrow keys move along it. */
export function CurveMarks({ curve, layout, dimmed, active, onFocus, onPin }: Props) {
  const marks = layout.marks.filter((m) => m.curve.id === curve.id);
  const frontier = marks.filter((m) => m.kind === "frontier").map((m) => `${m.x},${m.y}`);
  const tabStop = active?.curve.id === curve.id ? active : marks[0];
  const onKeyDown = (event: KeyboardEvent, mark: Mark) => {
    const step = steps[event.key];
    if (step) focusMark((marks[marks.indexOf(mark) + step] ?? mark).point.id);
    else if (event.key === "Enter" || event.key === " ") onPin(mark);
    else return;
    event.preventDefault();
  };
  return (
    <g class={`curve ${curve.colour} ${dimmed ? "dimmed" : ""}`} role="group" aria-label={curve.name}>
      <polyline class="line" points={frontier.join(" ")} stroke-dasharray={curve.dash} />
      <path class="interval" d={marks.map((m) => whiskers(m, layout)).join("")} />
      {marks.map((mark) => (
        <g
          key={mark.point.id}
          id={`point-${mark.point.id}`}
          class={`point ${mark.kind}`}
          transform={`translate(${mark.x} ${mark.y})`}
          role="button"
          tabindex={mark === tabStop ? 0 : -1}
          aria-label={spoken(mark, layout)}
          onFocus={() => onFocus(mark)}
          onBlur={() => onFocus(undefined)}
          onKeyDown={(event) => onKeyDown(event, mark)}
        >
          <circle class={mark === active ? "halo active" : "halo"} r="12" />
          <Marker look={curve} kind={mark.kind} />
        </g>
      ))}
    </g>
  );
}

function whiskers({ point, x, y }: Mark, layout: Layout): string {
  const across = point.intervals?.[layout.x.metric]?.map(layout.x.at);
  const up = point.intervals?.[layout.y.metric]?.map(layout.y.at);
  return [
    across && `M${across.join(` ${y}H`)}${across.map((end) => `M${end} ${y - 3}v6`).join("")}`,
    up && `M${x} ${up.join("V")}${up.map((end) => `M${x - 3} ${end}h6`).join("")}`,
  ].join("");
}

function spoken({ curve, point, kind }: Mark, { x, y }: Layout): string {
  const speeds = `${figure(point.metrics[y.metric])} tokens/s per GPU at ${figure(point.metrics[x.metric])} per user`;
  return `${curve.name}, ${point.parallelism}, concurrency ${point.conc}: ${speeds}, ${kind}`;
}
