import type { Frame } from "./frame";

export interface Title {
  name: string;
  unit: string;
  /** Says which way is better, where one is. */
  lower_is_better?: boolean;
}

export function Axes({ frame: { plot, x, y, width, height }, across, up }: { frame: Frame; across: Title; up: Title }) {
  const words = ({ name, unit, lower_is_better }: Title) => (
    <>
      <tspan class="name">{name}</tspan> {unit}
      {lower_is_better !== undefined && width > 560 && ` · ${lower_is_better ? "lower" : "higher"} is better`}
    </>
  );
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
        {words(up)}
      </text>
      <text x={plot.right} y={height - 6} text-anchor="end">
        {words(across)}
      </text>
    </g>
  );
}

/** Says so across a chart whose data, or some of it, is simulated. */
export function Stamp({ frame: { plot }, of }: { frame: Frame; of: { simulated: boolean }[] }) {
  if (!of.some((item) => item.simulated)) return null;
  return (
    <text class="stamp" x={plot.right - 10} y={plot.top + 24} text-anchor="end">
      {of.every((item) => item.simulated) ? "SIMULATED" : "PARTLY SIMULATED"}
    </text>
  );
}
