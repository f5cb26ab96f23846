import { Fragment } from "preact";
import type { Address } from "../address";
import type { Measurement, Ranked, Ranking } from "../api";
import { Bars } from "../chart/Bars";
import { fromZero, highest } from "../chart/frame";
import { hardwareColours } from "../chart/look";
import { count, dateText, figure, integer, loadText, percent, workload } from "../format";
import { LaunchCommands } from "../parts/Command";
import { ChartOrTable, Switch } from "../parts/controls";
import { Export } from "../parts/Export";
import { ChartNotes, Notes } from "../parts/notes";
import { pricesCaption, titleOf, usesPrices } from "../parts/scope";
import { Labels, RunLink } from "../parts/states";
import { type Column, csvOf, Table } from "../parts/Table";
import { byInteractivity } from "../workload";
import { amount, byBill, columnsOf, evalText, notesOf } from "./ranking";

/** So many entries are drawn at first. */
const few = 10;

function limits(ranking: Ranking): string {
  const { interactivity, max_ttft, max_latency, percentile } = ranking.question;
  const all = [workload(ranking), interactivity && `at ${interactivity} tok/s/user`, max_ttft && `first token within ${max_ttft} s`, max_latency && `reply within ${max_latency} s`].filter(Boolean).join(", ");
  return percentile === "median" ? all : `${all} (${percentile})`;
}

/** A ranking: the winner in words, then all the others, then how to launch one. */
export function Answer({ ranking, address }: { ranking: Ranking; address: Address }) {
  const { text, navigate } = address;
  const { ranked, y_axis, ranked_by, question } = ranking;
  const [winner] = ranked;
  const chosen = ranked.find((e) => e.id === text("c_curve")) ?? winner;
  const table = text("c_view") === "table";
  const colourOf = hardwareColours([...ranked, ...ranking.left_out]);
  const bars = (address.on("c_all") ? ranked : ranked.slice(0, few)).map((e) => ({
    id: e.id,
    name: e.name,
    note: [e.slower_point ? e.basis : `${e.basis} at ${byInteractivity(ranking.workload) ? `${figure(e.interactivity)} tok/s/user` : loadText(e.point)}`, e.capacity && (byBill(ranking) ? count(e.capacity.gpus, "GPU") : needs(e.capacity)), e.fleet && `${integer(e.fleet.gpus)} GPUs in ${question.megawatts ?? 0} MW`].filter(Boolean).join(" · "),
    colour: colourOf(e),
    value: e.rank_value,
    text: byBill(ranking) ? integer(e.rank_value) : figure(e.rank_value),
    interval: e.rank_interval,
  }));
  // A very long whisker runs off the scale, so that the bars can still be read.
  const reach = 1.5 * highest(bars.map((bar) => bar.value));
  const columns = columnsOf(ranking);
  const choose = (c_curve: string) => navigate({ c_curve }, "replace");
  const chooser = (e: Ranked) => (
    <button type="button" class="link" aria-pressed={e === chosen} onClick={() => choose(e.id)}>
      {e.name}
    </button>
  );
  const prices: Column<Ranked> = { name: "Prices", value: () => pricesCaption(ranking.prices) };
  return (
    <div class="with-aside">
      <section class="panel">
        <div class="title">
          <div>
            <h1>
              {ranking.model} <span class="detail">{limits(ranking)}</span>
            </h1>
            <Labels of={[question, ...ranked.map((e) => e.point)]} />
          </div>
          <div class="options">
            {ranked.length > few && !table && <Switch name={`All ${ranked.length}`} parameter="c_all" address={address} />}
            {winner && <ChartOrTable parameter="c_view" address={address} />}
          </div>
        </div>
        {winner ? <Verdict winner={winner} ranking={ranking} /> : <p class="answer">{whyNothing(ranking)}</p>}
        {winner && table && <Table name="Ranking" columns={columns.map((c) => (c.name === "Curve" ? { ...c, show: chooser } : c))} rows={ranked} chosen={chosen} />}
        {winner && !table && <Bars bars={bars} title={byBill(ranking) ? { name: ranked_by.label, unit: ranked_by.unit } : titleOf(y_axis)} ruler={fromZero(bars.map((bar) => Math.min(bar.interval[1], reach)))} chosen={chosen?.id} onChoose={choose} />}
        {ranking.notes.length > 0 && <div class="notice">{ranking.notes.map((note) => <p key={note} class="caption">{note}</p>)}</div>}
        {!table && <ChartNotes of={ranked.map((e) => ({ name: e.name, notes: notesOf(e) }))} />}
        <div class="footnotes">
          <p class="caption asked">{ranking.asked}</p>
          <p class="caption">
            {count(ranked.length, "curve")} ranked{!table && bars.length < ranked.length && `, the first ${bars.length} drawn`}, and {ranking.left_out.length} left out.
          </p>
          <p class="caption">
            Noise, drawn as whiskers, is that of repeats, of the points and of the gaps between them. Throughput is over all GPUs. {(usesPrices(y_axis) || ranked.some((e) => e.cost ?? e.energy)) && pricesCaption(ranking.prices)}
          </p>
          {winner && <Export title={`${ranking.model}, ${limits(ranking)}`} chart={!table} csv={() => csvOf([...columns, prices], ranked)} />}
        </div>
      </section>
      <div class="stack">
        {chosen && <Offer entry={chosen} ranking={ranking} />}
        <LeftOut ranking={ranking} />
      </div>
    </div>
  );
}

