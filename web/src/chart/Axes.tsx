import { tick } from "../format";
import type { Layout } from "./layout";

export function Axes({ layout: { plot, x, y, width, height } }: { layout: Layout }) {
  const narrow = width < 520;
  return (
    <g class="axes">
      <g aria-hidden="true">
        {x.ticks.map((t) => (
          <g key={t} transform={`translate(${x.at(t)} 0)`}>
            <line y1={plot.top} y2={plot.bottom} />
            <text y={plot.bottom + 18} text-anchor="middle">
              {tick(t)}
            </text>
          </g>
        ))}
        {y.ticks.map((t) => (
          <g key={t} transform={`translate(0 ${y.at(t)})`}>
            <line x1={plot.left} x2={plot.right} />
            <text x={plot.left - 8} dy="0.34em" text-anchor="end">
              {tick(t)}
            </text>
          </g>
        ))}
        <path d={`M${plot.left} ${plot.top}V${plot.bottom}H${plot.right}`} />
      </g>
      <text x="0" y="14">
        <tspan class="name">↑ Throughput</tspan> {narrow ? "tok/s/GPU, input + output" : "tokens/s per GPU, input plus output"}
      </text>
      <text x={plot.right} y={height - 6} text-anchor="end">
        <tspan class="name">Interactivity</tspan> {narrow ? "tok/s/user, median" : "output tokens/s per user, median"}
        <tspan class="name"> →</tspan>
      </text>
    </g>
  );
}
