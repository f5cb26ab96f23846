// The small charts of a point's page.
import type { Distribution, Sample } from "../api";
import { Axes, type Title } from "../chart/Axes";
import { between, counts, frameOf, fromZero, highest, logarithmic } from "../chart/frame";
import { Key } from "../chart/Legend";
import { useSize } from "../chart/size";
import { count, figure } from "../format";

export function Histogram({ of: { label, unit, bins, log, median, p99 } }: { of: Distribution }) {
  const [box, size] = useSize();
  const [low, high] = [bins[0]?.from ?? 0, bins.at(-1)?.to ?? 1];
  const margin = (high - low || high) / 20;
  const frame = frameOf(size, log ? logarithmic([low, high]) : between(Math.max(0, low - margin), high + margin), counts(highest(bins.map((bin) => bin.count))));
  const { x, y, plot } = frame;
  return (
    <div class="plot small" ref={box}>
      <svg width={frame.width} height={frame.height} role="img" aria-label={`${label}: a histogram from ${figure(low)} to ${figure(high)} ${unit}`}>
        <Axes frame={frame} across={{ name: "", unit: log ? `${unit}, logarithmic` : unit }} up={{ name: "Requests", unit: "" }} />
        {bins.map((bin, i) => (
          <rect key={i} class="fill c0" x={x.at(bin.from)} y={y.at(bin.count)} width={Math.max(2, x.at(bin.to) - x.at(bin.from) - 1)} height={plot.bottom - y.at(bin.count)}>
            <title>{`${figure(bin.from)}–${figure(bin.to)} ${unit}: ${count(bin.count, "request")}`}</title>
          </rect>
        ))}
        {Object.entries({ median, p99 }).map(([name, value], i) => (
          <g key={name} class="axes" transform={`translate(${x.at(value)} 0)`}>
            <line class="rule" y1={plot.top - 2} y2={plot.bottom} />
            <text x={i ? -4 : 4} y={plot.top - 6} text-anchor={i ? "start" : "end"}>
              {i && x.at(p99) - x.at(median) < 12 ? "" : name}
            </text>
          </g>
        ))}
      </svg>
    </div>
  );
}

export interface Series {
  name: string;
  colour: string;
  dash?: string;
  /** One of many, which has no entry in the legend. */
  faint?: boolean;
  samples: Sample[];
}

/** top and end are the highest value and time, where the data is not to decide them. */
export function TimeSeries({ all, up, top, end }: { all: Series[]; up: Title; top?: number; end?: number }) {
  const [box, size] = useSize();
  const samples = all.flatMap((series) => series.samples);
  const frame = frameOf(size, end ? between(0, end) : fromZero(samples.map(([seconds]) => seconds)), top ? between(0, top) : fromZero(samples.map(([, value]) => value)));
  const named = all.filter((series) => !series.faint);
  const path = (series: Series) => `M${series.samples.map(([seconds, value]) => `${frame.x.at(seconds)} ${frame.y.at(value)}`).join("L")}h0`;
  return (
    <>
      <div class="plot small" ref={box}>
        <svg width={frame.width} height={frame.height} role="img" aria-label={`${up.name} over time: ${named.map((series) => series.name).join("; ")}`}>
          <Axes frame={frame} across={{ name: "Time", unit: "s" }} up={up} />
          {all.map((series) => series.samples.length > 0 && <path key={series.name} class={`${series.faint ? "thin faint" : "line"} ${series.colour}`} d={path(series)} stroke-dasharray={series.dash} stroke-linecap="round" />)}
        </svg>
      </div>
      <ul class="symbols">
        {named.map(({ name, colour, dash }) => (
          <Key key={name} colour={colour} text={name}>
            <path class="line" d="M-16 0h32" stroke-dasharray={dash} />
          </Key>
        ))}
      </ul>
    </>
  );
}
