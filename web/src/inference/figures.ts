// The figures that a point's details and the table show.
import type { Chart, Interval, Point } from "../api";
import { figure, span } from "../format";
import type { Column } from "../parts/Table";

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

export const usualFigures: Figure[] = [
  stored("Throughput", "tok/s/GPU", "tput_per_gpu"),
  stored("Interactivity, median", "tok/s/user", "median_intvty"),
  { name: "Output only", unit: "tok/s/GPU", of: (p) => [p.output_only, p.output_only_interval] },
  stored("TTFT, median", "ms", "median_ttft", 1000),
  stored("TTFT, p99", "ms", "p99_ttft", 1000),
  stored("Latency, median", "s", "median_e2el"),
];

/** The usual figures, after those of the chart's axes that are not among them. */
export function figuresOf({ x_axis, y_axis }: Chart): Figure[] {
  const y: Figure = { name: y_axis.label, unit: y_axis.unit, of: (p) => [p.y, p.y_interval] };
  const x: Figure = { name: x_axis.label, unit: x_axis.unit, of: (p) => [p.x, p.x_interval] };
  const usualX = x_axis.percentile === "median" && x_axis.mode !== "e2e-normalized-interactivity";
  return [...(y_axis.key === "tpPerGpu" ? [] : [y]), ...(usualX ? [] : [x]), ...usualFigures];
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
