import { useLayoutEffect, useRef } from "preact/hooks";
import type { Address } from "../address";
import type { Job } from "../api";
import { duration } from "../format";
import { LoadedPart } from "../parts/Loaded";
import { Doubt, Tag } from "../parts/states";
import { type Column, filled, Table } from "../parts/Table";
import { useRoute } from "../route";
import { isLive } from "./run";

function took({ took_s }: Job): string | undefined {
  return took_s === undefined ? undefined : duration(took_s);
}

function Progress({ job, pooled }: { job: Job; pooled: boolean }) {
  const counts = pooled ? "" : job.planned ? `${job.measured} of ${job.planned}` : job.measured;
  if (!isLive(job) || !job.point) return <>{counts}</>;
  return (
    <>
      {counts} <small>now {job.point}</small> {!!job.total && <progress aria-label={`Requests of ${job.point}`} max={job.total} value={job.done ?? 0} />}
    </>
  );
}

interface Props {
  runID: string;
  jobs: Job[];
  /** Set if the jobs are repeats, whose measurements are no points of their own. */
  pooled: boolean;
  address: Address;
}

/** A run's jobs, why each failed one did, and the log that the address names. */
export function Jobs({ runID, jobs, pooled, address: { text, navigate } }: Props) {
  const chosen = jobs.find((job) => job.name === text("job"));
  const name = text("log") || chosen?.logs[0];
  const panel = useRef<HTMLElement>(null);
  useLayoutEffect(() => panel.current?.querySelector(".chosen")?.scrollIntoView({ block: "center" }), []);
  const opener = (job: Job, log: string) => {
    const open = job === chosen && log === name;
    return (
      <button key={log} type="button" class="link" aria-expanded={open} onClick={() => navigate(open ? { job: null, log: null } : { job: job.name, log })}>
        {log}
      </button>
    );
  };
  const columns: Column<Job>[] = [
    { name: "Job", value: (j) => j.name },
    { name: "Config", value: (j) => j.configs?.join(", ") },
    { name: "State", value: (j) => j.state, show: (j) => <Tag word={j.state} /> },
    { name: "Measured", value: (j) => (pooled && !isLive(j) ? undefined : j.measured), show: (j) => <Progress job={j} pooled={pooled} /> },
    { name: "Where", value: (j) => [j.pool, j.node].filter(Boolean).join(", ") || undefined },
    { name: "Took", number: true, value: took },
    { name: "Logs", value: () => "", show: (j) => (j.logs.length ? j.logs.map((log) => opener(j, log)) : "–") },
  ];
  const below = (job: Job) => {
    // The key has the log read once more when its job ends.
    if (job === chosen && name) return <Log key={`${name} ${String(isLive(job))}`} runID={runID} job={job} name={name} />;
    return (
      job.cause && (
        <div class={job.cause.code === "abandoned" ? "doubts" : "fault"}>
          <Doubt reason={job.cause} />
          {job.log_tail && <pre>{job.log_tail.join("\n")}</pre>}
        </div>
      )
    );
  };
  return (
    <section ref={panel} class="panel">
      <h2>Jobs</h2>
      <Table name="Jobs" columns={filled(columns, jobs)} rows={jobs} chosen={chosen} below={below} />
    </section>
  );
}

/** A log, which stays at its end as it grows unless the reader has scrolled back. */
function Log({ runID, job, name }: { runID: string; job: Job; name: string }) {
  const answer = useRoute("runs/{id}/log", { id: runID, job: job.name, name }, () => isLive(job));
  const box = useRef<HTMLPreElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [answer.data, answer.stale]);
  const onScroll = ({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: { currentTarget: HTMLElement }) => {
    following.current = scrollHeight - scrollTop - clientHeight < 20;
  };
  return (
    <LoadedPart answer={answer} what="The log">
      {(log) => (
        <pre ref={box} class="log" role="region" aria-label={`${name} of ${job.name}`} tabindex={0} onScroll={onScroll}>
          {log || <em>The log is empty.</em>}
        </pre>
      )}
    </LoadedPart>
  );
}
