// The answers of a run's routes.
import type { Change, Point, Reason, Run } from "../api";
import type { Experiment, Explanation } from "./findings";

export interface Job {
  name: string;
  state: string;
  pool?: string;
  node?: string;
  planned: number;
  measured: number;
  /** The point being measured, of whose total requests some are done. */
  point?: string;
  done?: number;
  total?: number;
  started_at?: string;
  ended_at?: string;
  cause?: Reason;
  log_tail?: string[];
  logs: string[];
}

export function isLive({ state }: { state: string }): boolean {
  return ["queued", "booting", "measuring"].includes(state);
}

/** A run that came as result files has no state of its own. */
export function stateOf({ state }: Run): string {
  return state || "done";
}

export interface RunPoint extends Point {
  /** The name of its curve. */
  name: string;
  model_name: string;
  sequence: string;
  simulated: boolean;
  job?: string;
}

export interface RunScore {
  id: string;
  name: string;
  model_name: string;
  task: string;
  parallelism: string;
  conc: number;
  score: number;
  stderr?: number;
  verdict: string;
  gate_passed?: boolean;
  has_samples: boolean;
}

export interface WholeRun extends Run {
  jobs: Job[];
  points: RunPoint[];
  scores: RunScore[];
  changelog: Change[];
  experiment?: Experiment;
  explanation?: Explanation;
}

export interface Distribution {
  key: string;
  label: string;
  unit: string;
  count: number;
  median: number;
  p99: number;
  log: boolean;
  bins: { from: number; to: number; count: number }[];
}

/** One request on a timeline. */
export interface Span {
  lane: number;
  start_s: number;
  first_token_s?: number;
  end_s: number;
  outcome: string;
  error?: string;
  warmup?: boolean;
  input_tokens?: number;
  cached_tokens?: number;
  output_tokens?: number;
  conversation?: string;
  turn?: number;
}

interface HitRates {
  measured: number | null;
  ideal: number | null;
}

export interface Cache extends HitRates {
  steps: (HitRates & { from_s: number; to_s: number })[];
}

export interface Requests {
  total: number;
  kept: number;
  failed: number;
  warmup: number;
  distributions: Distribution[];
  timeline: Span[];
  lanes: number;
  lanes_shown: number;
  cut: boolean;
  cache: Cache | null;
}

export type Sample = [seconds: number, value: number];

export interface Power {
  mean: Sample[];
  gpu_count: number;
  gpus: { name: string; samples: Sample[] }[];
}

export interface WholePoint {
  requests: Requests | null;
  power: Power | null;
}
