// How the marks of a chart are pointed at, reached by keyboard, and pinned.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { nearest } from "./frame";

/** A mark's place, in pixels. */
export interface Place {
  id: string;
  x: number;
  y: number;
}

export interface Pointing<Mark> {
  /** The mark whose details show, and whether they stay open. */
  active: Mark | undefined;
  held: boolean;
  close: () => void;
  pin: (mark: Mark) => void;
  focus: (mark: Mark | undefined) => void;
}

function focusMark(id: string) {
  document.getElementById(`point-${id}`)?.focus();
}

/** Returns the state of pointing, and the attributes of the chart's box and of its svg. */
export function usePointing<Mark extends Place>(marks: Mark[], pinned: string, onPin: (id: string | null) => void) {
  const [pointed, setPointed] = useState<string>();
  const held = marks.find((m) => m.id === pinned);
  const pointing: Pointing<Mark> = {
    active: held ?? marks.find((m) => m.id === pointed),
    held: held !== undefined,
    close: () => {
      if (held) {
        focusMark(held.id);
        onPin(null);
      }
      setPointed(undefined);
    },
    pin: (mark) => onPin(mark.id),
    focus: (mark) => {
      setPointed(mark?.id);
      if (mark && held && mark.id !== held.id) onPin(null);
    },
  };
  const ofBox = {
    onKeyDown: (event: KeyboardEvent) => {
      if (event.key === "Escape") pointing.close();
    },
  };
  const ofSVG = {
    class: pointed ? "pointing" : undefined,
    onPointerMove: (event: PointerEvent) => setPointed(event.pointerType === "touch" ? undefined : nearest(marks, event)?.id),
    onPointerLeave: () => setPointed(undefined),
    onClick: (event: MouseEvent) => onPin(nearest(marks, event)?.id ?? null),
  };
  return { pointing, ofBox, ofSVG };
}

export const keyboardHelp = "Tab moves between curves, the arrow keys along one, and Enter opens a point.";

const steps: Partial<Record<string, number>> = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

interface Props<Mark> {
  marks: Mark[];
  pointing: Pointing<Mark>;
  spoken: (mark: Mark) => string;
  children: (mark: Mark) => ComponentChildren;
}

/** The marks of one curve. They are one tab stop, and the arrow keys move along them. */
export function Marks<Mark extends Place>({ marks, pointing, spoken, children }: Props<Mark>) {
  const tabStop = marks.find((m) => m === pointing.active) ?? marks[0];
  const onKeyDown = (event: KeyboardEvent, mark: Mark) => {
    const step = steps[event.key];
    if (step) focusMark((marks[marks.indexOf(mark) + step] ?? mark).id);
    else if (event.key === "Enter" || event.key === " ") pointing.pin(mark);
    else return;
    event.preventDefault();
  };
  return (
    <>
      {marks.map((mark) => (
        <g
          key={mark.id}
          id={`point-${mark.id}`}
          class="point"
          transform={`translate(${mark.x} ${mark.y})`}
          role="button"
          tabindex={mark === tabStop ? 0 : -1}
          aria-label={spoken(mark)}
          onFocus={() => pointing.focus(mark)}
          onBlur={() => pointing.focus(undefined)}
          onKeyDown={(event) => onKeyDown(event, mark)}
        >
          <circle class={mark === pointing.active ? "halo active" : "halo"} r="12" />
          {children(mark)}
        </g>
      ))}
    </>
  );
}
