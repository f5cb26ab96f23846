// The choices that the inference, history and calculator pages share: which
// curves, which metric, and at what prices.
import type { ComponentChildren } from "preact";
import { type Address, type Changes, filterParameters, useDefaults, without } from "../address";
import type { Axis, Choices, Metric, ParamsOf, Prices, Subject } from "../api";
import type { Title } from "../chart/Axes";
import { workload } from "../format";
import { type Answer, useRoute } from "../route";
import { Command } from "./Command";
import { Amount, LabelledSegments, options, Picker } from "./controls";
import { Filter } from "./Filter";
import { Failure } from "./Loaded";
import { Empty } from "./states";

/** The subject, filters and prices, as the routes name them. */
export function scopeOf({ text }: Address): ParamsOf<"curves"> {
  return {
    model: text("g_model"),
    sequence: text("i_seq"),
    vendor: text("i_vendor"),
    hardware: text("i_hw"),
    framework: text("i_fw"),
    precision: text("i_prec"),
    serving: text("i_disagg"),
    speculation: text("i_spec"),
    prices: text("g_prices"),
    price: text("g_price"),
    power: text("g_power"),
  };
}

/** Gets the choices of an answer's subject, and writes that subject into the address. */
export function useChoices(address: Address, { data, stale }: Answer<Subject>): Answer<Choices> {
  useDefaults(address, data && !stale ? { g_model: data.model, i_seq: data.sequence } : undefined);
  return useRoute("choices", { model: address.text("g_model"), sequence: address.text("i_seq") });
}

/** What belongs to one set of curves, and is dropped when another is chosen. */
export const ofCurves = without(["i_active", "i_gpus", "i_point", "h_point", "c_curve"]);

/** What is dropped with the model or the workload. Filters and limits stay, but for the choices that only agentic traces have. */
export function ofSubject({ text }: Address): Changes {
  const agenticOnly = ["i_xmode", "i_pctl"].filter((name) => ["e2e-normalized-interactivity", "p75", "p95"].includes(text(name)));
  return { ...ofCurves, ...without(agenticOnly) };
}

export function SubjectPickers({ subject, address }: { subject: Subject; address: Address }) {
  const { models, workloads } = subject;
  const sequences = workloads.map((w) => w.sequence);
  const titled = workloads.map(({ sequence, title }) => ({ value: sequence, text: workload({ sequence, workload_title: title }) }));
  const short = sequences.length <= 4 && sequences.every((s) => /^(\d+k?\/\d+k?|agentic-traces)$/.test(s));
  // The address may spell these in another way than the options do.
  const model = models.find((m) => m === address.text("g_model")) ?? subject.model;
  const sequence = sequences.find((s) => s === address.text("i_seq")) ?? subject.sequence;
  const onPick = (i_seq: string) => address.navigate({ ...ofSubject(address), i_seq });
  return (
    <>
      <Picker name="Model" value={model} options={options(models)} onPick={(g_model) => address.navigate({ ...ofSubject(address), g_model, i_seq: null })} />
      {short && sequences.includes(sequence) ? (
        <LabelledSegments name="Workload" pressed={[sequence]} options={options(sequences, (s) => (s === "agentic-traces" ? "Agentic" : s))} onPick={onPick} />
      ) : (
        <Picker name="Workload" value={sequence} options={titled} onPick={onPick} />
      )}
    </>
  );
}

export function AsOfPicker({ dates = [], address: { text, navigate } }: { dates: string[] | undefined; address: Address }) {
  const pick = (date: string) => navigate({ g_rundate: date || null, g_runid: null, i_point: null });
  return <Picker name="As of" value={text("g_rundate")} options={options(["", ...dates], (date) => date || "Latest")} onPick={pick} />;
}

const kinds: Partial<Record<string, string>> = {
  throughput: "Throughput",
  cost: "Cost",
  "throughput-per-mw": "Throughput for each megawatt",
  energy: "Provisioned energy",
  requests: "Requests",
  share: "Requests",
  rate: "Requests",
  texts: "Requests",
  latency: "Latency",
};

export function MetricPicker({ metric, choices, address }: { metric: Metric; choices: Answer<Choices>; address: Address }) {
  const all = (choices.data?.metrics ?? [metric]).map((m) => ({ value: m.key, text: m.label.replace(/, tokens \(input plus output\)| \(input plus output\)|, (median|p\d+)$/, ""), group: kinds[m.kind] ?? "Measured power and energy" }));
  return <Picker name="Metric" value={address.text("i_metric").replace(/^y_/, "")} answered={metric.key} options={all} onPick={(key) => address.navigate({ i_metric: `y_${key}` })} />;
}

export function PercentilePicker({ sequence, answered, address }: { sequence: string; answered: string; address: Address }) {
  const all = sequence === "agentic-traces" ? ["median", "p75", "p90", "p95", "p99"] : ["median", "p90", "p99"];
  return <Picker name="Percentile" value={address.text("i_pctl") || answered} options={options(all)} onPick={(i_pctl) => address.navigate({ i_pctl })} />;
}

export function TargetField({ address }: { address: Address }) {
  return <Amount name="Interactivity" unit="tok/s/user" value={targetOf(address)} onSet={(target) => address.navigate({ g_target: target })} />;
}

