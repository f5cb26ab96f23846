import { useState } from "preact/hooks";
import type { Address } from "../address";
import type { Line, Trend } from "../api";
import { highest, lowest } from "../chart/frame";
import { Legend } from "../chart/Legend";
import { shownCurves } from "../chart/shown";
import { change, dateText, differenceText, figure, workload } from "../format";
import { ChartOrTable, Switch } from "../parts/controls";
import { Export } from "../parts/Export";
import { ChartNotes, notesColumn } from "../parts/notes";
import { EmptyStore, MetricPicker, MoreChoices, PercentilePicker, pricesCaption, scopeOf, SubjectPickers, TargetField, targetOf, useChoices, usesPrices, useTarget } from "../parts/scope";
import { Loaded } from "../parts/Loaded";
import { GuessedDates, Labels, RunLink, SimulatedNotice, Tag, useTitle } from "../parts/states";
import { type Column, csvOf, filled, Table } from "../parts/Table";
import { useRoute } from "../route";
import { byInteractivity, byRate } from "../workload";
import { Lines, Symbols } from "./Lines";
import { entriesOf, type Entry, isDrawn, moved, notesOf, verdictText } from "./trend";

export function History({ address }: { address: Address }) {
  const answer = useRoute("trend", { ...scopeOf(address), metric: address.text("i_metric"), percentile: address.text("i_pctl"), interactivity: targetOf(address) });
  const choices = useChoices(address, answer);
  useTarget(address, answer);
  useTitle(answer.data?.model ? `History of ${answer.data.model}` : "History");
  const form = (trend: Trend) =>
    trend.models.length > 0 && (
      <div class="pickers">
        <SubjectPickers subject={trend} address={address} />
        <MetricPicker metric={trend.y_axis} choices={choices} address={address} />
        {byInteractivity(trend.workload) && <TargetField address={address} />}
        <PercentilePicker sequence={trend.sequence} answered={trend.x_axis.percentile} address={address} />
        <MoreChoices choices={choices} prices={trend.prices} tier={trend.y_axis.tier} address={address} />
      </div>
    );
  return (
    <Loaded answer={answer} address={address} form={form}>
      {(trend, answered) => (trend.models.length ? <Results trend={trend} address={answered} /> : <EmptyStore />)}
    </Loaded>
  );
}

const valued = (line: Line) => line.steps.filter((step) => step.value !== undefined).length;

function Results({ trend, address }: { trend: Trend; address: Address }) {
  const [highlight, setHighlight] = useState<string>();
  const byLength = trend.lines.filter(valued).sort((a, b) => valued(b) - valued(a));
  const curves = shownCurves(trend.lines, (line) => line.id === byLength.find((other) => other.hardware === line.hardware)?.id, address);
  const entries = curves.shown.flatMap(entriesOf);
  const table = address.text("h_view") === "table";
  const drawn = !table && entries.some(isDrawn);
  // On a linear scale, a fall of the slower curves would not show.
  const values = entries.flatMap((e) => e.step.value ?? []);
  const farApart = highest(values) > 10 * lowest(values);
  const at = `${workload(trend)}, ${whereRead(trend)}`;
  const prices = usesPrices(trend.y_axis) ? pricesCaption(trend.prices) : "";
  const columns: Column<Entry>[] = [
    { name: "Curve", value: (e) => e.line.name },
    { name: "Date", value: (e) => dateText(e.step) },
    { name: trend.y_axis.label, unit: trend.y_axis.unit, number: true, value: (e) => e.step.value, show: (e) => figure(e.step.value) },
    { name: "Basis", value: (e) => e.step.basis?.replace("_", " ") },
    { name: "Against earlier runs", value: (e) => verdictText(e.step, trend.workload) },
    runColumn,
    ...filled([notesColumn((e: Entry) => notesOf(e.step))], entries),
  ];
  return (
    <>
      <section class="panel">
        <div class="title">
          <div>
            <h1>
              {trend.model} <span class="detail">{at}</span>
            </h1>
            <Labels of={[...trend.lines, ...entries.map((e) => e.step)]} />
          </div>
          <div class="options">
            {!table && <Switch name="Log scale" parameter="i_log" address={address} usual={farApart} />}
            <ChartOrTable parameter="h_view" address={address} />
          </div>
        </div>
        {curves.shown.some((line) => line.simulated) && <SimulatedNotice />}
        <div class={table ? "results tabular" : "results"}>
          {table && <Table name="Steps" columns={columns} rows={entries} />}
          {drawn && <Lines trend={trend} entries={entries} log={address.on("i_log", farApart)} highlight={highlight} address={address} />}
          {!table && !drawn && <p class="nothing">{whyNothing(trend, byLength.length > 0)}</p>}
          <Legend curves={curves} best="Longest of each accelerator" onHighlight={setHighlight} />
        </div>
        {drawn && <ChartNotes of={entries.map(({ line, step }) => ({ name: `${line.name}, ${dateText(step)}`, notes: notesOf(step) }))} />}
        <GuessedDates of={entries.map((e) => e.step)} />
        <div class="footnotes">
          {drawn && <Symbols />}
          <p class="caption asked">{trend.asked}</p>
          <p class="caption">{method(trend)} {prices}</p>
          <Export title={`${trend.model}, ${at}`} chart={drawn} csv={() => csvOf([...columns, ...(prices ? [{ name: "Prices", value: () => prices }] : [])], entries)} />
        </div>
      </section>
      <Moves entries={curves.listed.flatMap(entriesOf)} address={address} />
    </>
  );
}

