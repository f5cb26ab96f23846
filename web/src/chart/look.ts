// How curves are told apart: by colour, and always by shape as well.
import { distinct } from "../format";

export interface Look {
  /** A class that sets the colour. */
  colour: string;
  /** The path of a marker around the origin. */
  shape: string;
  dash: string | undefined;
}

/** Up to this many curves are easy to tell apart. */
export const few = 8;

const colours = 10; // as many as chart.css defines
const circle = "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0Z";
const shapes = [
  circle,
  "M-4.5-4.5h9v9h-9Z",
  "M0-6.2L6 4.4H-6Z",
  "M0-6.4L6.4 0L0 6.4L-6.4 0Z",
  "M0 6.2L6-4.4H-6Z",
  "M0-7.5L2.1-2.8L7.1-2.3L3.3 1.1L4.4 6.1L0 3.5L-4.4 6.1L-3.3 1.1L-7.1-2.3L-2.1-2.8Z",
  "M6.2 0L-4.4 6V-6Z",
  "M-6.2 0L4.4 6V-6Z",
];
const dashes = [undefined, "7 4", "2 4", "10 4 2 4"];

export const plainLook: Look = { colour: "c-plain", shape: circle, dash: undefined };

const cross = "M-6-3.6L-3.6-6L0-2.4L3.6-6L6-3.6L2.4 0L6 3.6L3.6 6L0 2.4L-3.6 6L-6 3.6L-2.4 0Z";
export const overlayLook: Look = { ...plainLook, shape: cross };

interface Named {
  hardware: string;
  /** Set for a curve that is drawn over the others, for comparison. */
  overlay?: boolean;
}

/** Gives each accelerator among these a colour. */
export function hardwareColours(all: Named[]): (item: Named) => string {
  const hardware = distinct(all.map((item) => item.hardware)).sort();
  return (item) => `c${hardware.indexOf(item.hardware) % colours}`;
}

/**
 * Gives each curve a look. With more than a few, a colour stands for
 * the hardware, and shape and dashes tell its curves apart; those that are
 * shown first get the solid lines. An overlay has crosses and dashes.
 */
export function withLooks<Curve extends Named>(curves: Curve[], first: (curve: Curve) => boolean): (Curve & Look)[] {
  const byHardware = curves.length > few && distinct(curves.map((c) => c.hardware)).length > 1 ? hardwareColours(curves) : undefined;
  const colourOf = (curve: Curve) => byHardware?.(curve) ?? `c${curves.indexOf(curve) % colours}`;
  const ranked = [...curves.filter(first), ...curves.filter((c) => !first(c))];
  return curves.map((curve) => {
    const colour = colourOf(curve);
    const turn = ranked.filter((c) => colourOf(c) === colour && !c.overlay === !curve.overlay).indexOf(curve);
    if (curve.overlay) return { ...curve, colour, shape: cross, dash: dashes[1 + (turn % (dashes.length - 1))] };
    return { ...curve, colour, shape: shapes[(Number(colour.slice(1)) + turn) % shapes.length] ?? circle, dash: dashes[turn % dashes.length] };
  });
}
