import { Fragment } from "preact";
import type { Address } from "../address";
import { Axes, Stamp } from "../chart/Axes";
import { days, frameOf, fromZero, logarithmic } from "../chart/frame";
import { Key } from "../chart/Legend";
import { plainLook } from "../chart/look";
import { Marker } from "../chart/Marker";
import { keyboardHelp, Marks, type Place, usePointing } from "../chart/marks";
import { useSize } from "../chart/size";
import { Tooltip } from "../chart/Tooltip";
import { count, differenceText, distinct, percent } from "../format";
import { titleOf } from "../parts/scope";
import { Changes, RunLink } from "../parts/states";
import { type Entry, moved, type Step, type Trend, valueText, verdictText } from "./trend";

type Mark = Entry & Place;

const fell = <path class="fill c-bad" d="M-6 12h12l-6 9Z" />;
const rose = <path class="fill c-good" d="M-6-12h12l-6-9Z" />;
const logged = <circle class="thin" r="9" />;

export function Lines({ trend, entries, highlight, address: { text, navigate } }: { trend: Trend; entries: Entry[]; highlight: string | undefined; address: Address }) {
  const [box, size] = useSize();
  const time = (e: Entry) => Date.parse(e.step.date);
  const frame = frameOf(size, days(entries.map(time)), (text("i_log") === "1" ? logarithmic : fromZero)(entries.flatMap((e) => e.step.value ?? [])));
  // A step with no value is drawn only if something happened there, and then at the foot of the chart.
  const all = entries.map((e) => ({ ...e, x: frame.x.at(time(e)), y: e.step.value === undefined ? frame.plot.bottom - 22 : frame.y.at(e.step.value) }));
  const marks = all.filter(({ step }) => step.value !== undefined || moved(step));
  const { pointing, ofBox, ofSVG } = usePointing(marks, text("h_point"), (h_point) => navigate({ h_point }, "replace"));
  const { active } = pointing;
  const lines = distinct(entries.map((e) => e.line));
  const forward = lines.find((line) => line.id === highlight) ?? active?.line;
  const spoken = ({ line, step }: Mark) => `${line.name}, ${step.date}: ${valueText(step, trend.y_axis)}; ${verdictText(step)}`;
  return (
    <div class="plot" ref={box} {...ofBox}>
      <svg width={frame.width} height={frame.height} role="group" aria-label={`${trend.y_axis.label}, by date. ${keyboardHelp}`} {...ofSVG}>
        <Axes frame={frame} across={{ name: "Date", unit: "UTC" }} up={titleOf(trend.y_axis)} />
        <Stamp frame={frame} of={lines} />
        {lines.map((line) => (
          <g key={line.id} class={`curve ${line.colour} ${forward && forward !== line ? "dimmed" : ""}`} role="group" aria-label={line.name}>
            <path class="line" d={pathOf(all.filter((m) => m.line === line))} stroke-dasharray={line.dash} />
            <Marks marks={marks.filter((m) => m.line === line)} pointing={pointing} spoken={spoken}>
              {({ step }) => (
                <>
                  {step.value === undefined ? <path class="marker suspect" d={line.shape} /> : <Marker look={line} kind="frontier" />}
                  {step.changelog.length > 0 && logged}
                  {moved(step) && (step.verdict === "regression" ? fell : rose)}
                </>
              )}
            </Marks>
          </g>
        ))}
      </svg>
      {active && (
        <Tooltip key={active.id} mark={active} curve={active.line} pinned={pointing.held} onClose={pointing.close}>
          <StepDetails step={active.step} trend={trend} />
        </Tooltip>
      )}
    </div>
  );
}

/** A line through the steps, which breaks where one has no value. */
function pathOf(marks: Mark[]): string {
  return marks.map(({ step, x, y }, i) => (step.value === undefined ? "" : `${marks[i - 1]?.step.value === undefined ? "M" : "L"}${x} ${y}`)).join("");
}

function StepDetails({ step, trend }: { step: Step; trend: Trend }) {
  return (
    <div class="details">
      <p>
        <strong>{valueText(step, trend.y_axis)}</strong> {step.noise && <small>± {percent(step.noise)}</small>}
      </p>
      <p class={step.verdict === "regression" ? "fault" : undefined}>Against earlier runs: {verdictText(step)}.</p>
      <dl>
        <dt>Run</dt>
        <dd>
          <RunLink id={step.run_id} /> · {step.date}
        </dd>
        {step.differences?.map((difference, i) => (
          <Fragment key={i}>
            <dt>Differs</dt>
            <dd>{differenceText(difference)}</dd>
          </Fragment>
        ))}
      </dl>
      {!!step.lost?.length && <p>It did not measure {count(step.lost.length, "earlier point")}.</p>}
      {step.changelog.length > 0 && <Changes changes={step.changelog} />}
    </div>
  );
}

export function Symbols() {
  return (
    <ul class="symbols" aria-label="Symbols">
      <Key text="Regression">
        <g transform="translate(0 -16)">{fell}</g>
      </Key>
      <Key text="Improvement">
        <g transform="translate(0 16)">{rose}</g>
      </Key>
      <Key text="Changelog entry">
        <Marker look={plainLook} kind="frontier" />
        {logged}
      </Key>
      <Key text="Out of range, so no value">
        <path class="marker suspect" d={plainLook.shape} />
      </Key>
    </ul>
  );
}
