// The answers of /api/v1, as far as the pages read them, and the hook that gets them.
import { useEffect, useState } from "preact/hooks";

export type Standing = "unofficial" | "staged" | "official";
export type Interval = [low: number, high: number];

export interface Point {
  id: string;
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
  commands: { role?: string; line: string }[];
  metrics: Partial<Record<string, number>>;
  intervals?: Partial<Record<string, Interval>>;
  verdict: "valid" | "suspect";
  reasons?: { message: string; fix?: string }[];
  run_id: string;
  date: string;
  standing: Standing;
}

export interface Curve {
  id: string;
  series: string;
  name: string;
  hardware: string;
  precision: string;
  simulated: boolean;
  points: Point[];
  /** Indexes of points, in order of rising x. */
  frontier: number[];
}

export interface Run {
  run_id: string;
  date: string;
  standing: Standing;
  state: string;
  planned: number;
  valid: number;
  suspect: number;
  failed: number;
}

export interface Chart {
  models: string[];
  model: string;
  sequences: string[];
  sequence: string;
  dates: string[];
  x_metric: string;
  y_metric: string;
  curves: Curve[];
  runs: Run[];
}

export interface Answer<T> {
  data?: T;
  error?: string;
  /** Set while data and error are still those of an earlier request. */
  stale: boolean;
}

/** Gets a route whenever its parameters change. Empty ones are not sent. */
export function useRoute<T>(route: string, params: Record<string, string>): Answer<T> {
  const url = `/api/v1/${route}?${new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString()}`;
  const [last, setLast] = useState<{ url?: string; data?: T; error?: string }>({});
  useEffect(() => {
    const request = new AbortController();
    get<T>(url, request.signal).then(
      (data) => setLast({ url, data }),
      (error: unknown) => {
        if (!request.signal.aborted) setLast({ url, error: error instanceof Error ? error.message : String(error) });
      },
    );
    return () => request.abort();
  }, [url]);
  return { data: last.data, error: last.error, stale: last.url !== url };
}

async function get<T>(url: string, signal: AbortSignal): Promise<T> {
  const response = await fetch(url, { signal }).catch(() => {
    throw new Error("The server does not answer. Check that infersweep serve is still running.");
  });
  const body: unknown = await response.json();
  if (!response.ok) throw new Error((body as { error: string }).error);
  return body as T;
}
