// The answers of /api/v1 that several pages read, as far as they read them.
import type { Option } from "./parts/controls";

export type Standing = "unofficial" | "staged" | "official" | "withdrawn";
export type Interval = [low: number, high: number];

export interface Dated {
  date: string;
  /** Set if the run names no date, so that the time of its files stands in. */
  date_assumed?: boolean;
}

export interface Reason {
  code?: string;
  message: string;
  fix?: string;
}

export interface Launch {
  role?: string;
  line: string;
}

export interface Point extends Dated {
  id: string;
  model: string;
  benchmark_type: string;
  conc: number;
  num_gpus: number;
  num_decode_gpu: number;
  parallelism: string;
  image: string | null;
  config_key?: string;
  model_path?: string;
  node?: string;
  engine_version?: string;
  packed?: boolean;
  commands: Launch[];
  metrics: Partial<Record<string, number>>;
  intervals?: Partial<Record<string, Interval>>;
  verdict: "valid" | "suspect" | "failed";
  reasons?: Reason[];
  notes?: Reason[];
  run_id: string;
  standing: Standing;
  /** Its place on the chart's axes. */
  x?: number;
  y?: number;
  x_interval?: Interval;
  y_interval?: Interval;
}

/** How an answer refers to a curve. */
export interface Titled {
  id: string;
  series: string;
  name: string;
  hardware: string;
  simulated: boolean;
}

export interface Curve extends Titled {
  points: Point[];
  /** Indexes of points, in order of rising x. */
  frontier: number[];
  best_per_chip: boolean;
  overlay?: boolean;
}

export interface Run extends Dated {
  run_id: string;
  started_at: string;
  standing: Standing;
  state: string;
  simulated: boolean;
  commit?: string;
  url?: string;
  asked?: string[];
  updated_at?: string;
  planned: number;
  valid: number;
  suspect: number;
  failed: number;
  evals: number;
  jobs_ended: number;
  jobs_failed: number;
}

export interface Axis {
  label: string;
  unit: string;
  lower_is_better: boolean;
}

export interface XAxis extends Axis {
  mode: string;
  percentile: string;
}

export interface Metric extends Axis {
  key: string;
  kind: string;
  tokens?: string;
  tier?: string;
  per_role?: boolean;
}

export interface Prices {
  name: string;
  as_of: string;
  own?: { usd_per_hour?: Record<string, number>; kw?: Record<string, number> };
  accelerators: Partial<Record<string, { usd_per_hour?: Partial<Record<string, number>>; kw?: number }>>;
}

/** The model and workload of an answer, and the other choices. */
export interface Subject {
  models: string[];
  model: string;
  sequences: string[];
  sequence: string;
}

export interface Chart extends Subject {
  dates: string[];
  x_axis: XAxis;
  y_axis: Metric;
  prices: Prices;
  curves: Curve[];
  runs: Run[];
  notes?: string[];
}

/** What can be chosen for one model and workload. */
export interface Choices {
  dates: string[];
  metrics: Metric[];
  price_dates: string[];
  filters: Record<"vendor" | "hardware" | "framework" | "precision" | "serving" | "speculation", Option[]>;
}

export interface Difference {
  what: string;
  before: string;
  after: string;
}

export interface Change {
  config_keys: string[];
  description: string;
  pr_link?: string | null;
}
