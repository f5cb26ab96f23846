import type { Curve } from "../api";
import { type Look, plainLook } from "../chart/look";
import { Swatch } from "../chart/Marker";
import { toggled } from "./view";

interface Props {
  curves: (Curve & Look)[];
  /** The ids of the curves that are not hidden. */
  active: string[];
  onChange: (active: string[] | null) => void;
  onHighlight: (id: string | undefined) => void;
}

export function Legend({ curves, active, onChange, onHighlight }: Props) {
  return (
    <div class="legend" role="group" aria-label="Curves">
      <div class="heading">
        <span>Curves</span>
        {curves.some((c) => !active.includes(c.id)) && (
          <button type="button" class="link" onClick={() => onChange(null)}>
            Show all
          </button>
        )}
      </div>
      <ul onPointerLeave={() => onHighlight(undefined)}>
        {curves.map((curve) => (
          <li key={curve.id} onPointerEnter={(event) => onHighlight(event.pointerType === "touch" ? undefined : curve.id)}>
            <button type="button" class="entry" aria-pressed={active.includes(curve.id)} onClick={() => onChange(toggled(active, curve.id))}>
              <Swatch look={curve} />
              <span>{curve.name}</span>
            </button>
            {curves.length > 2 && (
              <button type="button" class="link only" aria-label={`Only ${curve.name}`} onClick={() => onChange([curve.id])}>
                Only
              </button>
            )}
          </li>
        ))}
      </ul>
    </div>
  );
}

/** What the symbols of the chart mean. */
export function Symbols() {
  return (
    <ul class="symbols" aria-label="Symbols">
      <li>
        <Swatch look={plainLook} /> On the frontier
      </li>
      <li>
        <Swatch look={plainLook} kind="dominated" /> Beaten on its own curve
      </li>
      <li>
        <Swatch look={plainLook} kind="suspect" /> Suspect
      </li>
      <li>
        <svg class="swatch c-plain" viewBox="-16 -10 32 20" aria-hidden="true">
          <path class="interval" d="M-9 0h18M-9-3v6M9-3v6M0-8v16M-3-8h6M-3 8h6" />
        </svg>
        95% interval
      </li>
    </ul>
  );
}
