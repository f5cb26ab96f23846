// The state of a run or a job.
import type { Run } from "../api";
import { integer } from "../format";

export function isLive({ state }: { state: string }): boolean {
  return ["queued", "booting", "measuring"].includes(state);
}

/** How many of a run's jobs succeeded, in the same words on every page. */
export function jobsText({ jobs_succeeded, jobs_total }: Run): string | undefined {
  return jobs_total ? `${integer(jobs_succeeded)} of ${integer(jobs_total)}` : undefined;
}

/** A run that came as result files has no state of its own. */
export function stateOf({ state }: Run): string {
  return state || "done";
}
