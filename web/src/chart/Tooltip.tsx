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

/**
 * A point's details. They take the top right corner, which frontiers leave empty,
 * unless the point is there. They let the pointer through until they are pinned.
 */
export function Tooltip({ mark, layout, pinned, onClose }: Props) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!box.current) return;
    const { offsetWidth: width, offsetHeight: height, style } = box.current;
    const corner = layout.width - width;
    const covered = mark.x + gap > corner && mark.y - gap < height;
    const aside = mark.x < layout.width / 2 ? mark.x + gap : Math.max(0, mark.x - gap - width);
    style.setProperty("--left", `${covered ? aside : corner}px`);
  });
  useLayoutEffect(() => {
    if (!pinned || !box.current) return;
    box.current.focus({ preventScroll: true });
    // On a phone they cover the lower screen, so the point moves to the middle of the rest.
    const point = document.getElementById(`point-${mark.point.id}`)?.getBoundingClientRect();
    const free = box.current.getBoundingClientRect().top;
    if (point && point.bottom + gap > free && getComputedStyle(box.current).position === "fixed") scrollBy(0, point.top - free / 2);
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