export function targetOf({ text }: Address): string {
  return text("g_target") || "35";
}

/** Where the usual target is on no frontier, and the address names none, takes the one that the answer suggests. */
export function useTarget(address: Address, { data, stale }: Answer<{ suggested_interactivity?: number }>) {
  useDefaults(address, data?.suggested_interactivity && !stale ? { g_target: String(data.suggested_interactivity) } : undefined);
}

/** Splits "Cost per million tokens, rental" into the name and the rest, for an axis. */
export function titleOf({ label, unit, lower_is_better }: Axis): Title {
  const [name = "", ...rest] = label.split(", ");
  return { name, unit: [unit, ...rest].join(", "), lower_is_better };
}

export function usesPrices(metric: Metric): boolean {
  return ["cost", "throughput-per-mw", "energy"].includes(metric.kind);
}

export function pricesCaption({ name, as_of, own }: Prices): string {
  const figures = [...Object.entries(own?.usd_per_hour ?? {}).map(([chip, usd]) => `${chip} $${usd}/h`), ...Object.entries(own?.kw ?? {}).map(([chip, kw]) => `${chip} ${kw} kW`)];
  return `Prices and power: ${name} of ${as_of}${figures.length ? `, with own ${figures.join(", ")}` : ""}.`;
}

interface MoreProps {
  choices: Answer<Choices>;
  address: Address;
  prices: Prices;
  tier: string | undefined;
  /** What else stands among the filters. */
  children?: ComponentChildren;
}

/** Two buttons for a row of pickers, and the rows of filters and of prices that they open. */
export function MoreChoices({ choices, address, prices, tier = "rental", children }: MoreProps) {
  const filters = filterParameters.filter(address.text).length;
  const open = address.text("open") || (filters ? "filters" : "none");
  const opener = (name: string, text: string) => (
    <button type="button" class="opener" aria-expanded={open === name} onClick={() => address.navigate({ open: open === name ? "none" : name }, "replace")}>
      {text}
    </button>
  );
  const filter = (name: string, parameter: string, of: keyof Choices["filters"]) => <Filter name={name} parameter={parameter} options={choices.data?.filters[of]} address={address} also={{ ...ofCurves, open }} />;
  return (
    <>
      <div class="heading">
        {opener("filters", filters ? `Filters (${filters})` : "Filters")}
        {opener("prices", address.text("g_price") || address.text("g_power") ? "Own prices" : "Prices")}
      </div>
      {choices.fault && !choices.fault.refused && <Failure fault={choices.fault} what="The lists of dates, filters and prices" />}
      {open !== "none" && !choices.data && !choices.fault && <p role="status">Loading…</p>}
      {open === "filters" && (choices.data ?? choices.fault) && (
        <div class="pickers drawer">
          {filter("Vendor", "i_vendor", "vendor")}
          {filter("Accelerator", "i_hw", "hardware")}
          {filter("Engine", "i_fw", "framework")}
          {filter("Precision", "i_prec", "precision")}
          {filter("Serving", "i_disagg", "serving")}
          {filter("Speculation", "i_spec", "speculation")}
          {children}
        </div>
      )}
      {open === "prices" && choices.data && <OwnPrices choices={choices.data} prices={prices} tier={tier} address={address} />}
    </>
  );
}

function OwnPrices({ choices, prices, tier, address }: { choices: Choices; prices: Prices; tier: string; address: Address }) {
  // An item of the parameter is CHIP:FIGURE.
  const field = (chip: string, name: string, unit: string, parameter: string, listed?: number) => {
    const items = address.list(parameter) ?? [];
    const own = items.find((item) => item.toLowerCase().startsWith(`${chip}:`));
    const set = (value: string | null) => address.navigate({ [parameter]: [...items.filter((item) => item !== own), ...(value ? [`${chip}:${value}`] : [])].join(",") || null });
    return <Amount name={name} unit={unit} value={own?.slice(chip.length + 1) ?? ""} placeholder={listed?.toString()} onSet={set} />;
  };
  return (
    <div class="pickers drawer">
      <p class="quiet">
        The table is {prices.name} of {prices.as_of}, at its {tier} price. Type a figure to use your own.
      </p>
      <Picker name="Table" value={address.text("g_prices")} options={options(["", ...choices.price_dates], (date) => date || "Default")} onPick={(date) => address.navigate({ g_prices: date || null })} />
      {choices.filters.hardware.map(({ value: chip, text }) => (
        <div key={chip} class="pair">
          {field(chip, `${text} price`, "$/h", "g_price", prices.accelerators[chip]?.usd_per_hour?.[tier])}
          {field(chip, `${text} power`, "kW", "g_power", prices.accelerators[chip]?.kw)}
        </div>
      ))}
    </div>
  );
}

export function EmptyStore({ children }: { children?: ComponentChildren }) {
  return (
    <Empty title="No results yet">
      {children}
      <p>Measure something, and it will show here.</p>
      <Command title="Try it on the simulated engine, with no GPU" text="infersweep demo" />
      <Command title="Measure this project's configs" text="infersweep run" />
      <Command title="Read runs from elsewhere" text="infersweep ingest path/to/runs" />
    </Empty>
  );
}
