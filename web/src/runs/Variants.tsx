import { type Address, link } from "../address";
import type { Experiment, Variant, VariantEntry, VariantFigures } from "../api";
import { count, duration, figure } from "../format";
import { options, Picker, Switch } from "../parts/controls";
import { Export } from "../parts/Export";
import { Doubt, Labels, Tag } from "../parts/states";
import { type Column, csvOf, filled, Table } from "../parts/Table";
import { effectColumn, effectColumns } from "./findings";

/** Up to so many rows of a table are listed at first. */
const few = 16;

const nameOf = (variant: string) => variant || "the config as it is";

function figures<Row>({ metric }: Experiment, of: (row: Row) => VariantFigures | undefined): Column<Row>[] {
  const number = (name: string, unit: string, key: "figure" | "interactivity" | "ttft", scale = 1): Column<Row> => {
    const value = (row: Row) => (of(row)?.[key] ?? 0) * scale || undefined;
    return { name, unit, number: true, value, show: (row) => figure(value(row)) };
  };
  return [
    number(metric.name.replace("-", " ").replace(/^./, (first) => first.toUpperCase()), metric.unit, "figure"),
    ...(metric.name === "interactivity" ? [] : [number("Interactivity", "tok/s/user", "interactivity")]),
    number("TTFT", "ms", "ttft", 1000),
    { name: "Boots", number: true, value: (row) => of(row)?.boots },
  ];
}

const states = ["measured", "screened", "infeasible", "untried"];

/** What an experiment found: its variants side by side, and how each fared. */
export function Variants({ experiment, runID, address }: { experiment: Experiment; runID: string; address: Address }) {
  const { comparisons, variants, winner, conclusion } = experiment;
  const entries = comparisons.flatMap((c) => c.entries);
  const point = (comparisons.find((c) => c.point === address.text("at")) ?? comparisons[0])?.point ?? "";
  const oneAtATime = entries.length > few && comparisons.length > 1;
  const identity: Column<VariantEntry>[] = [
    { name: "Point", value: (e) => e.point },
    { name: "Variant", value: (e) => nameOf(e.variant), show: (e) => <div class="prose">{nameOf(e.variant)}</div> },
    ...figures<VariantEntry>(experiment, (e) => e),
  ];
  const verdict: Column<VariantEntry> = { name: "Verdict", value: (e) => e.verdict, show: (e) => <Tag word={e.verdict} /> };
  const csv = () => csvOf([...identity, ...effectColumns<VariantEntry>("Change", (e) => e.effect), verdict, { name: "Simulated", value: () => String(experiment.simulated) }], entries);

  // With a goal, all variants are ranked. Without one, only those that fell short need a row of their own.
  const first = (v: Variant) => Number(v.name === winner?.variant);
  const fared = variants
    .filter((v) => conclusion !== undefined || v.state !== "measured" || v.cause)
    .sort((a, b) => first(b) - first(a) || states.indexOf(a.state) - states.indexOf(b.state) || (b.best?.figure ?? 0) - (a.best?.figure ?? 0));
  const standings: Column<Variant>[] = [
    { name: "Variant", value: (v) => v.name, show: (v) => <div class="prose">{nameOf(v.name)}</div> },
    { name: "State", value: (v) => v.state, show: (v) => <Tag word={first(v) ? "winner" : v.state} /> },
    { name: "Best point within the goal", value: (v) => v.best?.point },
    ...figures<Variant>(experiment, (v) => v.best),
  ];
  return (
    <section class="panel" aria-labelledby="variants">
      <div class="title">
        <div>
          <h2 id="variants">
            Experiment <span class="detail">{`${count(variants.length, "variant")}, ${count(experiment.boots, "boot")}, ${duration(experiment.gpu_seconds)} of GPU time`}</span>
          </h2>
          <Labels of={[experiment]} />
        </div>
        {fared.length > few && <Switch name={`All ${fared.length} variants`} parameter="variants" address={address} />}
      </div>
      {conclusion && <p class="answer">{conclusion}</p>}
      {fared.length > 0 && <Table name="Variants" columns={filled(standings, fared)} rows={address.on("variants") ? fared : fared.slice(0, few)} below={(v) => v.cause && <Fault variant={v} />} />}
      {oneAtATime && (
        <div class="pickers long">
          <Picker name="Side by side at" value={point} options={options(comparisons.map((c) => c.point))} onPick={(at) => address.navigate({ at })} />
        </div>
      )}
      {entries.length > 0 && (
        <Table name="Variants side by side" columns={filled([...identity, effectColumn<VariantEntry>("Change", (e) => e.effect), verdict], entries)} rows={entries.filter((e) => !oneAtATime || e.point === point)} />
      )}
      <div class="footnotes">
        {entries.length > 0 && <p>A change is from the baseline of its point. The intervals of one point hold all together with a probability of 95%.</p>}
        {experiment.notes.map((note) => <p key={note}>{note}</p>)}
        {entries.length > 0 && <Export title={`Variants of run ${runID}`} chart={false} csv={csv} />}
      </div>
    </section>
  );
}

function Fault({ variant: { cause, job, log_tail } }: { variant: Variant }) {
  return (
    <div class="fault">
      {cause && <Doubt reason={cause} />}
      {!!log_tail?.length && <pre>{log_tail.join("\n")}</pre>}
      {job && <a href={link(location.pathname, { job })}>Its job's log</a>}
    </div>
  );
}
