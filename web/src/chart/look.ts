// How curves are told apart: by colour, and always by shape as well.
import type { Curve } from "../api";

export interface Look {
  /** A class that sets the colour. */
  colour: string;
  /** The path of a marker around the origin. */
  shape: string;
  dash: string | undefined;
}

const colours = 8; // as many as chart.css defines
const circle = "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0Z";
const shapes = [
  circle,
  "M-4.5-4.5h9v9h-9Z",
  "M0-6.2L6 4.4H-6Z",
  "M0-6.4L6.4 0L0 6.4L-6.4 0Z",
  "M0 6.2L6-4.4H-6Z",
  "M-2-6h4v4h4v4h-4v4h-4v-4h-4v-4h4Z",
  "M6.2 0L-4.4 6V-6Z",
  "M-6.2 0L4.4 6V-6Z",
];
const dashes = [undefined, "7 4", "2 4", "10 4 2 4"];

export const plainLook: Look = { colour: "c-plain", shape: circle, dash: undefined };

/**
 * Gives each curve a look. With more curves than colours, a colour stands for
 * the hardware, and shape and dashes tell its curves apart.
 */
export function withLooks(curves: Curve[]): (Curve & Look)[] {
  const hardware = [...new Set(curves.map((c) => c.hardware))];
  const byHardware = curves.length > colours && hardware.length > 1;
  const used = new Map<number, number>();
  return curves.map((curve, i) => {
    const colour = (byHardware ? hardware.indexOf(curve.hardware) : i) % colours;
    const turn = used.get(colour) ?? 0;
    used.set(colour, turn + 1);
    const shape = shapes[(byHardware ? turn : i + turn) % shapes.length] ?? circle;
    return { ...curve, colour: `c${colour}`, shape, dash: dashes[turn % dashes.length] };
  });
}
