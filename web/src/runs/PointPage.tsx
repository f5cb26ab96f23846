import type { ComponentChildren } from "preact";
import { type Address, link, without } from "../address";
import type { Cache, Power, Requests, RunPoint, Sample, Span, WholePoint } from "../api";
import { count, dateText, figure, integer, loadText, percent, workload } from "../format";
import { usualFigures } from "../inference/figures";
import { PointDetails } from "../inference/PointDetails";
import { Export } from "../parts/Export";
import { LoadedPart } from "../parts/Loaded";
import { Notes } from "../parts/notes";
import { Doubt, Labels, SimulatedNotice } from "../parts/states";
import { csvOf, type Sheet } from "../parts/Table";
import { useRoute } from "../route";
import { BesidePicker, besideRun } from "./Beside";
import { Histogram, type Series, TimeSeries } from "./charts";
import { Diagnosis, Profiles, type Scales, scalesOf, TimeCharts } from "./OverTime";
import { spanColumns, Timeline } from "./Timeline";

/** What happened within one point of a run, alone or beside another. */
export function PointPage({ point, address }: { point: RunPoint; address: Address }) {
  const answer = useRoute("runs/{id}/points/{point}", { id: point.run_id, point: point.id });
  const paired = address.text("beside") !== "";
  return (
    <>
      <p>
        <a href={link(location.pathname, without(["point", "request", "beside", "beside_run", "beside_request"]), location.search)}>← Run {point.run_id}</a>
      </p>
      {!paired && <Heading point={point} />}
      <BesidePicker point={point} address={address} />
      <LoadedPart answer={answer} what="The requests and power">
        {(whole) => (paired ? <Pair first={whole} address={address} /> : <Alone whole={whole} address={address} />)}
      </LoadedPart>
    </>
  );
}

