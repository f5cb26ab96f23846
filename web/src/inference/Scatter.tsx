import type { Address } from "../address";
import type { Chart } from "../api";
import { Axes, Stamp } from "../chart/Axes";
import { Marker } from "../chart/Marker";
import { keyboardHelp, Marks, usePointing } from "../chart/marks";
import { useSize } from "../chart/size";
import { Tooltip } from "../chart/Tooltip";
import { distinct, figure } from "../format";
import { titleOf } from "../parts/scope";
import { type Entry, labelled, layOut, type Mark, whiskers } from "./entries";
import { figuresOf } from "./figures";
import { PointDetails } from "./PointDetails";

interface Props {
  chart: Chart;
  entries: Entry[];
  /** The id of a curve to bring forward. */
  highlight: string | undefined;
  address: Address;
  /** An interactivity to draw a line at. */
  target?: number;
}

export function Scatter({ chart, entries, highlight, address, target }: Props) {
  const { text, navigate } = address;
  const { x_axis, y_axis } = chart;
  const [box, size] = useSize();
  // Times span decades as the metrics do, so they share the logarithmic scale.
  const log = address.on("i_log");
  const { frame, marks } = layOut(entries, { x: log && x_axis.lower_is_better, y: log }, size);
  const { pointing, ofBox, ofSVG } = usePointing(marks, text("i_point"), (i_point) => navigate({ i_point }, "replace"));
  const { active } = pointing;
  const curves = distinct(entries.map((e) => e.curve));
  const forward = curves.find((c) => c.id === highlight) ?? active?.curve;
  const spoken = ({ curve, point, kind }: Mark) =>
    `${curve.name}, ${point.parallelism}, concurrency ${point.conc}: ${figure(point.y)} ${y_axis.unit} at ${figure(point.x)} ${x_axis.unit}, ${kind}`;
  return (
    <div class="plot" ref={box} {...ofBox}>
      <svg width={frame.width} height={frame.height} role="group" aria-label={`${y_axis.label}, against ${x_axis.label}. ${keyboardHelp}`} {...ofSVG}>
        <Axes frame={frame} across={titleOf(x_axis)} up={titleOf(y_axis)} />
        <Stamp frame={frame} of={curves} />
        {target && <path class="rule" d={`M${frame.x.at(target)} ${frame.plot.top}V${frame.plot.bottom}`} />}
        {curves.map((curve) => {
          const own = marks.filter((m) => m.curve === curve);
          return (
            <g key={curve.id} class={`curve ${curve.colour} ${forward && forward !== curve ? "dimmed" : ""}`} role="group" aria-label={curve.name}>
              <polyline class="line" points={own.flatMap((m) => (m.kind === "frontier" ? `${m.x},${m.y}` : [])).join(" ")} stroke-dasharray={curve.dash} />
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
              {point.conc}
            </text>
          ))}
      </svg>
      {active && (
        <Tooltip key={active.id} mark={active} curve={active.curve} kind={active.kind} pinned={pointing.held} onClose={pointing.close}>
          <PointDetails point={active.point} figures={figuresOf(chart)} hint={pointing.held ? undefined : "Click or press Enter to copy"} />
        </Tooltip>
      )}
    </div>
  );
}
