import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Look } from "./look";
import { type Kind, Swatch } from "./Marker";
import type { Place } from "./marks";

interface Props {
  mark: Place;
  curve: Look & { name: string };
  kind?: Kind;
  pinned: boolean;
  onClose: () => void;
  children: ComponentChildren;
}

const gap = 20;

/**
 * A mark's details. They take the top right corner, unless the mark is there.
 * They let the pointer through until they are pinned.
 */
export function Tooltip({ mark, curve, kind, pinned, onClose, children }: Props) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!box.current?.parentElement) return;
    const { offsetWidth: width, offsetHeight: height, style, parentElement } = box.current;
    const corner = parentElement.clientWidth - width;
    const covered = mark.x + gap > corner && mark.y - gap < height;
    const aside = mark.x < parentElement.clientWidth / 2 ? mark.x + gap : Math.max(0, mark.x - gap - width);
    style.setProperty("--left", `${covered ? aside : corner}px`);
  });
  useLayoutEffect(() => {
    if (!pinned || !box.current) return;
    box.current.focus({ preventScroll: true });
    // On a phone they cover the lower screen, so the mark moves to the middle of the rest.
    const point = document.getElementById(`point-${mark.id}`)?.getBoundingClientRect();
    const free = box.current.getBoundingClientRect().top;
    if (point && point.bottom + gap > free && getComputedStyle(box.current).position === "fixed") scrollBy(0, point.top - free / 2);
  }, [pinned]);
  return (
    <div ref={box} class={pinned ? "tooltip pinned" : "tooltip"} role={pinned ? "dialog" : "tooltip"} aria-label={curve.name} tabindex={-1}>
      <div class="heading">
        <Swatch look={curve} kind={kind} />
        <strong>{curve.name}</strong>
        {pinned && (
          <button type="button" class="close" aria-label="Close" onClick={onClose}>
            ×
          </button>
        )}
      </div>
      {children}
    </div>
  );
}
