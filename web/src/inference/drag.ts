import { useRef, useState } from "preact/hooks";
import type { Box } from "./zoom";

/** A shorter drag, in pixels, is a click. */
const least = 12;

/** Follows a mouse or pen that drags a box. A finger is left to scroll the page. */
export function useDrag(onEnd: (box: Box) => void) {
  const [box, setBox] = useState<Box>();
  const start = useRef<{ x: number; y: number }>(null);
  const dragged = useRef(false);
  const place = (event: PointerEvent) => {
    const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  };
  const boxTo = (event: PointerEvent): Box | undefined => {
    const [from, to] = [start.current, place(event)];
    return from && Math.abs(from.x - to.x) > least && Math.abs(from.y - to.y) > least ? { x: [from.x, to.x], y: [from.y, to.y] } : undefined;
  };
  const stop = () => {
    start.current = null;
    setBox(undefined);
  };
  const handlers = {
    onPointerDown: (event: PointerEvent) => {
      dragged.current = false;
      if (event.pointerType === "touch" || event.button !== 0) return;
      start.current = place(event);
      (event.currentTarget as Element).setPointerCapture(event.pointerId);
    },
    onPointerMoveCapture: (event: PointerEvent) => setBox(boxTo(event)),
    onPointerUp: (event: PointerEvent) => {
      const whole = boxTo(event);
      dragged.current = whole !== undefined;
      stop();
      if (whole) onEnd(whole);
    },
    onPointerCancel: stop,
    // The click that ends a drag must not open a point.
    onClickCapture: (event: MouseEvent) => {
      if (dragged.current) event.stopImmediatePropagation();
    },
  };
  return { box, handlers };
}
