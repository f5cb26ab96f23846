import { useLayoutEffect, useRef } from "preact/hooks";
import { PointDetails } from "../PointDetails";
import type { Layout, Mark } from "./layout";
import { Swatch } from "./Marker";

interface Props {
  mark: Mark;
  layout: Layout;
  pinned: boolean;
  onClose: () => void;
}

const gap = 20;

/** A point's details, beside it. They let the pointer through until they are pinned. */
export function Tooltip({ mark, layout, pinned, onClose }: Props) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!box.current) return;
    const { offsetWidth: width, offsetHeight: height, style } = box.current;
    const left = mark.x + gap + width <= layout.width || mark.x < layout.width / 2 ? mark.x + gap : mark.x - gap - width;
    style.setProperty("--left", `${Math.max(0, left)}px`);
    style.setProperty("--top", `${Math.max(0, Math.min(mark.y - height / 2, layout.height - height))}px`);
  });
  useLayoutEffect(() => {
    if (pinned) box.current?.focus({ preventScroll: true });
  }, [pinned]);
  return (
    <div ref={box} class={pinned ? "tooltip pinned" : "tooltip"} role={pinned ? "dialog" : "tooltip"} aria-label={mark.curve.name} tabindex={-1}>
      <div class="heading">
        <Swatch look={mark.curve} kind={mark.kind} />
        <strong>{mark.curve.name}</strong>
        {pinned && (
          <button type="button" class="close" aria-label="Close" onClick={onClose}>
            ×
          </button>
        )}
      </div>
      <PointDetails point={mark.point} hint={pinned ? undefined : "Click or press Enter to copy"} />
    </div>
  );
}
