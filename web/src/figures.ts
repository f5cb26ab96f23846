// The figures that a point's details and the table show.
import type { Point } from "./api";
import { figure } from "./format";

export interface Figure {
  metric: string;
  name: string;
  unit: string;
  /** From the stored unit to the one shown. */
  scale?: number;
  /** The same over all GPUs, for a disaggregated point, whose metric counts those of one role. */
  overAllGPUs?: string;
}

export const figures: Figure[] = [
  { metric: "tput_per_gpu", name: "Throughput", unit: "tok/s/GPU" },
  { metric: "median_intvty", name: "Interactivity", unit: "tok/s/user" },
  { metric: "output_tput_per_gpu", name: "Output only", unit: "tok/s/GPU", overAllGPUs: "output_tput_per_total_gpu" },
  { metric: "median_ttft", name: "TTFT, median", unit: "ms", scale: 1000 },
  { metric: "p99_ttft", name: "TTFT, p99", unit: "ms", scale: 1000 },
  { metric: "median_e2el", name: "Latency, median", unit: "s" },
];

/** A point's figure as text, and its 95% interval, which is empty if it has none. */
export function describe(point: Point, { metric, scale = 1, overAllGPUs }: Figure): { known: boolean; value: string; interval: string } {
  if (overAllGPUs && point.num_decode_gpu > 0 && point.num_decode_gpu < point.num_gpus) metric = overAllGPUs;
  const value = point.metrics[metric];
  return {
    known: value !== undefined,
    value: figure(value === undefined ? value : value * scale),
    interval: point.intervals?.[metric]?.map((end) => figure(end * scale)).join("–") ?? "",
  };
}
