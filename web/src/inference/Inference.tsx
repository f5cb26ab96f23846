import { useEffect, useState } from "preact/hooks";
import { type Navigate, useAddress } from "../address";
import { type Chart, useRoute } from "../api";
import { entriesOf, hasPlace } from "../chart/layout";
import { withLooks } from "../chart/look";
import { Scatter } from "../chart/Scatter";
import { count, workload } from "../format";
import { Options, Pickers } from "./Controls";
import { Legend, Symbols } from "./Legend";
import { drawsNothing, EmptyStore, NoCurves, PartialRuns, Reset, Sources } from "./Notes";
import { Table } from "./Table";
import { isActive, readView, shownPrecisions, type View } from "./view";

export function Inference() {
  const [params, navigate] = useAddress();
  const view = readView(params);
  const { data: chart, error, stale } = useRoute<Chart>("curves", { model: view.model, sequence: view.sequence, date: view.date, runId: view.run });
  useEffect(() => {
    if (!chart?.curves.length || stale) return;
    const simulated = chart.curves.some((c) => c.simulated) ? " (simulated)" : "";
    document.title = `${chart.model}, ${chart.sequence}${simulated} · infersweep`;
    // The server's defaults go into the address, so that a link outlasts later runs.
    if (!view.model || !view.sequence) navigate({ g_model: chart.model, i_seq: chart.sequence }, "replace");
  }, [chart, stale]);

  if (error !== undefined) {
    return (
      <section class="panel empty" role="alert">
        <h1>The results could not be loaded</h1>
        <p>{error}</p>
        {params.size > 0 && <Reset navigate={navigate} />}
      </section>
    );
  }
  if (!chart) return <p role="status">Loading…</p>;
  if (!chart.models.length) return <EmptyStore runs={chart.runs} />;
  return (
    <div aria-busy={stale}>
      <Pickers chart={chart} view={view} navigate={navigate} />
      {chart.curves.length ? <Results chart={chart} view={view} navigate={navigate} /> : <NoCurves chart={chart} view={view} navigate={navigate} />}
    </div>
  );
}

function Results({ chart, view, navigate }: { chart: Chart; view: View; navigate: Navigate }) {
  const [highlight, setHighlight] = useState<string>();
  const precisions = shownPrecisions(view, chart.curves);
  const listed = withLooks(chart.curves.filter((c) => precisions.includes(c.precision)));
  const shown = listed.filter((c) => isActive(view, c));
  const entries = shown.flatMap(entriesOf).filter((e) => !view.frontierOnly || e.kind === "frontier");
  const runs = chart.runs.filter((run) => shown.some((c) => c.points.some((p) => p.run_id === run.run_id)));
  const unplaced = entries.filter((e) => !hasPlace(e.point, chart.x_metric, chart.y_metric)).length;
  const standings = [...new Set(chart.runs.map((run) => run.standing))].filter((s) => s !== "official");
  const onPin = (i_point: string | null) => navigate({ i_point }, "replace");
  return (
    <section class="panel">
      <div class="title">
        <div>
          <h1>
            {chart.model} <span class="workload">{workload(chart.sequence)}</span>
          </h1>
          {listed.some((c) => c.simulated) && <span class="tag simulated">simulated</span>}
          {standings.map((standing) => (
            <span key={standing} class="tag">
              {standing}
            </span>
          ))}
        </div>
        <Options view={view} navigate={navigate} />
      </div>
      {shown.some((c) => c.simulated) && (
        <p class="notice">
          <strong>Simulated.</strong> Curves so marked come from the simulated engine, and say nothing about real hardware.
        </p>
      )}
      <PartialRuns runs={[...chart.runs.filter(drawsNothing), ...runs]} />
      {unplaced > 0 && !view.table && <p class="notice">The chart leaves out {count(unplaced, "point")} with no interactivity figure. See the table.</p>}
      <div class={view.table ? "results tabular" : "results"}>
        {!entries.length ? (
          <p class="nothing">{shown.length ? "These curves have no point on a frontier." : "All curves are hidden."}</p>
        ) : view.table ? (
          <Table entries={entries} pinned={view.point} onPin={onPin} />
        ) : (
          <Scatter
            entries={entries}
            xMetric={chart.x_metric}
            yMetric={chart.y_metric}
            log={view.log}
            labels={view.labels}
            highlight={shown.find((c) => c.id === highlight)?.id}
            pinned={view.point}
            onPin={onPin}
          />
        )}
        <Legend
          curves={listed}
          active={chart.curves.filter((c) => isActive(view, c)).map((c) => c.id)}
          onChange={(ids) => navigate({ i_active: ids && ids.length < chart.curves.length ? ids.join(",") : null })}
          onHighlight={setHighlight}
        />
      </div>
      <div class="footnotes">
        {view.table ? <p>Throughput counts input plus output tokens. Small figures are 95% intervals.</p> : <Symbols />}
        {runs.length > 0 && <Sources runs={runs} />}
      </div>
    </section>
  );
}
