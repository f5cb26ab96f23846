// What a reader must know besides the figures.
import type { Navigate } from "../address";
import type { Chart, Run } from "../api";
import { Command } from "../Command";
import { count, workload } from "../format";
import type { View } from "./view";

/** Says how a run falls short, or nothing if it is whole. */
function shortfall(run: Run): string {
  const missing = run.planned - run.valid - run.suspect - run.failed;
  return [
    run.failed > 0 && `${count(run.failed, "point")} failed`,
    missing > 0 && `${missing} of ${count(run.planned, "point")} not measured`,
    run.state === "interrupted" ? "interrupted" : run.state !== "done" && run.state !== "failed" && "not finished",
  ]
    .filter(Boolean)
    .join(", ");
}

export function drawsNothing(run: Run): boolean {
  return run.valid + run.suspect === 0;
}

export function PartialRuns({ runs }: { runs: Run[] }) {
  const partial = runs.filter(shortfall);
  const lines = partial.map((run) => (
    <p key={run.run_id}>
      <strong>{drawsNothing(run) ? "The newest run has no results." : "Partial run."}</strong> Run {run.run_id} of {run.date}: {shortfall(run)}.
    </p>
  ));
  if (partial.length <= 2) return partial.length ? <div class="notice">{lines}</div> : null;
  return (
    <details class="notice">
      <summary>{partial.length} runs have failed or missing points</summary>
      {lines}
    </details>
  );
}

export function Sources({ runs }: { runs: Run[] }) {
  const dates = runs.map((run) => run.date).sort();
  const [only] = runs;
  const when = dates[0] === dates.at(-1) ? dates[0] : `${dates[0] ?? ""} to ${dates.at(-1) ?? ""}`;
  return (
    <p class="sources">
      From {only && runs.length === 1 ? `run ${only.run_id}` : count(runs.length, "run")}, {when}.
    </p>
  );
}

export function EmptyStore({ runs }: { runs: Run[] }) {
  return (
    <section class="panel empty">
      <h1>No results yet</h1>
      <PartialRuns runs={runs} />
      <p>Measure something, then reload this page.</p>
      <Command title="Try it on the simulated engine, with no GPU" text="infersweep demo" />
      <Command title="Measure this project's configs" text="infersweep run" />
      <Command title="Read run folders from elsewhere" text="infersweep ingest path/to/runs" />
    </section>
  );
}

export function NoCurves({ chart, view, navigate }: { chart: Chart; view: View; navigate: Navigate }) {
  const asOf = view.run ? `run ${view.run}` : view.date;
  return (
    <section class="panel empty">
      <h1>Nothing measured for this choice</h1>
      <p>
        The store has no points of {chart.model}
        {chart.sequence && ` at ${workload(chart.sequence)}`}
        {asOf && ` as of ${asOf}`}.
      </p>
      <Reset navigate={navigate} />
    </section>
  );
}

export function Reset({ navigate }: { navigate: Navigate }) {
  const everything = Object.fromEntries([...new URLSearchParams(location.search).keys()].map((name) => [name, null]));
  return (
    <button type="button" onClick={() => navigate(everything)}>
      Show the latest results
    </button>
  );
}
