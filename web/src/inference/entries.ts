// The points of a chart, and where they go: pure functions of the data and the size.
import type { Curve, Point } from "../api";
import { type Frame, frameOf, fromZero, highest, logarithmic } from "../chart/frame";
import type { Look } from "../chart/look";
import type { Kind } from "../chart/Marker";
import type { Place } from "../chart/marks";

/** A point with its curve. */
export interface Entry {
  /** The point's id, made unique where the point is also on an overlay. */
  id: string;
  curve: Curve & Look;
  point: Point;
  kind: Kind;
}

export type Mark = Entry & Place;

export function entriesOf(curve: Curve & Look): Entry[] {
  return curve.points.map((point, i) => ({
    id: curve.overlay ? `${point.id}~${curve.id.split("~").at(-1) ?? ""}` : point.id,
    curve,
    point,
    kind: point.verdict === "suspect" ? "suspect" : curve.frontier.includes(i) ? "frontier" : "dominated",
  }));
}

export function hasPlace({ point }: Entry): boolean {
  return point.x !== undefined && point.y !== undefined;
}

/** The marks are in order of rising x. */
export function layOut(entries: Entry[], log: { x: boolean; y: boolean }, size: [number, number]): { frame: Frame; marks: Mark[] } {
  const placed = entries.filter(hasPlace);
  const ruler = (axis: "x" | "y") => {
    const values = placed.flatMap((e) => e.point[axis] ?? []);
    // The scale makes room for an interval, unless that would crowd the points.
    const ends = placed.flatMap((e) => e.point[`${axis}_interval`]?.[1] ?? []);
    return (log[axis] ? logarithmic : fromZero)([...values, Math.min(highest([...values, ...ends]), 1.4 * highest(values))]);
  };
  const frame = frameOf(size, ruler("x"), ruler("y"));
  const marks = placed.map((e) => ({ ...e, x: frame.x.at(e.point.x ?? 0), y: frame.y.at(e.point.y ?? 0) }));
  return { frame, marks: marks.sort((a, b) => a.x - b.x) };
}

/** The marks whose labels can be drawn without covering a point or an earlier label, frontiers first. */
export function labelled(marks: Mark[]): Mark[] {
  const kept: Mark[] = [];
  for (const mark of [...marks.filter((m) => m.kind === "frontier"), ...marks.filter((m) => m.kind !== "frontier")]) {
    const coversPoint = marks.some((other) => other.x > mark.x + 4 && other.x < mark.x + 32 && Math.abs(other.y - (mark.y - 12)) < 9);
    if (!coversPoint && !kept.some((other) => Math.abs(other.x - mark.x) < 30 && Math.abs(other.y - mark.y) < 14)) kept.push(mark);
  }
  return kept;
}

/** An end that the scale has cut off has no cap. */
export function whiskers({ point, x, y }: Mark, frame: Frame): string {
  const { left, right, top, bottom } = frame.plot;
  const across = point.x_interval?.map(frame.x.at);
  const up = point.y_interval?.map(frame.y.at);
  return [
    across && `M${across.join(` ${y}H`)}${across.map((end) => (left < end && end < right ? `M${end} ${y - 3}v6` : "")).join("")}`,
    up && `M${x} ${up.join("V")}${up.map((end) => (top < end && end < bottom ? `M${x - 3} ${end}h6` : "")).join("")}`,
  ].join("");
}
