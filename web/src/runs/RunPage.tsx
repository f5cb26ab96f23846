import { useRef } from "preact/hooks";
import { type Address, link } from "../address";
import type { RunScore, WholeRun } from "../api";
import { gateText } from "../evaluation/gate";
import { count, dateText, duration, integer, moment, percent } from "../format";
import { Command } from "../parts/Command";
import { Loaded } from "../parts/Loaded";
import { Changes, Doubt, Labels, Outside, SimulatedNotice, Tag, useTitle } from "../parts/states";
import { type Column, filled, Table } from "../parts/Table";
import { useAskAgainOn, useRoute } from "../route";
import { Comparison } from "./Comparison";
import { Explained } from "./Explained";
import { Jobs } from "./Jobs";
import { PointPage } from "./PointPage";
import { chosenPoint, Points } from "./Points";
import { isLive, jobsText, stateOf } from "./run";
import { Variants } from "./Variants";

export function RunPage({ address }: { address: Address }) {
  const id = location.pathname.split("/")[2] ?? "";
  const answer = useRoute("runs/{id}", { id }, ({ state }) => state !== "" && state !== "done");
  // Its chart, comparison and histograms change with it, also where no count does, as when a repeat is pooled.
  useAskAgainOn(answer.data && JSON.stringify([answer.data.updated_at, answer.data.state, answer.data.measured]));
  // Whether the jobs matter more than the results is settled once, so that nothing moves under the reader.
  const troubled = useRef<boolean | null>(null);
  useTitle(`Run ${id}`);
  return (
    <Loaded answer={answer} address={address}>
      {(run) => {
        const point = run.points.find((p) => p.id === address.text("point"));
        if (point) return <PointPage point={point} address={address} />;
        const jobs = run.jobs.length > 0 && <Jobs key="jobs" runID={id} jobs={run.jobs} pooled={run.experiment !== undefined || run.explanation?.run_id === id} address={address} />;
        const jobsFirst = (troubled.current ??= isLive(run) || (run.jobs_succeeded < run.jobs_total && !run.experiment) || address.text("job") !== "");
        return (
          <>
            {address.text("point") && <p class="notice">This run does not have the point that the link names.</p>}
            <Summary run={{ ...run, simulated: run.simulated || run.explanation?.simulated === true }} address={address} />
            {run.explanation && <Explained explanation={run.explanation} runID={id} />}
            {run.experiment && <Variants experiment={run.experiment} runID={id} address={address} />}
            {run.valid > 0 && !isLive(run) && <Comparison runID={id} explainable={run.jobs.length > 0 && !run.explanation && !run.experiment} address={address} />}
            {jobsFirst && jobs}
            {run.points.length > 0 && <Points run={run} address={address} />}
            {run.scores.length > 0 && <Scores run={run} />}
            {!jobsFirst && jobs}
          </>
        );
      }}
    </Loaded>
  );
}

function Summary({ run, address }: { run: WholeRun; address: Address }) {
  const unfinished = isLive(run) || run.state === "abandoned";
  const verdicts = Object.entries({ valid: run.valid, suspect: run.suspect, failed: run.failed, "not measured": run.not_measured });
  const facts = Object.entries({
    "Started, UTC": dateText(run, moment(run.started_at)),
    "Last news, UTC": unfinished && run.updated_at && moment(run.updated_at),
    Took: run.took_s && !unfinished && duration(run.took_s),
    Points: verdicts.flatMap(([word, n]) => (n > 0 ? `${integer(n)} ${word}` : [])).join(", "),
    Jobs: jobsText(run)?.concat(" succeeded"),
    Evals: run.evals > 0 && integer(run.evals),
    Commit: run.commit?.slice(0, 12),
    "Asked for": run.asked?.join(" "),
  });
  const overlay = { unofficialRun: run.run_id };
  const first = chosenPoint(run, address);
  const subject: Record<string, string> = first ? { g_model: first.model_name, i_seq: first.sequence } : {};
  return (
    <section class="panel">
      <div class="title">
        <div>
          <h1>Run {run.run_id}</h1>
          <span role="status">
            <Tag word={stateOf(run)} />
          </span>
          {run.standing === "official" && <Tag word="official" />}
          <Labels of={[run]} />
        </div>
        <div class="options">
          {run.with_results > 0 && <a href={link("/inference", { ...overlay, ...subject })}>Draw it over the latest curves</a>}
          {run.evals > 0 && <a href={link("/evaluation", overlay)}>Draw its scores</a>}
          {run.url && <Outside href={run.url}>Its workflow</Outside>}
        </div>
      </div>
      {run.simulated && <SimulatedNotice />}
      <dl class="facts">
        {facts
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
      </dl>
      {isLive(run) && (
        <p class="quiet">
          <progress aria-label="Points measured" max={run.planned} value={run.measured} /> {integer(run.measured)} of {count(run.planned, "point")}. This page follows the run.
        </p>
      )}
      {run.state === "abandoned" && <Abandoned run={run} />}
      {run.refusals?.map((reason) => (
        <div key={reason.message} class="fault">
          <Doubt reason={{ ...reason, message: `Refused: ${reason.message}` }} />
        </div>
      ))}
      {run.changelog.length > 0 && <Changes changes={run.changelog} />}
    </section>
  );
}

function Abandoned({ run }: { run: WholeRun }) {
  const left = run.jobs.filter((job) => isLive(job) || job.state === "unknown").length;
  return (
    <>
      <p class="notice">
        This run has not ended, and no process drives it any more. {left > 0 && `${count(left, "job")} may still be running elsewhere, and holding GPUs.`}
      </p>
      {run.jobs.some((job) => job.pool) && <Command title="Go on with it, in its project" text={`infersweep run --resume ${run.run_id}`} />}
      {left > 0 && <Command title="Or end its jobs" text={`infersweep runs cancel ${run.run_id}`} />}
    </>
  );
}

function Scores({ run }: { run: WholeRun }) {
  const samples = (s: RunScore) => link("/evaluation", { unofficialRun: run.run_id, g_model: s.model_name, e_bench: s.task, e_id: s.id });
  const verdict = (s: RunScore) => (s.gate_passed === false ? <Tag word="failed">{gateText(s)}</Tag> : <Tag word={s.verdict} />);
  const columns: Column<RunScore>[] = [
    { name: "Model", value: (s) => s.model_name },
    { name: "Curve", value: (s) => s.name },
    ...filled([{ name: "Config", value: (s: RunScore) => s.config_key }], run.scores),
    { name: "Topology", value: (s) => s.parallelism },
    { name: "Conc.", number: true, value: (s) => s.conc },
    { name: "Task", value: (s) => s.task },
    { name: "Score", number: true, value: (s) => percent(s.score) },
    { name: "Standard error", number: true, value: (s) => percent(s.stderr) },
    { name: "Verdict", value: (s) => s.verdict, show: verdict },
    { name: "Answers", value: () => "", show: (s) => (s.has_samples ? <a href={samples(s)}>Samples</a> : "–") },
  ];
  return (
    <section class="panel">
      <h2>Evals</h2>
      <Table name="Evals" columns={columns} rows={run.scores} />
    </section>
  );
}
