import type { Explanation, RunDifference, Suspect } from "../api";
import { Bars } from "../chart/Bars";
import { aroundZero } from "../chart/frame";
import { change, count, duration, figure } from "../format";
import { Export } from "../parts/Export";
import { Labels, RunLink, Tag } from "../parts/states";
import { type Column, csvOf, filled, Table } from "../parts/Table";
import { effectColumn, effectColumns, effectText } from "./findings";

function sides<Row extends RunDifference>(name: string): Column<Row>[] {
  const column = (heading: string, value: (row: Row) => string): Column<Row> => ({ name: heading, value, show: (row) => <div class="short">{value(row)}</div> });
  return [column(name, (d) => d.title), column("Good run", (d) => d.good || "unset"), column("Bad run", (d) => d.bad || "unset")];
}

/** Which change moved a figure between two runs. */
export function Explained({ explanation: e, runID }: { explanation: Explanation; runID: string }) {
  const isCause = (s: Suspect) => e.causes.some((cause) => cause.name === s.name);
  const boots: Column<Suspect> = { name: "Boots", unit: "a side", number: true, value: (s) => (s.effect ?? s.alone)?.boots };
  const finding: Column<Suspect> = { name: "Finding", value: (s) => s.finding, show: (s) => (isCause(s) ? <Tag word="cause">{s.finding}</Tag> : s.finding) };
  const columns = filled([...sides<Suspect>("Change"), effectColumn<Suspect>("Effect", (s) => s.effect), effectColumn<Suspect>("Alone", (s) => s.alone), boots, finding], e.changes);
  const csv = () =>
    csvOf([...sides<Suspect>("Change"), ...effectColumns<Suspect>("Effect", (s) => s.effect), ...effectColumns<Suspect>("Alone", (s) => s.alone), boots, finding, { name: "Simulated", value: () => String(e.simulated) }], e.changes);
  const bars = [
    ...e.changes.map((s) => ({ name: s.title, effect: s.effect, note: s.finding, colour: isCause(s) ? "c-bad" : "c-plain" })),
    { name: "All of them", effect: e.changes.length > 1 ? e.measured : undefined, colour: "c0" },
  ].flatMap(({ effect, ...bar }) => (effect ? { ...bar, id: bar.name, value: effect.change, interval: effect.interval, text: change(effect.change) } : []));
  return (
    <section class="panel" aria-labelledby="explanation">
      <div class="title">
        <div>
          <h2 id="explanation">What moved the number</h2>
          <Tag word={e.verdict} />
          <Labels of={[e]} />
        </div>
      </div>
      <p class="answer">{e.summary}</p>
      <p>
        From run <RunLink id={e.good_run_id} /> to run <RunLink id={e.bad_run_id} />, at {e.point}
        {e.seen && `: ${figure(e.seen.good)} → ${figure(e.seen.bad)} ${e.metric.unit}, ${change(e.seen.change)}`}.{e.measured && ` Booted in turn, they differ by ${effectText(e.measured)}.`}
      </p>
      {bars.length > 0 && <Bars dots rule={0} bars={bars} title={{ name: `Change of ${e.metric.name}`, unit: "with 95% intervals" }} ruler={aroundZero(bars.flatMap((bar) => bar.interval ?? bar.value))} />}
      {e.changes.length > 0 && <Table name="Changes" columns={columns} rows={e.changes} />}
      {e.facts.length > 0 && <Table name="What also differs" columns={sides("Also differs, and cannot be reverted")} rows={e.facts} />}
      {e.elsewhere.length > 0 && <Table name="What differs at other points" columns={sides("Differs at other points")} rows={e.elsewhere} />}
      <div class="footnotes">
        {e.notes.map((note) => <p key={note} class="caption">{note}</p>)}
        {e.boots > 0 && e.run_id && (
          <p>
            {e.run_id === runID ? "This run" : <>Run <RunLink id={e.run_id} /></>} holds the {count(e.boots, "boot")}, which took {duration(e.gpu_seconds)} of GPU time. An effect is measured among the
            other changes{e.changes.some((s) => s.alone) && ", or alone with none of them"}.
          </p>
        )}
        {e.changes.length > 0 && <Export title={`Run ${e.good_run_id} to run ${e.bad_run_id}${e.simulated ? " (simulated)" : ""}`} chart={bars.length > 0} csv={csv} />}
      </div>
    </section>
  );
}
