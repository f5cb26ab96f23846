import type { Address } from "../address";
import type { Chart, Choices } from "../api";
import { ChartOrTable, options, Picker, Switch } from "../parts/controls";
import { AsOfPicker, MetricPicker, MoreChoices, ofCurves, PercentilePicker, SubjectPickers } from "../parts/scope";
import type { Answer } from "../route";

const modes = [
  { value: "interactivity", text: "Interactivity" },
  { value: "e2e", text: "End-to-end latency" },
  { value: "ttft", text: "Time to first token" },
];
const agenticMode = { value: "e2e-normalized-interactivity", text: "E2E interactivity" };

/** The choices of which curves to get. */
export function Pickers({ chart, choices, address }: { chart: Chart; choices: Answer<Choices>; address: Address }) {
  const { text, navigate } = address;
  const agentic = chart.sequence === "agentic-traces";
  const { mode, percentile } = chart.x_axis;
  return (
    <div class="pickers">
      <SubjectPickers subject={chart} address={address} />
      <MetricPicker metric={chart.y_axis} choices={choices} address={address} />
      <Picker name="Against" value={text("i_xmode") || mode} options={agentic ? [...modes, agenticMode] : modes} onPick={(i_xmode) => navigate({ i_xmode })} />
      <PercentilePicker sequence={chart.sequence} answered={percentile} address={address} />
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

/** The choices of how to draw them. The scale is at first logarithmic if log is set. */
export function Options({ log, address }: { log: boolean; address: Address }) {
  const chart = address.text("i_view") !== "table";
  return (
    <div class="options">
      <Switch name="Frontiers only" parameter="i_optimal" address={address} />
      {chart && <Switch name="Log scale" parameter="i_log" address={address} usual={log} />}
      {chart && <Switch name="Concurrency labels" parameter="i_label" address={address} />}
      <ChartOrTable parameter="i_view" address={address} />
    </div>
  );
}
