import { type Address, addressOf, link } from "../address";
import type { RunPoint, WholeRun } from "../api";
import { dateText, distinct, workload } from "../format";
import { describe, figureColumns, usualFigures } from "../inference/figures";
import { Curves } from "../inference/Inference";
import { PartialRuns } from "../inference/Notes";
import { options, Picker } from "../parts/controls";
import { Export } from "../parts/Export";
import { LoadedPart } from "../parts/Loaded";
import { Notes, notesColumn } from "../parts/notes";
import { ofCurves } from "../parts/scope";
import { Doubt, SimulatedNotice, Tag } from "../parts/states";
import { type Column, csvOf, filled, Table } from "../parts/Table";
import { useRoute } from "../route";
import { sustained } from "../workload";

const subjectOf = (p: RunPoint) => `${p.model_name}, ${workload(p)}`;

const identityColumns: Column<RunPoint>[] = [
  { name: "Curve", value: (p) => p.name },
  { name: "Config", value: (p) => p.config_key },
  { name: "Topology", value: (p) => p.parallelism },
  { name: "Rate", unit: "req/s", number: true, value: (p) => p.request_rate },
  { name: "Conc.", number: true, value: (p) => p.conc || undefined },
  { name: "Boots pooled", number: true, value: (p) => p.boots },
];
const verdictOf = (p: RunPoint) => (p.verdict === "suspect" && !sustained(p) ? "not_sustained" : p.verdict);
const verdict: Column<RunPoint> = { name: "Verdict", value: (p) => verdictOf(p).replace("_", " "), show: (p) => <Tag word={verdictOf(p)} /> };
const date: Column<RunPoint> = { name: "Date", value: (p) => dateText(p) };
const notes = notesColumn((p: RunPoint) => p.notes);

function remarks(p: RunPoint) {
  if (!p.reasons && !p.notes) return null;
  return (
    <>
      {p.reasons && <div class={p.verdict === "failed" ? "fault" : "doubts"}>{p.reasons.map((reason) => <Doubt key={reason.message} reason={reason} />)}</div>}
      <Notes notes={p.notes} />
    </>
  );
}

/** The run's first point of the model and workload that the address names or, failing that, of any. */
export function chosenPoint({ points }: WholeRun, { text }: Address): RunPoint | undefined {
  const ofModel = points.filter((p) => [p.model_name, p.model].includes(text("g_model")));
  return ofModel.find((p) => p.sequence === text("i_seq")) ?? ofModel[0] ?? points[0];
}

/** A run's curves and points of one model and workload, failed points too. */
export function Points({ run, address }: { run: WholeRun; address: Address }) {
  const subjects = distinct(run.points.map(subjectOf));
  const first = chosenPoint(run, address);
  const subject = first ? subjectOf(first) : "";
  const pick = (picked: string) => {
    const point = run.points.find((p) => subjectOf(p) === picked);
    address.navigate({ ...ofCurves, g_model: point?.model_name ?? null, i_seq: point?.sequence ?? null });
  };
  const identity = filled(identityColumns, run.points);
  const rows = run.points.filter((p) => subjectOf(p) === subject);
  const columns: Column<RunPoint>[] = [
    ...filled(identity, rows),
    ...usualFigures(rows).map((f) => ({ name: f.name, unit: f.unit, number: true, value: (p: RunPoint) => describe(p, f).value })),
    verdict,
    { name: "Point", value: () => "", show: (p) => <a href={link(location.pathname, { point: p.id }, location.search)}>Details</a> },
  ];
  const csv = () => csvOf([{ name: "Model", value: (p) => p.model_name }, { name: "Workload", value: (p) => p.sequence }, ...identity, ...figureColumns(usualFigures(run.points), (p: RunPoint) => p), verdict, date, notes], run.points);
  const drawn = rows.find((p) => p.verdict !== "failed");
  return (
    <>
      {subjects.length > 1 && (
        <div class="pickers long">
          <Picker name="Model and workload" value={subject} options={options(subjects)} onPick={pick} />
        </div>
      )}
      {drawn && <RunCurves run={run} of={drawn} address={address} />}
      <section class="panel">
        <div class="title">
          <h2>
            Points <span class="detail">{subject}</span>
          </h2>
        </div>
        {/* The page says this at its top, and a saved file must say it too. */}
        <div hidden>
          <p class="asked">The run is {run.standing}.</p>
          {run.simulated && <SimulatedNotice />}
          <PartialRuns runs={[run]} />
        </div>
        <Table name="Points" columns={columns} rows={rows} below={remarks} />
        <div class="footnotes">
          <p>Throughput counts input plus output tokens.</p>
          <Export title={`Run ${run.run_id}`} chart={false} csv={csv} />
        </div>
      </section>
    </>
  );
}

function RunCurves({ run, of, address }: { run: WholeRun; of: RunPoint; address: Address }) {
  const answer = useRoute("curves", { model: of.model_name, sequence: of.sequence, runId: run.run_id, exactRun: "true" });
  // A day that came along from another page has no bearing on one run.
  const undated = addressOf(link("", { g_rundate: null }, address.search), address.navigate);
  return (
    <LoadedPart answer={answer} what="The chart">
      {(chart) => chart.curves.length > 0 && <Curves chart={chart} address={undated} embedded={{ ofRun: true }} />}
    </LoadedPart>
  );
}
