// The state of a run or a job.
import type { Run } from "../api";

export function isLive({ state }: { state: string }): boolean {
  return ["queued", "booting", "measuring"].includes(state);
}

/** A run that came as result files has no state of its own. */
export function stateOf({ state }: Run): string {
  return state || "done";
}