function whyNothing({ left_out, apis }: Ranking): string {
  if (!left_out.length && apis.length) return "No curve on GPUs fits these filters.";
  if (!left_out.length) return "No curve fits these filters.";
  const unpriced = left_out.every((e) => ["no_price", "no_power"].includes(e.reason.code));
  return unpriced ? "The price table lacks these accelerators. Give your own figures under Prices, or rank by throughput." : "No curve can be ranked within these limits. The list of those left out says why.";
}

function needs({ gpus, usd_per_month }: { gpus: number; usd_per_month?: number }): string {
  return count(gpus, "GPU") + (usd_per_month ? `, $${integer(usd_per_month)} a month` : "");
}

function Verdict({ winner, ranking }: { winner: Ranked; ranking: Ranking }) {
  const { y_axis, notes, verdict, settle } = ranking;
  const { capacity } = winner;
  const billed = byBill(ranking) && capacity;
  return (
    <p class="answer">
      <strong>{winner.name}</strong> {y_axis.kind === "cost" ? "is cheapest" : "ranks first"}, at <strong>{billed ? needs(billed) : amount(winner.value, y_axis)}</strong>
      {billed && ", with no headroom"}.{capacity && !billed && ` The demand takes ${needs(capacity)}, with no headroom.`}
      {winner.point_capacity && winner.point_capacity.gpus !== winner.capacity?.gpus && ` That is interpolated: at the faster measured point it takes ${needs(winner.point_capacity)}.`}
      {` ${verdict}`}
      {settle && ` ${settle}`}
      {notes.length > 0 && <span class="caution"> Mind the {notes.length === 1 ? "note" : `${notes.length} notes`} below.</span>}
    </p>
  );
}

function Offer({ entry, ranking }: { entry: Ranked; ranking: Ranking }) {
  const { point, slower_point, capacity, point_capacity, fleet, gap } = entry;
  const { y_axis, question } = ranking;
  const told = (p: Measurement) => `${p.parallelism} on ${count(p.num_gpus, "GPU")}, ${loadText(p)}: ${figure(p.value)} ${y_axis.unit} at ${p.interactivity ? `${figure(p.interactivity)} tok/s/user` : `${figure(p.e2el)} s a request`}`;
  const facts = Object.entries({
    Cost: entry.cost && `${figure(entry.cost)} $/M tok`,
    "Cost of requests": entry.cost_per_1k_requests && `$${figure(entry.cost_per_1k_requests)} a thousand`,
    "Within limits": point.goodput_attainment && `${percent(point.goodput_attainment)} of requests`,
    "Missed at": entry.missed_request_rate && `${figure(entry.missed_request_rate)} req/s`,
    Throughput: entry.throughput && `${figure(entry.throughput)} tok/s/GPU`,
    Energy: entry.energy && `${figure(entry.energy)} J/tok, provisioned`,
    Demand: capacity && `${count(capacity.replicas, "replica")}: ${needs(capacity)}`,
    [`In ${question.megawatts ?? 0} MW`]: fleet && `${count(fleet.replicas, "replica")}: ${needs(fleet)}; ${integer(fleet.tokens_per_second)} tok/s${fleet.users ? ` for ${count(fleet.users, "user")}` : ""}`,
    [`Within $${question.max_cost ?? 0}`]: question.max_cost && (entry.fastest_within_cost ? `up to ${figure(entry.fastest_within_cost)} tok/s/user` : "no speed"),
    Eval: evalText(entry) || "none",
    [slower_point ? "Faster point" : "Point"]: told(point),
    "Demand there": point_capacity && `${count(point_capacity.replicas, "replica")}: ${needs(point_capacity)}`,
    "Slower point": slower_point && told(slower_point),
    "Not measured": gap && !slower_point && `between ${figure(gap.from)} and ${figure(gap.to)} tok/s/user`,
    Image: point.image,
  });
  return (
    <section class="panel" aria-live="polite">
      <h2>
        {entry.rank}. {entry.name}
      </h2>
      <div class="details">
        <dl>
          {facts
            .filter(([, value]) => value)
            .map(([name, value]) => (
              <Fragment key={name}>
                <dt>{name}</dt>
                <dd>{value}</dd>
              </Fragment>
            ))}
          <dt>Run</dt>
          <dd>
            <RunLink id={point.run_id} point={point.id} /> · {dateText(point)}
          </dd>
        </dl>
        {slower_point && <p class="quiet">The figures are interpolated between these two points. The faster one meets the limits as it was measured.</p>}
        <Notes notes={notesOf(entry)} />
        <LaunchCommands commands={point.commands} />
      </div>
    </section>
  );
}

function LeftOut({ ranking: { left_out, ranked } }: { ranking: Ranking }) {
  if (!left_out.length) return null;
  return (
    <details class="panel fold" open={!ranked.length}>
      <summary>{count(left_out.length, "curve")} left out</summary>
      <ul class="entries">
        {left_out.map((e) => (
          <li key={e.id}>
            {e.name} <small>{e.reason.message}</small>
          </li>
        ))}
      </ul>
    </details>
  );
}
