import { type Frame, isNarrow } from "./frame";

export interface Title {
  name: string;
  unit: string;
  /** Says which way is better, where one is. */
  lower_is_better?: boolean;
}

/** The words of a title. One that may wrap has its unit on a second line if the chart is narrow. */
export function Words({ title: { name, unit, lower_is_better }, width, wraps }: { title: Title; width: number; wraps?: boolean }) {
  const narrow = isNarrow(width);
  return (
    <>
      <tspan class="name">{name}</tspan> <tspan {...(wraps && narrow && name.length + unit.length > 32 && { x: 0, dy: 16 })}>{unit}</tspan>
      {lower_is_better !== undefined && !narrow && ` · ${lower_is_better ? "lower" : "higher"} is better`}
    </>
  );
}

export function Axes({ frame: { plot, x, y, width, height }, across, up }: { frame: Frame; across: Title; up: Title }) {
  return (
    <g class="axes">
      <g aria-hidden="true">
        {x.ticks.map((t) => (
          <g key={t} transform={`translate(${x.at(t)} 0)`}>
            <line y1={plot.top} y2={plot.bottom} />
            <text y={plot.bottom + 18} text-anchor="middle">
              {x.text(t)}
            </text>
          </g>
        ))}
        {y.ticks.map((t) => (
          <g key={t} transform={`translate(0 ${y.at(t)})`}>
            <line x1={plot.left} x2={plot.right} />
            <text x={plot.left - 8} dy="0.34em" text-anchor="end">
              {y.text(t)}
            </text>
          </g>
        ))}
        <path d={`M${plot.left} ${plot.top}V${plot.bottom}H${plot.right}`} />
      </g>
      <text x="0" y="14">
        <Words title={up} width={width} wraps />
      </text>
      <text x={plot.right} y={height - 6} text-anchor="end">
        <Words title={across} width={width} />
      </text>
    </g>
  );
}

/** Says so across a chart whose data, or some of it, is simulated. */
export function Stamp({ frame: { plot, width }, of }: { frame: Frame; of: { simulated: boolean }[] }) {
  if (!of.some((item) => item.simulated)) return null;
  return (
    <text class="stamp" x={plot.right} y={width > 760 ? 16 : plot.top + 18} text-anchor="end">
      {of.every((item) => item.simulated) ? "SIMULATED" : "PARTLY SIMULATED"}
    </text>
  );
}
