import type { Look } from "./look";

export type Kind = "frontier" | "dominated" | "suspect" | "not_sustained";

/** A point's symbol, around the origin. A suspect one is hollow and ringed, and one that is not sustained is struck through. */
export function Marker({ look, kind }: { look: Look; kind: Kind }) {
  return (
    <>
      <path class={`marker ${kind}`} d={look.shape} />
      {kind === "suspect" && <circle class="doubt" r="9" />}
      {kind === "not_sustained" && <path class="struck" d="M-9 9L9-9" />}
    </>
  );
}

/** A marker to set beside text. One on a frontier has a piece of its line. */
export function Swatch({ look, kind = "frontier" }: { look: Look; kind?: Kind }) {
  return (
    <svg class={`swatch ${look.colour}`} viewBox="-16 -10 32 20" aria-hidden="true">
      {kind === "frontier" && <path class="line" d="M-16 0h32" stroke-dasharray={look.dash} />}
      <Marker look={look} kind={kind} />
    </svg>
  );
}
