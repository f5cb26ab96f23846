// The figures that a point's details and the table show.
import type { Chart, Interval, Point } from "../api";
import { distinct, figure, span } from "../format";
import type { Column } from "../parts/Table";
import { byInteractivity, byRate, generates } from "../workload";

export interface Figure {
  name: string;
  unit: string;
  of: (point: Point) => [number | undefined, Interval | undefined];
}

/** A stored figure, times a scale that gives the unit shown. */
function stored(name: string, unit: string, metric: string, scale = 1): Figure {
  return {
    name,
    unit,
    of: (point) => {
      const [value, interval] = [point.metrics[metric], point.intervals?.[metric]];
      return [value === undefined ? value : value * scale, interval && [interval[0] * scale, interval[1] * scale]];
    },
  };
}

const throughput = stored("Throughput", "tok/s/GPU", "tput_per_gpu");
const ofText: Figure[] = [
  throughput,
  stored("Interactivity, median", "tok/s/user", "median_intvty"),
  { name: "Output only", unit: "tok/s/GPU", of: (p) => [p.output_only, p.output_only_interval] },
  stored("TTFT, median", "ms", "median_ttft", 1000),
  stored("TTFT, p99", "ms", "p99_ttft", 1000),
  stored("Latency, median", "s", "median_e2el"),
];
const ofEmbeddings: Figure[] = [
  stored("Texts", "texts/s/GPU", "item_tput_per_gpu"),
  throughput,
  stored("Latency, median", "ms", "median_e2el", 1000),
  stored("Latency, p99", "ms", "p99_e2el", 1000),
];
const requests = stored("Completed", "req/s", "request_throughput");
const ofLimits = [stored("Goodput", "req/s", "request_goodput"), stored("Within limits", "%", "goodput_attainment", 100)];

/** The figures that mean something for any of these points. */
export function usualFigures(points: Point[]): Figure[] {
  return distinct([
    ...(points.some((p) => p.limits) ? ofLimits : []),
    ...(points.every(byInteractivity) ? [] : [requests]),
    ...(points.some(generates) ? ofText : []),
    ...(points.every(generates) ? [] : ofEmbeddings),
  ]);
}

/** The usual figures, after those of the chart's axes that are not among them. */
export function figuresOf({ x_axis, y_axis, workload, curves }: Chart): Figure[] {
  const y: Figure = { name: y_axis.label, unit: y_axis.unit, of: (p) => [p.y, p.y_interval] };
  const x: Figure = { name: x_axis.label, unit: x_axis.unit, of: (p) => [p.x, p.x_interval] };
  const usualY = ["tpPerGpu", "goodput", "attainment", "requests", "textsPerGpu"].includes(y_axis.key);
  const usualX = byRate(workload) ? x_axis.mode === "rate" : x_axis.percentile === "median" && x_axis.mode !== "e2e-normalized-interactivity";
  return [...(usualY ? [] : [y]), ...(usualX ? [] : [x]), ...usualFigures(curves.flatMap((c) => c.points))];
}

/** A point's figure as text, and its 95% interval, which is empty if it has none. */
export function describe(point: Point, { of }: Figure): { known: boolean; value: string; interval: string } {
  const [value, interval] = of(point);
  return { known: value !== undefined, value: figure(value), interval: interval ? span(interval) : "" };
}

/** Each figure and the ends of its interval, unrounded, for a spreadsheet. */
export function figureColumns<Row>(figures: Figure[], pointOf: (row: Row) => Point): Column<Row>[] {
  return figures.flatMap(({ name, unit, of }): Column<Row>[] => [
    { name, unit, value: (row) => of(pointOf(row))[0] },
    { name: `${name}, 95% from`, value: (row) => of(pointOf(row))[1]?.[0] },
    { name: `${name}, 95% to`, value: (row) => of(pointOf(row))[1]?.[1] },
  ]);
}
