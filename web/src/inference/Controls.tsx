import type { Address } from "../address";
import type { Chart, Choices } from "../api";
import { ChartOrTable, options, Picker, Switch } from "../parts/controls";
import { AsOfPicker, MetricPicker, MoreChoices, ofCurves, PercentilePicker, SubjectPickers } from "../parts/scope";
import type { Answer } from "../route";
import { byRate, generates } from "../workload";
import { hasZero, usuallyLog } from "./entries";

const modes = [
  { value: "interactivity", text: "Interactivity" },
  { value: "e2e", text: "End-to-end latency" },
  { value: "ttft", text: "Time to first token" },
];
const agenticMode = { value: "e2e-normalized-interactivity", text: "E2E interactivity" };

const rateModes = [
  { value: "rate", text: "Request rate" },
  { value: "rate-per-gpu", text: "Request rate per GPU" },
];

function modesOf({ workload, sequence }: Chart) {
  if (byRate(workload)) return rateModes;
  if (!generates(workload)) return modes.filter((mode) => mode.value === "e2e");
  return sequence === "agentic-traces" ? [...modes, agenticMode] : modes;
}

/** The choices of which curves to get. */
export function Pickers({ chart, choices, address }: { chart: Chart; choices: Answer<Choices>; address: Address }) {
  const { text, navigate } = address;
  const { mode, percentile } = chart.x_axis;
  return (
    <div class="pickers">
      <SubjectPickers subject={chart} address={address} />
      <MetricPicker metric={chart.y_axis} choices={choices} address={address} />
      <Picker name="Against" value={text("i_xmode")} answered={mode} options={modesOf(chart)} onPick={(i_xmode) => navigate({ i_xmode })} />
      {(!byRate(chart.workload) || chart.y_axis.kind === "latency") && <PercentilePicker sequence={chart.sequence} answered={percentile} address={address} />}
      <AsOfPicker dates={chart.dates} address={address} />
      <MoreChoices choices={choices} prices={chart.prices} tier={chart.y_axis.tier} address={address}>
        <Picker
          name="Compare with"
          value={text("i_dates")}
          options={options(["", ...chart.dates], (date) => date || "Nothing")}
          onPick={(date) => navigate({ ...ofCurves, i_dates: date || null, i_dstart: null, i_dend: null })}
        />
      </MoreChoices>
    </div>
  );
}

/** The choices of how to draw them. */
export function Options({ chart, address }: { chart: Chart; address: Address }) {
  const drawn = address.text("i_view") !== "table";
  const rates = byRate(chart.workload);
  return (
    <div class="options">
      <Switch name={rates ? "Within limits only" : "Frontiers only"} parameter="i_optimal" address={address} />
      {drawn && !hasZero(chart) && <Switch name="Log scale" parameter="i_log" address={address} usual={usuallyLog(chart)} />}
      {drawn && <Switch name={rates ? "Rate labels" : "Concurrency labels"} parameter="i_label" address={address} />}
      <ChartOrTable parameter="i_view" address={address} />
    </div>
  );
}
