import { useState } from "preact/hooks";
import { type Address, overlayNames, overlayRuns, without } from "../address";
import type { Chart } from "../api";
import { Legend } from "../chart/Legend";
import { shownCurves } from "../chart/shown";
import { loadText, workload } from "../format";
import { Export } from "../parts/Export";
import { ChartNotes } from "../parts/notes";
import { EmptyStore, pricesCaption, scopeOf, useChoices, usesPrices } from "../parts/scope";
import { Loaded } from "../parts/Loaded";
import { Empty, GuessedDates, Labels, OverlayNotice, Reset, SimulatedNotice, useTitle } from "../parts/states";
import { csvOf } from "../parts/Table";
import { useRoute } from "../route";
import { byRate } from "../workload";
import { Options, Pickers } from "./Controls";
import { entriesOf, hasPlace, joined, lineOf } from "./entries";
import { figuresOf } from "./figures";
import { DayLog, drawsNothing, Holders, PartialRuns, sources, Symbols, zoomText } from "./Notes";
import { Scatter } from "./Scatter";
import { csvColumns, PointTable } from "./Table";
import { inView, zoomOf } from "./zoom";

/** The runs and the days to draw over the curves. An item of i_dates is DATE or DATE~rRUN. */
function comparisons(address: Address): { runs: string[]; dates: string[] } {
  const items = ["i_dates", "i_dstart", "i_dend"].flatMap((name) => address.list(name) ?? []);
  const runOf = (item: string) => /~r(\d+)/.exec(item)?.[1];
  return {
    runs: [...overlayRuns(address), ...items.flatMap((item) => runOf(item) ?? [])],
    dates: items.filter((item) => !runOf(item)).map((item) => item.replace(/~.*/, "")),
  };
}

export function Inference({ address }: { address: Address }) {
  const { text } = address;
  const { runs, dates } = comparisons(address);
  const answer = useRoute("curves", {
    ...scopeOf(address),
    date: text("g_rundate"),
    runId: text("g_runid"),
    metric: text("i_metric"),
    xmode: text("i_xmode"),
    percentile: text("i_pctl"),
    unofficialRun: runs.join(","),
    compare: dates.join(","),
  });
  const choices = useChoices(address, answer);
  useTitle(answer.data?.curves.length ? headline(answer.data) : "Inference");
  return (
    <Loaded answer={answer} address={address} form={(chart) => chart.models.length > 0 && <Pickers chart={chart} choices={choices} address={address} />}>
      {(chart, answered) => {
        if (!chart.models.length) {
          return (
            <EmptyStore>
              <PartialRuns runs={chart.runs} />
            </EmptyStore>
          );
        }
        const day = answered.text("g_rundate") || (chart.runs.find((run) => run.run_id === answered.text("g_runid"))?.date ?? chart.dates[0]);
        return (
          <>
            {chart.curves.length ? <Curves chart={chart} address={answered} /> : <NoCurves chart={chart} address={answered} />}
            {day && <DayLog date={day} chart={chart} address={answered} />}
          </>
        );
      }}
    </Loaded>
  );
}

function headline(chart: Chart): string {
  return `${chart.model}, ${workload(chart)}${chart.curves.some((c) => c.simulated) ? " (simulated)" : ""}`;
}

function asOf({ text }: Address): string {
  const time = text("g_runid") ? `run ${text("g_runid")}` : text("g_rundate");
  return time && ` as of ${time}`;
}

function NoCurves({ chart, address }: { chart: Chart; address: Address }) {
  return (
    <Empty title="Nothing measured for this choice">
      <p>
        The store has no points of {chart.model}
        {chart.sequence && ` at ${workload(chart)}`}
        {asOf(address)} that fit the choices above.
      </p>
      <Reset address={address} />
    </Empty>
  );
}

interface CurvesProps {
  chart: Chart;
  address: Address;
  /** Set under another heading: that of an answer, with a target to mark and the id of its winner, or of a run, which has its own notices. */
  embedded?: { target?: number; winner?: string; ofRun?: boolean };
}