function whereRead({ workload, interactivity, x_axis }: Trend): string {
  if (byRate(workload)) return "at the highest rate within the limits";
  return byInteractivity(workload) ? `at ${interactivity} tok/s/user (${x_axis.percentile})` : "at the highest throughput";
}

function method({ workload }: Trend): string {
  const read = byInteractivity(workload) ? "read off the frontier as one run left it, and only between close points" : "of one measured point of the curve as one run left it";
  return `Each value is ${read}. Verdicts judge the ${byRate(workload) ? "latency and the limits" : "throughput"} of the whole curve.`;
}

function whyNothing({ lines, interactivity, range }: Trend, someValued: boolean): string {
  if (!lines.length) return "No curve fits these filters.";
  if (someValued) return "The curves that have a value here are hidden.";
  if (!interactivity) return "No valid point within the limits has this metric.";
  if (!range) return "No valid point has this metric. Choose another.";
  if (lines.some((line) => line.steps.some((step) => step.gap))) return `No run has close points on both sides of ${interactivity} tok/s/user. Choose an interactivity nearer to a point of the chart.`;
  return `No frontier passes through ${interactivity} tok/s/user. Choose an interactivity from ${figure(range[0])} to ${figure(range[1])}.`;
}

const runColumn: Column<Entry> = { name: "Run", value: (e) => e.step.run_id, show: (e) => <RunLink id={e.step.run_id} /> };

/** The regressions of all curves, hidden ones too, newest first. */
function Moves({ entries, address }: { entries: Entry[]; address: Address }) {
  const both = address.on("h_improved");
  const rows = entries.filter(({ step }) => (both ? moved(step) : step.verdict === "regression")).sort((a, b) => Date.parse(b.step.time) - Date.parse(a.step.time));
  const show = ({ id, line }: Entry) => {
    address.navigate({ i_active: line.id, h_point: id, h_view: null });
    scrollTo(0, 0);
  };
  const columns: Column<Entry>[] = [
    { name: "Date", value: (e) => dateText(e.step) },
    {
      name: "Curve",
      value: (e) => e.line.name,
      show: (e) => (
        <button type="button" class="link" onClick={() => show(e)}>
          {e.line.name}
        </button>
      ),
    },
    { name: "Verdict", value: (e) => e.step.verdict, show: (e) => <Tag word={e.step.verdict} /> },
    { name: "Speed", unit: "median change", number: true, value: (e) => (e.step.median_change === null ? undefined : change(e.step.median_change)) },
    { name: "What changed", value: () => "", show: ({ step }) => <div class="prose">{[...step.changelog.map((c) => c.description), ...step.differences.map(differenceText)].join("; ") || "–"}</div> },
    runColumn,
  ];
  return (
    <section class="panel">
      <div class="title">
        <h2>Regressions</h2>
        <Switch name="Improvements too" parameter="h_improved" address={address} />
      </div>
      {rows.length ? <Table name="Regressions" columns={columns} rows={rows} /> : <p class="quiet">None found. A verdict needs three points that an earlier run measured too.</p>}
    </section>
  );
}
