import { type Address, link } from "../address";
import { distinct, workload } from "../format";
import { describe, figureColumns, usualFigures } from "../inference/figures";
import { options, Picker } from "../parts/controls";
import { Export } from "../parts/Export";
import { Doubt, Tag } from "../parts/states";
import { type Column, csvOf, Table } from "../parts/Table";
import type { RunPoint, WholeRun } from "./run";

const subjectOf = (p: RunPoint) => `${p.model_name}, ${workload(p.sequence)}`;

const identity: Column<RunPoint>[] = [
  { name: "Curve", value: (p) => p.name },
  { name: "Topology", value: (p) => p.parallelism },
  { name: "Conc.", number: true, value: (p) => p.conc },
];
const verdict: Column<RunPoint> = { name: "Verdict", value: (p) => p.verdict, show: (p) => <Tag word={p.verdict} /> };

/** A run's points of one model and workload, failed ones too. */
export function Points({ run, address }: { run: WholeRun; address: Address }) {
  const subjects = distinct(run.points.map(subjectOf));
  const subject = subjects.find((s) => s === address.text("of")) ?? subjects[0] ?? "";
  const rows = run.points.filter((p) => subjectOf(p) === subject);
  const columns: Column<RunPoint>[] = [
    ...identity,
    ...usualFigures.map((f) => ({ name: f.name, unit: f.unit, number: true, value: (p: RunPoint) => describe(p, f).value })),
    verdict,
    { name: "Point", value: () => "", show: (p) => <a href={link(location.pathname, { point: p.id }, location.search)}>Details</a> },
  ];
  const csv = () => csvOf([{ name: "Model", value: (p) => p.model_name }, { name: "Workload", value: (p) => p.sequence }, ...identity, ...figureColumns(usualFigures, (p: RunPoint) => p), verdict], run.points);
  return (
    <section class="panel">
      <div class="title">
        <h2>Points {subjects.length === 1 && <span class="detail">{subject}</span>}</h2>
        {subjects.length > 1 && <Picker name="Model and workload" value={subject} options={options(subjects)} onPick={(of) => address.navigate({ of })} />}
      </div>
      <Table name="Points" columns={columns} rows={rows} below={(p) => p.reasons && <div class={p.verdict === "failed" ? "fault" : "doubts"}>{p.reasons.map((reason) => <Doubt key={reason.message} reason={reason} />)}</div>} />
      <div class="footnotes">
        <p>Throughput counts input plus output tokens.</p>
        <Export title={`Run ${run.run_id}`} chart={false} csv={csv} />
      </div>
    </section>
  );
}
