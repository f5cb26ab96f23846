// What "run --vary" and "explain" found, as a run's route gives it.
import type { Interval, Reason } from "../api";
import { change } from "../format";
import type { Column } from "../parts/Table";

interface Metric {
  name: string;
  unit: string;
}

/** A change of a figure, as a share of what it was. It has no interval if nothing was booted twice. */
export interface Effect {
  change: number;
  interval?: Interval;
  boots: number;
}

export interface Figures {
  point: string;
  boots: number;
  figure: number;
  interactivity?: number;
  ttft?: number;
}

export interface Variant {
  name: string;
  state: "measured" | "infeasible" | "screened" | "untried";
  cause?: Reason;
  job?: string;
  log_tail?: string[];
  best?: Figures;
}

export interface Entry extends Figures {
  variant: string;
  effect?: Effect;
  verdict: string;
}

export interface Experiment {
  metric: Metric;
  simulated: boolean;
  variants: Variant[];
  /** The first entry of each is its baseline. */
  comparisons: { point: string; entries: Entry[] }[];
  winner?: { variant: string };
  conclusion?: string;
  boots: number;
  gpu_seconds: number;
  notes: string[];
}

/** An empty side was not set. */
export interface Difference {
  name: string;
  title: string;
  good: string;
  bad: string;
}

export interface Suspect extends Difference {
  /** Among the other changes, and with none of them. */
  effect?: Effect;
  alone?: Effect;
  finding?: string;
}

export interface Explanation {
  verdict: "explained" | "noise" | "undecided";
  summary: string;
  good_run_id: string;
  bad_run_id: string;
  run_id?: string;
  simulated: boolean;
  point: string;
  metric: Metric;
  /** What the two runs measured, and what the reruns did. */
  seen?: { good: number; bad: number; change: number };
  measured?: Effect;
  causes: Suspect[];
  changes: Suspect[];
  facts: Difference[];
  elsewhere: Difference[];
  boots: number;
  gpu_seconds: number;
  notes: string[];
}

export function effectText({ change: share, interval }: Effect): string {
  return change(share) + (interval ? ` (${interval.map(change).join(" to ")})` : "");
}

/** An effect and the ends of its interval, as shares, for a spreadsheet. */
export function effectColumns<Row>(name: string, of: (row: Row) => Effect | undefined): Column<Row>[] {
  return [
    { name, value: (row) => of(row)?.change },
    { name: `${name}, 95% from`, value: (row) => of(row)?.interval?.[0] },
    { name: `${name}, 95% to`, value: (row) => of(row)?.interval?.[1] },
  ];
}

/** An effect as one column of a table. */
export function effectColumn<Row>(name: string, of: (row: Row) => Effect | undefined): Column<Row> {
  const value = (row: Row) => {
    const effect = of(row);
    return effect && effectText(effect);
  };
  return { name, unit: "95% interval", number: true, value };
}
