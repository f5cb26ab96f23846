// The part of a chart that is in view. The address holds it as KEY:FROM:TO for each axis,
// so that it outlasts a change of workload, and does not apply to another figure.
import type { Address, Changes } from "../address";
import type { Chart } from "../api";
import type { Frame, Scale } from "../chart/frame";

export type Range = [number, number];

export interface Zoom {
  x?: Range;
  y?: Range;
}

/** Two opposite corners, in pixels. */
export interface Box {
  x: Range;
  y: Range;
}

export function zoomOf({ x_axis, y_axis }: Chart, { list }: Address): Zoom {
  const range = (key: string): Range | undefined => {
    const [, from, to] = list("i_zoom")?.find((item) => item.startsWith(`${key}:`))?.split(":") ?? [];
    const [low, high] = [Number(from), Number(to)];
    return low >= 0 && low < high && high < Infinity ? [low, high] : undefined;
  };
  return { x: range(x_axis.mode), y: range(y_axis.key) };
}

/** The change of address that brings a box into view. */
export function zoomTo({ x_axis, y_axis }: Chart, frame: Frame, box: Box): Changes {
  const ends = (scale: Scale, pixels: Range) => pixels.map((pixel) => Number(scale.valueAt(pixel).toPrecision(5))).sort((a, b) => a - b).join(":");
  return { i_zoom: `${x_axis.mode}:${ends(frame.x, box.x)},${y_axis.key}:${ends(frame.y, box.y)}` };
}

/** A box half as wide and high as the plot. The place to keep, or else the middle, stays where it is. */
export function halved({ plot: { left, right, top, bottom } }: Frame, keep = { x: (left + right) / 2, y: (top + bottom) / 2 }): Box {
  return { x: [(left + keep.x) / 2, (right + keep.x) / 2], y: [(top + keep.y) / 2, (bottom + keep.y) / 2] };
}

export function inView(zoom: Zoom, point: { x?: number; y?: number }): boolean {
  const within = (range: Range | undefined, value = 0) => !range || (range[0] <= value && value <= range[1]);
  return within(zoom.x, point.x) && within(zoom.y, point.y);
}
