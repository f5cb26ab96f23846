// The steps of a trend, and what the page says of each.
import type { Line, Metric, Reason, Step, Workload } from "../api";
import type { Look } from "../chart/look";
import { change, figure, span } from "../format";
import { byRate } from "../workload";

/** A step with its line. */
export interface Entry {
  id: string;
  line: Line & Look;
  step: Step;
}

export function entriesOf(line: Line & Look): Entry[] {
  return line.steps.map((step) => ({ id: `${line.id}~r${step.run_id}`, line, step }));
}

export function notesOf({ notes }: Step): Reason[] | undefined {
  return notes?.map((note) => ({ message: note.replace(/^Note(: | )/, "") }));
}

export function moved(step: Step): boolean {
  return step.verdict === "regression" || step.verdict === "improvement";
}

/** A step with no value is drawn only if something happened there. */
export function isDrawn({ step }: Entry): boolean {
  return step.value !== undefined || moved(step);
}

/** The step's value, or why it has none. */
export function valueText({ value, basis, range, gap }: Step, { unit }: Metric): string {
  if (value !== undefined) return `${figure(value)} ${unit}, ${basis ?? ""}`;
  if (gap) return `No value: its nearest points are far apart, at ${span(gap)} tok/s/user`;
  return range ? `No value: the frontier spans ${span(range)} tok/s/user` : "No value: no valid point has the figures";
}

const verdicts: Partial<Record<string, string>> = { no_change: "no change", too_few_points: "too few points to judge", no_baseline: "nothing earlier to compare with", method_changed: "our method changed, so not judged" };

export function verdictText({ verdict, median_change }: Step, workload: Workload): string {
  return (verdicts[verdict] ?? verdict) + (median_change === null ? "" : `, ${byRate(workload) ? "speed" : "throughput"} ${change(median_change)}`);
}
