import { type Address, overlayNames, overlayRuns, useDefaults, without } from "../address";
import type { Score, Scores } from "../api";
import { Bars } from "../chart/Bars";
import { between, highest, lowest } from "../chart/frame";
import { hardwareColours } from "../chart/look";
import { count, dateText, percent } from "../format";
import { Command } from "../parts/Command";
import { ChartOrTable, options, Picker, Switch } from "../parts/controls";
import { Export } from "../parts/Export";
import { Filter } from "../parts/Filter";
import { Loaded, LoadedPart } from "../parts/Loaded";
import { Empty, Labels, OverlayNotice, Reset, RunLink, SimulatedNotice, useTitle } from "../parts/states";
import { type Column, csvOf, Table } from "../parts/Table";
import { useRoute } from "../route";
import { gateText } from "./gate";
import { Samples } from "./Samples";

const ofScores = without(["e_id", "e_filter", "e_page"]);
const ofModel = { ...ofScores, ...without(["e_active", "i_seq"]) };

const dateOf = ({ text }: Address) => text("e_rundate") || text("g_rundate");

function useScores(address: Address, model: string, task: string) {
  return useRoute("scores", { model, task, date: dateOf(address), hardware: address.text("i_hw"), precision: address.text("i_prec"), unofficialRun: overlayRuns(address).join(",") });
}

export function Evaluation({ address }: { address: Address }) {
  const answer = useScores(address, address.text("g_model"), address.text("e_bench"));
  const found = answer.data?.scores.length && !answer.stale ? answer.data : undefined;
  useTitle(found ? `${found.model}, ${found.task}` : "Evaluation");
  useDefaults(address, found && { g_model: found.model, e_bench: found.task });
  return (
    <Loaded answer={answer} address={address} form={(data) => data.models.length > 0 && <Pickers data={data} address={address} />}>
      {(data, answered) =>
        data.models.length ? (
          <>
            <Results data={data} address={answered} />
            {data.linked
              .filter(({ model, task }) => model !== data.model || task !== data.task)
              .map(({ model, task }) => (
                <Linked key={`${model} ${task}`} model={model} task={task} address={answered} />
              ))}
          </>
        ) : (
          <Empty title="No evals yet">
            <p>An eval checks that a fast config still gives right answers. Its score, and each of its samples, will show here.</p>
            <Command title="Run this project's configs, with their evals" text="infersweep run" />
            <Command title="Or read runs from elsewhere" text="infersweep ingest path/to/runs" />
          </Empty>
        )
      }
    </Loaded>
  );
}

function Pickers({ data, address }: { data: Scores; address: Address }) {
  const { text, navigate } = address;
  return (
    <div class="pickers">
      <Picker name="Model" value={data.models.find((m) => m === text("g_model")) ?? data.model} options={options(data.models)} onPick={(g_model) => navigate({ ...ofModel, g_model, e_bench: null })} />
      {data.task && <Picker name="Task" value={text("e_bench") || data.task} options={options(data.tasks)} onPick={(e_bench) => navigate({ ...ofScores, e_bench })} />}
      <Picker name="As of" value={dateOf(address)} options={options(["", ...data.dates], (day) => day || "Latest")} onPick={(day) => navigate({ ...ofScores, e_rundate: null, g_rundate: day || null })} />
      <Filter name="Accelerator" parameter="i_hw" options={data.filters.hardware} address={address} />
      <Filter name="Precision" parameter="i_prec" options={data.filters.precision} address={address} />
    </div>
  );
}

/** A further model or task of a run that the link names. */
function Linked({ model, task, address }: { model: string; task: string; address: Address }) {
  return (
    <LoadedPart answer={useScores(address, model, task)} what={`The scores of ${model}`}>
      {(data) => data.scores.length > 0 && <Results data={data} address={address} further />}
    </LoadedPart>
  );
}

function askedText(address: Address): string {
  const lists = { accelerators: "i_hw", precisions: "i_prec", series: "e_active" };
  const filters = Object.entries(lists).flatMap(([name, parameter]) => (address.text(parameter) ? ` Only the ${name} ${address.text(parameter).replaceAll(",", ", ")}.` : []));
  return (dateOf(address) ? `As of ${dateOf(address)}.` : "The latest scores.") + filters.join("");
}

export function scoreText({ score, stderr }: Score): string {
  return percent(score) + (stderr === undefined ? "" : ` ± ${(stderr * 100).toFixed(1)}`);
}

/** What is amiss with a score, if anything. */
const doubtOf = (s: Score) => [s.verdict !== "valid" && s.verdict, gateText(s)].filter(Boolean).join(", ");

const nameOf = (s: Score) => (s.overlay ? `${s.name} · ${s.standing} run ${s.run_id}` : s.name);

