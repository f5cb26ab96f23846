import { Fragment } from "preact";
import type { Address } from "../address";
import type { Step, Trend } from "../api";
import { Axes, Stamp } from "../chart/Axes";
import { frameOf, fromZero, logarithmic, times } from "../chart/frame";
import { Key } from "../chart/Legend";
import { plainLook } from "../chart/look";
import { Marker } from "../chart/Marker";
import { keyboardHelp, Marks, type Place, usePointing } from "../chart/marks";
import { useSize } from "../chart/size";
import { Tooltip } from "../chart/Tooltip";
import { count, dateText, differenceText, distinct, moment, span } from "../format";
import { Notes } from "../parts/notes";
import { titleOf } from "../parts/scope";
import { Changes, RunLink } from "../parts/states";
import { type Entry, isDrawn, moved, notesOf, valueText, verdictText } from "./trend";

type Mark = Entry & Place;

const fell = <path class="arrow c-bad" d="M0-26v14m-5-5l5 5l5-5" />;
const rose = <path class="arrow c-good" d="M0-12v-14m-5 5l5-5l5 5" />;
const logged = <circle class="thin" r="9" />;

interface Props {
  trend: Trend;
  entries: Entry[];
  log: boolean;
  highlight: string | undefined;
  address: Address;
}

export function Lines({ trend, entries, log, highlight, address: { text, navigate } }: Props) {
  const [box, size] = useSize();
  const time = (e: Entry) => Date.parse(e.step.time);
  const frame = frameOf(size, times(entries.filter(isDrawn).map(time)), (log ? logarithmic : fromZero)(entries.flatMap((e) => e.step.value ?? [])));
  const all = entries.map((e) => ({ ...e, x: frame.x.at(time(e)), y: e.step.value === undefined ? frame.plot.bottom : frame.y.at(e.step.value) }));
  const marks = all.filter(isDrawn);
  const { pointing, ofBox, ofSVG } = usePointing(marks, text("h_point"), (h_point) => navigate({ h_point }, "replace"));
  const { active } = pointing;
  const lines = distinct(entries.map((e) => e.line));
  const forward = lines.find((line) => line.id === highlight) ?? active?.line;
  const spoken = ({ line, step }: Mark) => `${line.name}, ${dateText(step)}: ${valueText(step, trend.y_axis)}; ${verdictText(step, trend.workload)}`;
  return (
    <div class="plot" ref={box} {...ofBox}>
      <svg width={frame.width} height={frame.height} role="group" aria-label={`${trend.y_axis.label}, by date. ${keyboardHelp}`} {...ofSVG}>
        <Axes frame={frame} across={{ name: "Date", unit: "UTC" }} up={titleOf(trend.y_axis)} />
        <Stamp frame={frame} of={lines} />
        {lines.map((line) => (
          <g key={line.id} class={`curve ${line.colour} ${forward && forward !== line ? "dimmed" : ""}`} role="group" aria-label={line.name}>
            <path class="line" d={pathOf(all.filter((m) => m.line === line))} stroke-dasharray={line.dash} />
            <path class="thin faint" d={bridges(all.filter((m) => m.line === line))} />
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

/** A line that holds each value until the next run, and breaks where a run has none. */
function pathOf(marks: Mark[]): string {
  return marks.map(({ step, x, y }, i) => (step.value === undefined ? "" : marks[i - 1]?.step.value === undefined ? `M${x} ${y}` : `H${x}V${y}`)).join("");
}

/** Joins the values on either side of each break, so that a line can be followed. */
function bridges(marks: Mark[]): string {
  const valued = marks.filter((m) => m.step.value !== undefined);
  return valued
    .map((to, i) => {
      const from = valued[i - 1];
      return from && marks.indexOf(to) > marks.indexOf(from) + 1 ? `M${from.x} ${from.y}L${to.x} ${to.y}` : "";
    })
    .join("");
}

function StepDetails({ step, trend }: { step: Step; trend: Trend }) {
  return (
    <div class="details">
      <p>
        <strong>{valueText(step, trend.y_axis)}</strong> {step.interval && <small>with noise, {span(step.interval)}</small>}
      </p>
      <p class={step.verdict === "regression" ? "fault" : undefined}>Against earlier runs: {verdictText(step, trend.workload)}.</p>
      <dl>
        <dt>Run</dt>
        <dd>
          <RunLink id={step.run_id} /> · {dateText(step, moment(step.time))} · {step.standing}
        </dd>
        {step.differences.map((difference, i) => (
          <Fragment key={i}>
            <dt>Differs</dt>
            <dd>{differenceText(difference)}</dd>
          </Fragment>
        ))}
      </dl>
      <Notes notes={notesOf(step)} />
      {step.lost.length > 0 && <p>It did not measure {count(step.lost.length, "earlier point")}.</p>}
      {step.changelog.length > 0 && <Changes changes={step.changelog} />}
    </div>
  );
}

export function Symbols() {
  return (
    <ul class="symbols" aria-label="Symbols">
      <Key text="Regression">
        <g transform="translate(0 19)">{fell}</g>
      </Key>
      <Key text="Improvement">
        <g transform="translate(0 19)">{rose}</g>
      </Key>
      <Key text="Changelog entry">
        <Marker look={plainLook} kind="frontier" />
        {logged}
      </Key>
      <Key text="On the axis: no close points, so no value">
        <path class="marker suspect" d={plainLook.shape} />
      </Key>
      <Key text="Over runs with no value">
        <path class="thin faint" d="M-16 0h32" />
      </Key>
    </ul>
  );
}
