// The points of a chart, and where they go: pure functions of the data and the size.
import type { Chart, ChartPoint, Curve, Point, Stretch } from "../api";
import { between, type Frame, frameOf, fromZero, highest, logarithmic, logBetween, lowest } from "../chart/frame";
import type { Look } from "../chart/look";
import type { Kind } from "../chart/Marker";
import type { Place } from "../chart/marks";
import { byRate } from "../workload";
import { inView, type Zoom } from "./zoom";

/** A point with its curve. */
export interface Entry {
  /** The point's id, made unique where the point is also on an overlay. */
  id: string;
  curve: Curve & Look;
  point: ChartPoint;
  /** Its marker, if it has a place. */
  kind: Kind;
}

export type Mark = Entry & Place;

const kinds: Record<ChartPoint["status"], Kind> = {
  frontier: "frontier",
  dominated: "dominated",
  no_figure: "dominated",
  suspect: "suspect",
  within_limits: "frontier",
  over_limits: "dominated",
  not_sustained: "not_sustained",
};

export function entriesOf(curve: Curve & Look): Entry[] {
  return curve.points.map((point) => ({
    id: curve.overlay ? `${point.id}~${curve.id.split("~").at(-1) ?? ""}` : point.id,
    curve,
    point,
    kind: kinds[point.status],
  }));
}

export function hasPlace({ point }: Entry): boolean {
  return !point.lacks;
}

/** A stretch, and where the line stood before it. The two differ where the line steps. */
export type Joined = Stretch & { before: [number, number] | undefined };

export function joined(line: Stretch[], start?: Point): Joined[] {
  const first: Joined["before"] = start?.x && start.y ? [start.x, start.y] : undefined;
  return line.map((stretch, i) => ({ ...stretch, before: line[i - 1]?.path.at(-1) ?? first }));
}

/** A curve's whole line, from its first point to its last. Along a rate, each deployment has a line of its own. */
export function lineOf(curve: Curve): Joined[] {
  const { id, line, points, frontier } = curve;
  if (byRate(curve)) return line.map((stretch) => ({ ...stretch, before: undefined }));
  const [first, last] = [frontier[0], frontier.at(-1)].map((i) => points[i ?? -1]);
  const end: Stretch[] = last?.x && last.y && line.length ? [{ curve: id, flat: true, path: [[last.x, last.y]] }] : [];
  return joined([...line, ...end], first);
}

/** The paths of some stretches: what is interpolated, and the steps. */
export function pathsOf(stretches: Joined[], { x, y }: Frame): { line: string; steps: string } {
  const path = (places: [number, number][]) => `M${places.map(([across, up]) => `${x.unbounded(across)} ${y.unbounded(up)}`).join("L")}`;
  return {
    line: stretches.map((s) => (s.flat ? "" : path(s.path))).join(""),
    steps: stretches.map((s) => path([...(s.before ? [s.before] : []), ...(s.flat ? s.path : s.path.slice(0, 1))])).join(""),
  };
}

/** Whether a point is drawn at zero, as a goodput may be. A logarithmic scale has no place for it. */
export function hasZero({ curves }: Chart): boolean {
  return curves.some((curve) => curve.points.some((point) => !point.lacks && !point.y));
}

export function usuallyLog(chart: Chart): boolean {
  return chart.log_x || chart.log_y;
}

/** The marks are those in view, in order of rising x. The scales also hold the lines. */
export function layOut(entries: Entry[], lines: Stretch[], log: { x: boolean; y: boolean }, zoom: Zoom, size: [number, number]): { frame: Frame; marks: Mark[] } {
  const placed = entries.filter(hasPlace);
  const ruler = (axis: "x" | "y") => {
    const values = [...placed.flatMap((e) => e.point[axis] ?? []), ...lines.flatMap((s) => s.path.map((place) => place[axis === "x" ? 0 : 1]))];
    const range = zoom[axis];
    // A logarithmic scale has no zero.
    if (range) return log[axis] ? logBetween(range[0] || Math.min(lowest(values), range[1] / 2) / 1.3, range[1]) : between(...range);
    // The scale makes room for an interval, unless that would crowd the points.
    const ends = placed.flatMap((e) => e.point[`${axis}_interval`]?.[1] ?? []);
    return (log[axis] ? logarithmic : fromZero)([...values, Math.min(highest([...values, ...ends]), 1.4 * highest(values))]);
  };
  const frame = frameOf(size, ruler("x"), ruler("y"));
  const marks = placed.filter((e) => inView(zoom, e.point)).map((e) => ({ ...e, x: frame.x.at(e.point.x ?? 0), y: frame.y.at(e.point.y ?? 0) }));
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
