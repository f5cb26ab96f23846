// What a reader must know besides the figures.
import type { Address } from "../address";
import type { Chart, Run } from "../api";
import { Key } from "../chart/Legend";
import { plainLook } from "../chart/look";
import { Marker } from "../chart/Marker";
import { count, dateText, figure, timeOfDay } from "../format";
import { Failure } from "../parts/Loaded";
import { Changes, RunLink } from "../parts/states";
import { useRoute } from "../route";
import { byRate } from "../workload";
import type { Entry, Joined } from "./entries";
import { inView, type Zoom } from "./zoom";

/** Says how a run falls short, or nothing if it is whole. */
function shortfall(run: Run): string {
  return [
    run.failed > 0 && `${count(run.failed, "point")} failed`,
    run.not_measured > 0 && `${run.not_measured} of ${count(run.planned, "point")} not measured`,
    run.state === "interrupted" ? "interrupted" : run.state !== "done" && run.state !== "failed" && "not finished",
  ]
    .filter(Boolean)
    .join(", ");
}

export function drawsNothing(run: Run): boolean {
  return run.with_results === 0;
}

export function PartialRuns({ runs }: { runs: Run[] }) {
  const partial = runs.filter(shortfall);
  const lines = partial.map((run) => (
    <p key={run.run_id}>
      <strong>{drawsNothing(run) ? "The newest run has no results." : "Partial run."}</strong> Run <RunLink id={run.run_id} /> of {dateText(run)}: {shortfall(run)}.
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

export function sources(entries: Entry[]): string {
  const dates = entries.map((e) => dateText(e.point)).sort();
  const runs = [...new Set(entries.map((e) => e.point.run_id))];
  const when = dates[0] === dates.at(-1) ? dates[0] : `${dates[0] ?? ""} to ${dates.at(-1) ?? ""}`;
  const standings = [...new Set(entries.map((e) => e.point.standing))].join(" and ");
  return when ? `From ${runs.length === 1 ? `${standings} run ${runs.join()}` : count(runs.length, `${standings} run`)}, ${when}.` : "";
}

/** Which config holds each stretch of each accelerator's envelope. */
export function Holders({ chart, curves }: { chart: Chart; curves: Entry["curve"][] }) {
  return (
    <ul class="symbols holders" aria-label="Best of each accelerator">
      {chart.envelopes.map(({ name, holders }) => {
        const stretches = holders.map((h) => `${h.name.replace(`${name} `, "")}${h.config_key ? ` (${h.config_key})` : ""} ${h.range[0] < h.range[1] ? "to" : "at"} ${figure(h.range[1])}`);
        return (
          <Key key={name} colour={curves.find((c) => c.id === holders[0]?.curve)?.colour} text={`${name}, from ${figure(holders[0]?.range[0])} ${chart.x_axis.unit}: ${stretches.join("; ")}`}>
            <path class="line" d="M-16 0h32" />
          </Key>
        );
      })}
    </ul>
  );
}

/** Says what a zoom leaves out, or nothing if there is none. */
export function zoomText({ x_axis, y_axis }: Chart, zoom: Zoom, placed: Entry[]): string {
  const ranges = [zoom.x && `${zoom.x.map(figure).join(" to ")} ${x_axis.unit}`, zoom.y && `${zoom.y.map(figure).join(" to ")} ${y_axis.unit}`].filter(Boolean);
  const outside = placed.filter((e) => !inView(zoom, e.point)).length;
  return ranges.length ? `Zoomed to ${ranges.join(" and ")}, which leaves out ${count(outside, "point")}.` : "";
}

const onFrontiers = { frontier: "Frontier: interpolated between measured points", dominated: "Beaten on its own curve" };
const alongRates = { frontier: "Within the limits; a line joins one deployment", dominated: "Over the limits" };

/** What the symbols mean that the chart has. */
export function Symbols({ chart, entries, lines }: { chart: Chart; entries: Entry[]; lines: Joined[] }) {
  const words = { ...(byRate(chart.workload) ? alongRates : onFrontiers), suspect: "Suspect", not_sustained: "Not sustained: its queue still grew" };
  return (
    <ul class="symbols" aria-label="Symbols">
      <Key text={words.frontier}>
        <path class="line" d="M-16 0h32" />
        <Marker look={plainLook} kind="frontier" />
      </Key>
      {lines.some((s) => s.flat && s.path[0]?.[0] !== s.path.at(-1)?.[0]) && (
        <Key text="Too far from a slower point to interpolate: held at the faster one">
          <path class="step" d="M-14-7V4H16" />
        </Key>
      )}
      {(["dominated", "suspect", "not_sustained"] as const)
        .filter((kind) => entries.some((e) => e.kind === kind))
        .map((kind) => (
          <Key key={kind} text={words[kind]}>
            <Marker look={plainLook} kind={kind} />
          </Key>
        ))}
      {chart.y_limit && (
        <Key text={`The limit, ${figure(chart.y_limit)} ${chart.y_axis.unit}`}>
          <path class="rule" d="M-16 0h32" />
        </Key>
      )}
      {entries.some((e) => e.point.x_interval ?? e.point.y_interval) && (
        <Key text="95% interval">
          <path class="interval" d="M-9 0h18M-9-3v6M9-3v6M0-8v16M-3-8h6M-3 8h6" />
        </Key>
      )}
    </ul>
  );
}

/** The runs of one day that measured a chart's model, and their changelog entries. Each run can be made the last that counts. */
export function DayLog({ date, chart, address }: { date: string; chart: Chart; address: Address }) {
  const { data, stale, fault } = useRoute("workflow-info", { date });
  const asOf = address.text("g_runid");
  const models = chart.curves.map((c) => c.points[0]?.model);
  const runs = data?.runs.filter(({ github_run_id: id }) => id === asOf || data.runConfigs.some((c) => c.github_run_id === id && models.includes(c.model)));
  if (fault) return <Failure fault={fault} what={`The runs and changes of ${date}`} />;
  if (!runs?.length || stale) return null;
  return (
    <section class="panel" aria-labelledby="day">
      <h2 id="day">Runs and changes of {date}</h2>
      {runs.map(({ github_run_id: id, created_at, date_assumed }) => {
        const changes = data?.changelogs.filter((c) => c.workflow_run_id === id) ?? [];
        return (
          <div key={id} class="day">
            <div>
              Run <RunLink id={id} /> <small>{[timeOfDay(created_at) && `${timeOfDay(created_at)} UTC`, date_assumed && "date guessed", !changes.length && "no changelog entry"].filter(Boolean).join(" · ")}</small>{" "}
              {(runs.length > 1 || id === asOf) && (
                <button type="button" class="link" onClick={() => address.navigate({ g_rundate: date, g_runid: id === asOf ? null : id, i_point: null })}>
                  {id === asOf ? "Show the whole day" : "Show as of this run"}
                </button>
              )}
            </div>
            {changes.length > 0 && <Changes changes={changes} />}
          </div>
        );
      })}
    </section>
  );
}
