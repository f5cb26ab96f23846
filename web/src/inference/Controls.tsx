import { useId } from "preact/hooks";
import type { Navigate } from "../address";
import type { Chart } from "../api";
import { workload } from "../format";
import { precisionsOf, shownPrecisions, toggled, type View } from "./view";

interface Props {
  view: View;
  navigate: Navigate;
}

// What belongs to one set of curves is dropped when another is chosen.
const ofCurves = { i_active: null, i_prec: null, i_point: null };

/** The choices of which curves to get. */
export function Pickers({ chart, view, navigate }: Props & { chart: Chart }) {
  const precisions = precisionsOf(chart.curves);
  const shown = shownPrecisions(view, chart.curves);
  const asOf = view.run ? `run ${view.run}` : view.date;
  return (
    <div class="pickers">
      <Picker name="Model" value={chart.model} options={chart.models} onPick={(g_model) => navigate({ ...ofCurves, g_model, i_seq: null })} />
      <Picker name="Workload" value={chart.sequence} options={chart.sequences} text={workload} onPick={(i_seq) => navigate({ ...ofCurves, i_seq })} />
      <Picker
        name="As of"
        value={asOf}
        options={["", ...chart.dates]}
        text={(date) => date || "Latest"}
        onPick={(date) => navigate({ g_rundate: date || null, g_runid: null, i_point: null })}
      />
      {precisions.length > 1 && (
        <div class="picker">
          <span id="precision">Precision</span>
          <div class="segments" role="group" aria-labelledby="precision">
            {precisions.map((p) => (
              <button
                key={p}
                type="button"
                aria-pressed={shown.includes(p)}
                onClick={() => {
                  const next = toggled(shown, p);
                  navigate({ i_prec: (next.length ? next : toggled(precisions, p)).join(",") });
                }}
              >
                {p.toUpperCase() || "Unknown"}
              </button>
            ))}
          </div>
        </div>
      )}
    </div>
  );
}

interface PickerProps {
  name: string;
  value: string;
  options: string[];
  text?: (option: string) => string;
  onPick: (option: string) => void;
}

function Picker({ name, value, options, text = (option) => option, onPick }: PickerProps) {
  const id = useId();
  return (
    <div class="picker">
      <label for={id}>{name}</label>
      <select id={id} value={value} onChange={(event) => onPick(event.currentTarget.value)}>
        {(options.includes(value) ? options : [value, ...options]).map((option) => (
          <option key={option} value={option}>
            {text(option)}
          </option>
        ))}
      </select>
    </div>
  );
}

/** The choices of how to draw them. */
export function Options({ view, navigate }: Props) {
  const option = (name: string, parameter: string, on: boolean) => (
    <label>
      <input type="checkbox" checked={on} onChange={() => navigate({ [parameter]: on ? null : "1" })} />
      {name}
    </label>
  );
  return (
    <div class="options">
      {option("Frontiers only", "i_optimal", view.frontierOnly)}
      {!view.table && option("Log scale", "i_log", view.log)}
      {!view.table && option("Concurrency labels", "i_label", view.labels)}
      <div class="segments" role="group" aria-label="View">
        <button type="button" aria-pressed={!view.table} onClick={() => navigate({ i_view: null })}>
          Chart
        </button>
        <button type="button" aria-pressed={view.table} onClick={() => navigate({ i_view: "table" })}>
          Table
        </button>
      </div>
    </div>
  );
}
