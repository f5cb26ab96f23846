import type { Address } from "../address";
import type { Axis, Chart } from "../api";
import { Axes, Stamp, type Title } from "../chart/Axes";
import { Marker } from "../chart/Marker";
import { keyboardHelp, Marks, usePointing } from "../chart/marks";
import { useSize } from "../chart/size";
import { Tooltip } from "../chart/Tooltip";
import { figure, loadCell, loadText } from "../format";
import { titleOf } from "../parts/scope";
import { byRate } from "../workload";
import { useDrag } from "./drag";
import { type Entry, hasZero, type Joined, labelled, layOut, type Mark, pathsOf, usuallyLog, whiskers } from "./entries";
import { figuresOf } from "./figures";
import { PointDetails } from "./PointDetails";
import { halved, zoomOf, zoomTo } from "./zoom";

interface Props {
  chart: Chart;
  curves: Entry["curve"][];
  entries: Entry[];
  lines: Joined[];
  /** Set if no line is to be dashed. */
  solid: boolean;
  /** The id of a curve to bring forward. */
  highlight: string | undefined;
  address: Address;
  /** An interactivity to draw a line at. */
  target?: number;
}

function axisTitle(axis: Axis, log: boolean): Title {
  const title = titleOf(axis);
  return log ? { ...title, unit: `${title.unit}, log scale` } : title;
}

export function Scatter({ chart, curves, entries, lines, solid, highlight, address, target }: Props) {
  const { text, navigate } = address;
  const { x_axis, y_axis, y_limit } = chart;
  const [box, size] = useSize();
  // Times span decades as the metrics do, so they share the logarithmic scale.
  const log = address.on("i_log", usuallyLog(chart)) && !hasZero(chart);
  const scales = { x: log && (x_axis.lower_is_better || chart.log_x), y: log };
  const zoom = zoomOf(chart, address);
  const { frame, marks } = layOut(entries, lines, scales, zoom, size);
  const { left, right, top, bottom } = frame.plot;
  const drag = useDrag((dragged) => navigate(zoomTo(chart, frame, dragged)));
  const { pointing, ofBox, ofSVG } = usePointing(marks, text("i_point"), (i_point) => navigate({ i_point }, "replace"));
  const { active } = pointing;
  const forward = curves.find((c) => c.id === highlight) ?? active?.curve;
  const spoken = ({ curve, point }: Mark) =>
    `${curve.name}, ${point.parallelism}, ${loadText(point)}: ${figure(point.y ?? 0)} ${y_axis.unit} at ${figure(point.x)} ${x_axis.unit}, ${point.status.replace("_", " ")}`;
  return (
    <div class="plot" ref={box} {...ofBox}>
      <svg width={frame.width} height={frame.height} role="group" aria-label={`${y_axis.label}, against ${x_axis.label}. ${keyboardHelp}`} {...ofSVG} {...drag.handlers}>
        <Axes frame={frame} across={{ ...axisTitle(x_axis, scales.x), ...(byRate(chart.workload) && { lower_is_better: undefined }) }} up={axisTitle(y_axis, scales.y)} />
        <Stamp frame={frame} of={curves} />
        {target && frame.x.at(target) === frame.x.unbounded(target) && <path class="rule" d={`M${frame.x.at(target)} ${top}V${bottom}`} />}
        {y_limit && frame.y.at(y_limit) === frame.y.unbounded(y_limit) && <path class="rule" d={`M${left} ${frame.y.at(y_limit)}H${right}`} />}
        {curves.map((curve) => {
          const own = marks.filter((m) => m.curve === curve);
          const paths = pathsOf(lines.filter((s) => s.curve === curve.id), frame);
          return (
            <g key={curve.id} class={`curve ${curve.colour} ${forward && forward !== curve ? "dimmed" : ""}`} role="group" aria-label={curve.name}>
              {/* An inner svg clips the lines, also in a saved picture. */}
              <svg x={left} y={top} width={right - left} height={bottom - top} viewBox={`${left} ${top} ${right - left} ${bottom - top}`}>
                <path class="step" d={paths.steps} />
                <path class="line" d={paths.line} stroke-dasharray={solid ? undefined : curve.dash} />
              </svg>
              <path class="interval" d={own.map((m) => whiskers(m, frame)).join("")} />
              <Marks marks={own} pointing={pointing} spoken={spoken}>
                {(mark) => <Marker look={curve} kind={mark.kind} />}
              </Marks>
            </g>
          );
        })}
        {address.on("i_label") &&
          labelled(marks).map(({ id, curve, point, x, y }) => (
            <text key={id} class={`label ${curve.colour}`} x={x + 8} y={y - 8} aria-hidden="true">
              {loadCell(point)}
            </text>
          ))}
        {drag.box && <path class="dragged" d={`M${drag.box.x[0]} ${drag.box.y[0]}H${drag.box.x[1]}V${drag.box.y[1]}H${drag.box.x[0]}Z`} />}
      </svg>
      <div class="zoom" role="group" aria-label="Zoom">
        <button type="button" class="link" onClick={() => navigate(zoomTo(chart, frame, halved(frame, pointing.held ? active : undefined)))}>
          Zoom in
        </button>
        {text("i_zoom") ? (
          <button type="button" class="link" onClick={() => navigate({ i_zoom: null })}>
            Reset zoom
          </button>
        ) : (
          "or drag a box"
        )}
      </div>
      {active && (
        <Tooltip key={active.id} mark={active} curve={active.curve} kind={active.kind} pinned={pointing.held} onClose={pointing.close}>
          <PointDetails point={active.point} figures={figuresOf(chart)} hint={pointing.held ? undefined : "Click or press Enter to copy"} />
        </Tooltip>
      )}
    </div>
  );
}
