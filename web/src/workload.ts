// What a workload has and lacks. A point has the keys of its workload too.
import type { Point, Workload } from "./api";

export type Traits = Pick<Workload, "api" | "traffic">;

export function byRate({ traffic }: Traits): boolean {
  return traffic?.open_loop === true;
}

/** Whether its replies are streams of text. Those of embeddings and rerank are not. */
export function generates({ api }: Traits): boolean {
  return !api;
}

export function sustained({ reasons }: Pick<Point, "reasons">): boolean {
  return !reasons?.some((reason) => reason.code === "not-sustained");
}

/** Whether its curves are read at an interactivity. */
export function byInteractivity(workload: Traits): boolean {
  return generates(workload) && !byRate(workload);
}