function Results({ data: { model, task, scores }, address, further }: { data: Scores; address: Address; further?: boolean }) {
  const Heading = further ? "h2" : "h1";
  const active = address.list("e_active");
  const matching = scores.filter((s) => s.overlay || !active || active.includes(s.series));
  const table = address.text("e_view") === "table";
  const many = matching.length > 12;
  const brief = many && !table && !address.on("e_all");
  // What needs a look comes first: the run that was asked for, and then the lowest.
  const overlays = matching.filter((s) => s.overlay).reverse();
  const others = matching.filter((s) => !s.overlay).reverse();
  const alike = others.filter((s) => overlays.some((o) => o.name === s.name));
  const lowestOfEach = others.filter((s) => s === others.find((other) => other.name === s.name));
  const shown = [...overlays, ...(!brief ? others : alike.length ? alike : lowestOfEach)];
  const chosen = scores.find((s) => s.id === address.text("e_id"));
  const choose = (id: string) => address.navigate({ ...ofScores, e_id: id === chosen?.id ? null : id });
  if (!shown.length) {
    return (
      <Empty title="No scores for this choice">
        <p>The store has no eval of {model} that fits the choices above.</p>
        <Reset address={address} />
      </Empty>
    );
  }
  const columns: Column<Score>[] = [
    { name: "Curve", value: nameOf },
    { name: "Topology", value: (s) => s.parallelism },
    { name: "Conc.", number: true, value: (s) => s.conc },
    { name: "Score", number: true, value: (s) => s.score, show: (s) => percent(s.score, 2) },
    { name: "Standard error", number: true, value: (s) => s.stderr, show: (s) => percent(s.stderr, 2) },
    { name: "Floor", number: true, value: (s) => s.floor, show: (s) => percent(s.floor, 2) },
    { name: "Repeats", number: true, value: (s) => s.repeats },
    { name: "Verdict", value: (s) => doubtOf(s) || "valid" },
    ...(shown.some((s) => s.finding) ? [{ name: "Finding", value: (s: Score) => s.finding }] : []),
    { name: "Date", value: (s) => dateText(s) },
    { name: "Standing", value: (s) => s.standing },
    { name: "Run", value: (s) => s.run_id, show: (s) => <RunLink id={s.run_id} /> },
  ];
  const opener: Column<Score> = {
    name: "Answers",
    value: () => "",
    show: (s) => (
      <button type="button" class="link" aria-expanded={s === chosen} onClick={() => choose(s.id)}>
        Samples
      </button>
    ),
  };
  return (
    <div class={chosen ? "beside" : undefined}>
      <section class="panel">
        <div class="title">
          <div>
            <Heading>
              {model} <span class="detail">{task}</span>
            </Heading>
            <Labels of={shown} />
          </div>
          <div class="options">
            {many && !table && <Switch name={`All ${matching.length} scores`} parameter="e_all" address={address} />}
            <ChartOrTable parameter="e_view" address={address} />
          </div>
        </div>
        {shown.some((s) => s.simulated) && <SimulatedNotice />}
        <OverlayNotice runs={overlayRuns(address)} drawn={scores.some((s) => s.overlay)} mark={table ? "in rows of their own" : "with crosses"} onClear={() => address.navigate(without(overlayNames(address)))} />
        {table ? <Table name={further ? `Scores of ${model}, ${task}` : "Scores"} columns={[...columns, opener]} rows={shown} chosen={chosen} /> : <Dots measure={task === "fidelity" ? "Same first choice" : "Right answers"} shown={shown} all={scores} chosen={chosen} onChoose={choose} />}
        <div class="footnotes">
          <p class="caption asked">{askedText(address)}</p>
          <p class="caption">
            {brief ? `${alike.length ? "The scores of the curves that are compared" : "The lowest score of each curve"}, among ${count(matching.length, "score")}.` : "The newest score of each config and concurrency."} Repeats of one day are averaged. Scores within
            two or three standard errors of each other may differ by chance.
          </p>
          {shown.some((s) => s.model_written) && <p class="caption">The prompts of this task are model-written.</p>}
          {task === "fidelity" && <p class="caption">The score is the share of positions with the reference's first choice. The verdict, same or not, goes by the log-probabilities.</p>}
          {!table && <p>Choose a score to read its questions and answers.</p>}
          <Export title={`${model}, ${task}`} chart={!table} csv={() => csvOf(columns, shown)} />
        </div>
      </section>
      {chosen && <Samples key={chosen.id} score={chosen} address={address} onClose={() => address.navigate(ofScores)} />}
    </div>
  );
}

function Dots({ measure, shown, all, chosen, onChoose }: { measure: string; shown: Score[]; all: Score[]; chosen: Score | undefined; onChoose: (id: string) => void }) {
  const colourOf = hardwareColours(all);
  // A score far below most others would leave no room to tell those apart.
  const bottom = (shown.map((s) => s.score).sort((a, b) => a - b)[Math.floor(shown.length / 2)] ?? 0) - 0.15;
  const bars = shown.map((s) => ({
    id: s.id,
    name: nameOf(s),
    note: `${s.parallelism}, concurrency ${s.conc} · ${dateText(s)}`,
    colour: colourOf(s),
    value: s.score,
    text: scoreText(s),
    interval: s.interval,
    overlay: s.overlay,
    below: s.score < bottom,
    doubt: [doubtOf(s), s.score < bottom && "below the scale"].filter(Boolean).join(", "),
  }));
  const floors = [...new Set(shown.flatMap((s) => s.floor ?? []))];
  const floor = floors.length ? lowest(floors) : undefined;
  const line = floor === undefined ? "" : `; the line is the ${floors.length > 1 ? "lowest " : ""}floor, ${percent(floor)}`;
  const ends = [...bars.flatMap((bar) => (bar.below ? [] : (bar.interval ?? bar.value))), ...floors];
  const ruler = between(Math.max(0, lowest(ends) - 0.01), Math.min(1, highest(ends) + 0.01), (t) => `${Number((t * 100).toFixed(1))}%`);
  return <Bars dots bars={bars} title={{ name: measure, unit: `± one standard error${line}` }} ruler={ruler} rule={floor} chosen={chosen?.id} onChoose={onChoose} />;
}
