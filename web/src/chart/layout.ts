// Where things go on the chart: pure functions of the data and the size.
import { scaleLinear, scaleLog } from "d3-scale";
import type { Curve, Point } from "../api";
import type { Look } from "./look";

export type Kind = "frontier" | "dominated" | "suspect";

/** A point with its curve. */
export interface Entry {
  curve: Curve & Look;
  point: Point;
  kind: Kind;
}

/** An entry at its place, in pixels. */
export interface Mark extends Entry {
  x: number;
  y: number;
}

export interface Axis {
  metric: string;
  at: (value: number) => number;
  ticks: number[];
}

export interface Layout {
  width: number;
  height: number;
  plot: { left: number; right: number; top: number; bottom: number };
  x: Axis;
  y: Axis;
  /** In order of rising x. */
  marks: Mark[];
}

export function entriesOf(curve: Curve & Look): Entry[] {
  return curve.points.map((point, i) => ({
    curve,
    point,
    kind: point.verdict === "suspect" ? "suspect" : curve.frontier.includes(i) ? "frontier" : "dominated",
  }));
}

/** Reports whether a point has a value on each of these axes. */
export function hasPlace(point: Point, ...metrics: string[]): boolean {
  return metrics.every((metric) => (point.metrics[metric] ?? 0) > 0);
}

export function layOut(entries: Entry[], xMetric: string, yMetric: string, log: boolean, width: number, height: number): Layout {
  const placed = entries.filter((e) => hasPlace(e.point, xMetric, yMetric));
  const values = (metric: string) => placed.map((e) => e.point.metrics[metric] ?? NaN);
  const plot = { left: 56, right: width - 18, top: 34, bottom: height - 48 };
  const x = linearAxis(xMetric, values(xMetric), [plot.left, plot.right], width / 110);
  const y = (log ? logAxis : linearAxis)(yMetric, values(yMetric), [plot.bottom, plot.top], height / 70);
  const at = (axis: Axis, e: Entry) => axis.at(e.point.metrics[axis.metric] ?? NaN);
  const marks = placed.map((e) => ({ ...e, x: at(x, e), y: at(y, e) })).sort((a, b) => a.x - b.x);
  return { width, height, plot, x, y, marks };
}

const headroom = 1.05;

function linearAxis(metric: string, values: number[], range: [number, number], ticks: number): Axis {
  const scale = scaleLinear([0, values.length ? Math.max(...values) * headroom : 1], range).clamp(true);
  return { metric, at: scale, ticks: scale.ticks(Math.max(3, ticks)) };
}

function logAxis(metric: string, values: number[], range: [number, number], ticks: number): Axis {
  const domain = values.length ? [Math.min(...values) / 1.3, Math.max(...values) * 1.3] : [1, 10];
  const scale = scaleLog(domain, range).clamp(true);
  const all = scale.ticks();
  const leading = (digits: RegExp) => all.filter((t) => digits.test(t.toExponential()));
  return { metric, at: scale, ticks: [all, leading(/^[125]e/)].find((some) => some.length <= ticks * 1.5) ?? leading(/^1e/) };
}

/** The mark nearest to a place, if one is within a fingertip of it. */
export function nearest(marks: Mark[], x: number, y: number): Mark | undefined {
  let best: Mark | undefined;
  let reach = 26;
  for (const mark of marks) {
    const distance = Math.hypot(mark.x - x, mark.y - y);
    if (distance < reach) [best, reach] = [mark, distance];
  }
  return best;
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
