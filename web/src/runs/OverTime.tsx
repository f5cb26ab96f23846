// What the engine and the GPUs did during a point, and what that says of it.
import type { RunPoint, TimeChart, WholePoint } from "../api";
import { highest } from "../chart/frame";
import { few } from "../chart/look";
import { distinct, figure, integer, percent } from "../format";
import { Command } from "../parts/Command";
import { type Series, TimeSeries } from "./charts";

/** The scales that some points share, so that their charts can be read against each other. */
export interface Scales {
  seconds: number;
  /** Each chart that any of the points has, and its highest value. */
  charts: { chart: TimeChart; top: number }[];
}

export function scalesOf(points: WholePoint[]): Scales {
  const charts = points.flatMap((point) => point.over_time);
  const samplesOf = (some: TimeChart[]) => some.flatMap((chart) => chart.lines.flatMap((line) => line.samples));
  const requestEnds = points.flatMap((point) => point.requests?.timeline.map((span) => span.end_s) ?? []);
  const sampleTimes = samplesOf(charts.filter((chart) => !chart.of_gpus || requestEnds.length === 0)).map(([seconds]) => seconds);
  return {
    seconds: highest([0, ...requestEnds, ...sampleTimes]) || 1,
    charts: charts
      .filter((chart, i) => charts.findIndex(({ key }) => key === chart.key) === i)
      .map((chart) => {
        const values = samplesOf(charts.filter(({ key }) => key === chart.key)).map(([, value]) => value);
        return { chart, top: chart.unit === "%" ? 100 : highest(values) * 1.05 || 1 };
      }),
  };
}

/** A worker has one colour in all charts. Many lines are told apart by none. */
function linesOf(chart: TimeChart, all: TimeChart[], seconds: number): Series[] {
  const names = distinct(all.filter((other) => other.of_gpus === chart.of_gpus).flatMap((other) => other.lines.map((line) => line.name)));
  return chart.lines.map(({ name, samples }) => ({
    name,
    samples: samples.filter(([time]) => time <= seconds),
    colour: names.length > few ? "c0" : `c${names.indexOf(name)}`,
    faint: names.length > few,
  }));
}

export function TimeCharts({ charts, scales }: { charts: TimeChart[]; scales: Scales }) {
  return (
    <div class="over-time">
      {scales.charts.map(({ chart: { key, label, unit }, top }) => {
        const own = charts.find((chart) => chart.key === key);
        const title = { name: label, unit: own ? unit : "not reported" };
        return <TimeSeries key={key} all={own ? linesOf(own, charts, scales.seconds) : []} up={title} top={top} end={scales.seconds} />;
      })}
    </div>
  );
}

const share = (value: number) => percent(value, 0);
const engineFigures: [key: string, name: string, text: (value: number) => string][] = [
  ["mean_running", "Running, mean", figure],
  ["mean_waiting", "Waiting, mean", figure],
  ["peak_kv_usage", "KV cache, peak", share],
  ["preemptions", "Preemptions", integer],
  ["cache_hit_rate", "Cache hits", share],
  ["acceptance_length", "Acceptance length", figure],
  ["throttled_share", "Throttled", share],
];

/** What limits a point, and the engine's figures. With no clear evidence it names nothing. */
export function Diagnosis({ point: { diagnosis } }: { point: RunPoint }) {
  const limit = diagnosis?.limit;
  const facts = engineFigures.flatMap(([key, name, text]) => {
    const value = diagnosis?.figures?.[key];
    return value === undefined ? [] : [{ name, text: text(value) }];
  });
  return (
    <>
      {limit && (
        <p class="notice">
          <strong>What limits it:</strong> {limit.message}.
        </p>
      )}
      {limit?.command && <Command title="Test it, in the run's project" text={limit.command} />}
      {facts.length > 0 && (
        <dl class="facts">
          {facts.map(({ name, text }) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{text}</dd>
            </div>
          ))}
        </dl>
      )}
    </>
  );
}

export function Profiles({ point, names }: { point: RunPoint; names: string[] }) {
  if (names.length === 0) return null;
  const address = (name: string) => `/api/v1/runs/${point.run_id}/points/${point.id}/profile?${new URLSearchParams({ name }).toString()}`;
  return (
    <section class="panel">
      <h2>Profiles</h2>
      <div class="options">
        {names.map((name) => (
          <a key={name} href={address(name)}>
            {name}
          </a>
        ))}
      </div>
      <p class="caption">The engine's own trace of a few steps under this load, taken after the measurement. Perfetto opens each file as it is.</p>
    </section>
  );
}