/** The chart or table of some curves, with all that belongs to it. */
export function Curves({ chart, address, embedded }: CurvesProps) {
  const { text, navigate } = address;
  const [highlight, setHighlight] = useState<string>();
  const curves = shownCurves(chart.curves, (c) => c.best_per_chip || c.id === embedded?.winner, address);
  const all = curves.shown.flatMap(entriesOf);
  const entries = all.filter((e) => !address.on("i_optimal") || e.kind === "frontier");
  const runs = chart.runs.filter((run) => drawsNothing(run) || all.some((e) => e.point.run_id === run.run_id));
  const table = text("i_view") === "table";
  const overlaid = chart.curves.some((c) => c.overlay);
  // The first sight of many curves is their envelopes. A winner that holds no stretch of one is drawn whole.
  const rates = byRate(chart.workload);
  const envelopes = curves.bestOnly === true && !overlaid && !rates;
  const whole = curves.shown.filter((c) => !envelopes || !c.best_per_chip);
  const lines = [...(envelopes ? chart.envelopes.flatMap((e) => joined(e.line)) : []), ...whole.flatMap(lineOf)];
  const placed = entries.filter((e) => hasPlace(e) && (whole.includes(e.curve) || e.point.on_envelope));
  const drawn = !table && placed.length > 0;
  const zoom = zoomOf(chart, address);
  const crosses = drawn && placed.some((e) => e.curve.overlay && inView(zoom, e.point));
  const overlayMark = crosses ? "with crosses" : table && entries.some((e) => e.curve.overlay) ? "in the table" : "nowhere in this view";
  const view = [
    curves.shown.length < curves.listed.length && `${curves.shown.length} of ${curves.listed.length} curves are shown${envelopes ? ": those that are the best of their accelerator somewhere" : ""}.`,
    address.on("i_optimal") && (rates ? "Within limits only." : "Frontiers only."),
    drawn && zoomText(chart, zoom, placed),
  ];
  const undrawn = chart.curves.filter((c) => c.points.every((p) => p.lacks)).map((c) => c.id);
  const prices = usesPrices(chart.y_axis) ? pricesCaption(chart.prices) : "";
  const subject = { Model: chart.model, Workload: chart.sequence, ...(prices && { Prices: prices }) };
  const Heading = embedded ? "h2" : "h1";
  return (
    <section class="panel">
      <div class="title">
        <div>
          <Heading>
            {chart.model} <span class="detail">{workload(chart) + asOf(address)}</span>
          </Heading>
          <Labels of={[...curves.listed, ...runs]} />
        </div>
        <Options chart={chart} address={address} />
      </div>
      <OverlayNotice {...comparisons(address)} drawn={overlaid} mark={overlayMark} onClear={() => navigate(without([...overlayNames(address), "i_dates", "i_dstart", "i_dend", "i_active"]))} />
      {/* A run's page says this at its top, and a saved file must say it too. */}
      <div class="notices" hidden={embedded?.ofRun}>
        {curves.shown.some((c) => c.simulated) && <SimulatedNotice />}
        <PartialRuns runs={runs} />
      </div>
      <GuessedDates of={entries.map((e) => e.point)} />
      {chart.undrawn.length > 0 && <div class="notice">{chart.undrawn.map((sentence) => <p key={sentence}>{sentence}</p>)}</div>}
      <div class={table ? "results tabular" : "results"}>
        {drawn ? (
          <Scatter chart={chart} curves={curves.shown} entries={placed} lines={lines} solid={envelopes} highlight={highlight} address={address} target={embedded?.target} />
        ) : table && entries.length ? (
          <PointTable entries={entries} figures={figuresOf(chart)} pinned={text("i_point")} onPin={(i_point) => navigate({ i_point }, "replace")} />
        ) : (
          <p class="nothing">{whyNothing(chart, curves.shown.length === 0 && !curves.bestOnly, undrawn.length === chart.curves.length || (all.length > 0 && !all.some(hasPlace)))}</p>
        )}
        <Legend curves={curves} best={overlaid ? "Only those compared" : "Best of each accelerator"} solid={envelopes} undrawn={undrawn} onHighlight={setHighlight} />
      </div>
      {drawn && envelopes && <Holders chart={chart} curves={curves.shown} />}
      {chart.notes.length > 0 && <div class="notice">{chart.notes.map((note) => <p key={note} class="caption">{note}</p>)}</div>}
      {drawn && <ChartNotes of={entries.map(({ curve, point }) => ({ name: `${curve.name} at ${loadText(point)}`, notes: point.notes }))} />}
      <div class="footnotes">
        {table ? <p>Throughput counts input plus output tokens. Small figures are 95% intervals.</p> : <Symbols chart={chart} entries={placed} lines={lines} />}
        <p class="caption asked">{[chart.asked, ...view].filter(Boolean).join(" ")}</p>
        <p class="caption">
          {sources(entries)} {prices} {chart.y_axis.per_role && "For a disaggregated curve this metric counts the GPUs of one role only, which flatters it."}
        </p>
        <Export title={headline(chart) + asOf(address)} chart={drawn} csv={() => csvOf(csvColumns(subject, figuresOf(chart), rates), entries)} />
      </div>
    </section>
  );
}

function whyNothing({ x_axis, y_axis, workload }: Chart, hidden: boolean, unplaced: boolean): string {
  if (hidden) return "All curves are hidden.";
  if (!unplaced) return `These curves have no point ${byRate(workload) ? "within the limits" : "on a frontier"}.`;
  return `No point has both “${y_axis.label}” and “${x_axis.label}”. Choose another metric or percentile${usesPrices(y_axis) ? ", or give your own figures under Prices" : ""}.`;
}
