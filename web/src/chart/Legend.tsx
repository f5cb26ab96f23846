import type { ComponentChildren } from "preact";
import { toggled } from "../address";
import type { Titled } from "../api";
import { Check } from "../parts/controls";
import { Swatch } from "./Marker";
import type { Shown } from "./shown";

interface Props {
  curves: Shown<Titled>;
  /** Names the choice of the first sight. */
  best: string;
  /** Set if no line is dashed now. */
  solid?: boolean;
  /** The ids of the curves that have no point to draw. */
  undrawn?: string[];
  onHighlight: (id: string | undefined) => void;
}

export function Legend({ curves: { listed, shown, legend, bestOnly, toggleBest, choose }, best, solid, undrawn = [], onHighlight }: Props) {
  const active = shown.map((c) => c.id);
  return (
    <div class="legend" role="group" aria-label="Curves">
      <div class="heading">
        <span>{shown.length < listed.length ? `${shown.length} of ${listed.length} curves` : "Curves"}</span>
        {shown.length < listed.length && (
          <button type="button" class="link" onClick={() => choose(listed.map((c) => c.id))}>
            Show all
          </button>
        )}
      </div>
      {bestOnly !== undefined && <Check name={best} on={bestOnly} onToggle={toggleBest} />}
      <ul onPointerLeave={() => onHighlight(undefined)}>
        {legend.map((curve) => (
          <li key={curve.id} onPointerEnter={(event) => onHighlight(event.pointerType === "touch" ? undefined : curve.id)}>
            <button type="button" class="entry" aria-pressed={active.includes(curve.id)} onClick={() => choose(toggled(active, curve.id))}>
              <Swatch look={solid ? { ...curve, dash: undefined } : curve} />
              <span>
                {curve.name}
                {undrawn.includes(curve.id) && <small> (no figure)</small>}
              </span>
            </button>
            {listed.length > 2 && (
              <button type="button" class="link only" aria-label={`Only ${curve.name}`} onClick={() => choose([curve.id])}>
                Only
              </button>
            )}
          </li>
        ))}
      </ul>
    </div>
  );
}

/** A drawing, and what it means on the chart. */
export function Key({ colour = "c-plain", text, children }: { colour?: string; text: string; children: ComponentChildren }) {
  return (
    <li>
      <svg class={`swatch ${colour}`} viewBox="-16 -10 32 20" aria-hidden="true">
        {children}
      </svg>
      {text}
    </li>
  );
}