function Heading({ point }: { point: RunPoint }) {
  return (
    <section class="panel">
      <div class="title">
        <div>
          <h1>
            {point.name} <span class="detail">{`${point.model_name}, ${workload(point)}`}</span>
          </h1>
          <Labels of={[point]} />
        </div>
        {point.job && <a href={link(`/runs/${point.run_id}`, { job: point.job })}>Its job's log</a>}
      </div>
      {point.simulated && <SimulatedNotice />}
      <Diagnosis point={point} />
      <div class="spread">
        <PointDetails point={point} figures={usualFigures([point])} />
      </div>
    </section>
  );
}

function Alone({ whole, address }: { whole: WholePoint; address: Address }) {
  const { point, requests, power, profiles } = whole;
  const scales = scalesOf([whole]);
  return (
    <>
      {requests && <Latencies point={point} requests={requests} />}
      <RequestTimeline whole={whole} seconds={scales.seconds} address={address} parameter="request" />
      <OverTime whole={whole} scales={scales} />
      <div class="beside">
        {requests?.cache && <CacheHits point={point} cache={requests.cache} />}
        {power && power.gpu_count > 0 && <PowerDrawn point={point} power={power} />}
      </div>
      <Profiles point={point} names={profiles} />
      {!requests && <p class="quiet">The store has no requests of this point. They come with a run folder, and not with a file of results alone.</p>}
      {requests && !power && <p class="quiet">No power was sampled during this point.</p>}
    </>
  );
}

/** Two points in two columns, on the same scales. */
function Pair({ first, address }: { first: WholePoint; address: Address }) {
  const answer = useRoute("runs/{id}/points/{point}", { id: besideRun(first.point, address), point: address.text("beside") });
  return (
    <LoadedPart answer={answer} what="The other point">
      {(second) => {
        const scales = scalesOf([first, second]);
        return (
          <div class="pair">
            {Object.entries({ request: first, beside_request: second }).map(([parameter, whole]) => (
              <div key={parameter}>
                <Heading point={whole.point} />
                <RequestTimeline whole={whole} seconds={scales.seconds} address={address} parameter={parameter} />
                <OverTime whole={whole} scales={scales} />
              </div>
            ))}
          </div>
        );
      }}
    </LoadedPart>
  );
}

function OverTime({ whole: { point, over_time }, scales }: { whole: WholePoint; scales: Scales }) {
  if (over_time.length === 0) return null;
  const lines = over_time.flatMap(({ label, unit, lines }) => lines.map(({ name, samples }) => ({ name: `${label} (${unit}), ${name}`, samples })));
  return (
    <Part point={point} name="The engine and its GPUs" caption="As they report it, on the time axis of the requests. Each line is one worker or GPU." csv={() => seriesCSV(lines, "")} picture={false}>
      <TimeCharts charts={over_time} scales={scales} />
    </Part>
  );
}

interface PartProps {
  point: RunPoint;
  name: string;
  caption: string;
  csv: () => Sheet;
  /** False for a part of several charts, which is not saved as one picture. */
  picture?: boolean;
  children: ComponentChildren;
}

/** A chart of a point. What is hidden here stands at the top of the page, and is repeated for the files that are saved. */
function Part({ point, name, caption, csv, picture = true, children }: PartProps) {
  return (
    <section class="panel">
      <h2>{name}</h2>
      {(point.boots ?? 1) > 1 && (
        <p class="notice">
          Of the boot of job {point.job} alone. The point's figures pool {point.boots} boots.
        </p>
      )}
      {children}
      <div hidden>
        <p class="asked">
          {point.model_name}, {workload(point)}, from {point.standing} run {point.run_id} of {dateText(point)}.
        </p>
        <div class="notice">
          {point.simulated && <SimulatedNotice />}
          {point.verdict !== "valid" && <p>This point is {point.verdict}.</p>}
          {point.reasons?.map((reason) => <Doubt key={reason.message} reason={reason} />)}
          <Notes notes={point.notes} />
        </div>
      </div>
      <div class="footnotes">
        <p class="caption">{caption}</p>
        <Export title={`${name}: ${point.name}, ${point.parallelism}, ${loadText(point)}`} chart={picture} csv={csv} />
      </div>
    </section>
  );
}

function Latencies({ point, requests: { distributions, total, kept, failed, warmup } }: { point: RunPoint; requests: Requests }) {
  const without = [failed > 0 && `${integer(failed)} failed`, warmup > 0 && `${integer(warmup)} of the warm-up`].filter(Boolean).join(" and ");
  const of = (kept < total ? `An even share of ${count(total, "request")}. ` : "") + (without && `Without ${without}.`);
  return (
    <div class="charts">
      {distributions.map((d) => {
        const csv = () => csvOf((["from", "to", "count"] as const).map((key) => ({ name: key, unit: key === "count" ? "" : d.unit, value: (bin: (typeof d.bins)[number]) => bin[key] })), d.bins);
        return (
          <Part key={d.key} point={point} name={d.label} caption={`Median ${figure(d.median)} ${d.unit}, p99 ${figure(d.p99)} ${d.unit}, of ${count(d.count, "request")}. ${of}`} csv={csv}>
            <Histogram of={d} />
          </Part>
        );
      })}
    </div>
  );
}

function RequestTimeline({ whole: { point, requests }, ...placed }: { whole: WholePoint; seconds: number; address: Address; parameter: string }) {
  if (!requests?.timeline.length) return null;
  const { timeline, lanes, lanes_shown, cut, kept, total } = requests;
  const caption = [
    "A bar is one request, and requests on one lane follow each other.",
    kept < total && `These are an even share of ${count(total, "request")}.`,
    lanes_shown < lanes && `The first ${integer(lanes_shown)} of ${count(lanes, "lane")} are drawn.`,
    cut && `It ends after ${count(timeline.length, "request")}.`,
  ];
  return (
    <Part point={point} name="Request timeline" caption={caption.filter(Boolean).join(" ")} csv={() => csvOf<Span>(spanColumns, timeline)}>
      <Timeline spans={timeline} lanes={lanes_shown} {...placed} />
    </Part>
  );
}

function seriesCSV(all: Pick<Series, "name" | "samples">[], unit: string): Sheet {
  const rows = all.flatMap(({ name, samples }) => samples.map((sample) => ({ name, sample })));
  return csvOf<(typeof rows)[number]>([{ name: "Series", value: (r) => r.name }, { name: "Time", unit: "s", value: (r) => r.sample[0] }, { name: "Value", unit, value: (r) => r.sample[1] }], rows);
}

function CacheHits({ point, cache }: { point: RunPoint; cache: Cache }) {
  const of = (rate: "measured" | "ideal") => cache.steps.flatMap((step): Sample[] => (step[rate] === null ? [] : [[step.middle_s, step[rate] * 100]]));
  const all = [
    { name: `By the engine's count, ${percent(cache.measured ?? undefined)} in all`, colour: "c0", samples: of("measured") },
    { name: `With a cache of no bound, ${percent(cache.ideal ?? undefined)} in all`, colour: "c1", dash: "7 4", samples: of("ideal") },
  ].filter((series) => series.samples.length);
  const caption = `The share of prompts that did not have to be computed, by when their requests started.${cache.measured === null ? " The engine did not report its own hits." : ""}`;
  return (
    <Part point={point} name="Cache hits" caption={caption} csv={() => seriesCSV(all, "%")}>
      <TimeSeries all={all} up={{ name: "Cached", unit: "% of prompts" }} top={100} />
    </Part>
  );
}

function PowerDrawn({ point, power: { mean, gpus, gpu_count } }: { point: RunPoint; power: Power }) {
  const each = gpu_count > 1 ? gpus.map((gpu) => ({ ...gpu, colour: "c-plain", faint: true })) : [];
  const all = [...each, { name: gpu_count > 1 ? `Mean of ${count(gpu_count, "GPU")}` : "The GPU", colour: "c1", samples: mean }];
  return (
    <Part point={point} name="Power" caption={`As the GPUs report it, without host and network.${each.length ? " Each thin line is one GPU." : ""}`} csv={() => seriesCSV(all, "W")}>
      <TimeSeries all={all} up={{ name: "Power", unit: "W per GPU" }} />
    </Part>
  );
}
