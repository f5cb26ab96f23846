import { useState } from "preact/hooks";
import type { Address } from "../address";
import type { Span } from "../api";
import { Axes } from "../chart/Axes";
import { between, frameOf, type Ruler } from "../chart/frame";
import { Key } from "../chart/Legend";
import { useSize } from "../chart/size";
import { count, figure, integer } from "../format";
import type { Column } from "../parts/Table";

export const spanColumns: Column<Span>[] = (
  ["lane", "start_s", "first_token_s", "end_s", "outcome", "error", "conversation", "turn", "input_tokens", "cached_tokens", "output_tokens"] as const
).map((name) => ({ name, value: (span) => span[name] }));

function told(span: Span): string {
  const { start_s, ttft_s, duration_s, conversation, turn, input_tokens, cached_tokens, output_tokens } = span;
  return [
    conversation && `${conversation}${turn === undefined ? "" : `, turn ${turn}`}`,
    `sent at ${figure(start_s)} s`,
    ttft_s && `first token after ${figure(ttft_s * 1000)} ms`,
    `ended after ${figure(duration_s)} s`,
    input_tokens && `${integer(input_tokens)} tokens in${cached_tokens === undefined ? "" : `, ${integer(cached_tokens)} cached`}`,
    output_tokens && `${integer(output_tokens)} out`,
    span.warmup && "warm-up",
    span.outcome !== "ok" && `failed: ${span.error ?? span.outcome}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** Lanes count from 1, downwards. */
function laneRuler(lanes: number): Ruler {
  return (range, ticks) => {
    const scale = between(lanes + 0.5, 0.5)(range, ticks);
    return { ...scale, ticks: scale.ticks.filter(Number.isInteger) };
  };
}

const kinds = [
  { text: "Waiting for the first token", paint: "fill c5", of: (s: Span) => s.outcome === "ok" && !s.warmup && [s.start_s, s.first_token_s ?? s.end_s] },
  { text: "Generating", paint: "fill c0", of: (s: Span) => s.outcome === "ok" && !s.warmup && s.first_token_s !== undefined && [s.first_token_s, s.end_s] },
  { text: "Warm-up", paint: "pale c-plain", of: (s: Span) => s.outcome === "ok" && s.warmup && [s.start_s, s.end_s] },
  { text: "Failed", paint: "thin c-bad", of: (s: Span) => s.outcome !== "ok" && [s.start_s, s.end_s] },
];
const steps: Partial<Record<string, number>> = { ArrowRight: 1, ArrowLeft: -1 };

interface TimelineProps {
  spans: Span[];
  lanes: number;
  /** The end of the time axis. */
  seconds: number;
  address: Address;
  /** The address's name for the request that is pinned. */
  parameter: string;
}

export function Timeline({ spans, lanes, seconds, address, parameter }: TimelineProps) {
  const [box, [width]] = useSize();
  const [pointed, setPointed] = useState<Span>();
  const frame = frameOf([width, 82 + Math.min(420, Math.max(60, lanes * 22))], between(0, seconds), laneRuler(lanes));
  const { x, y } = frame;
  const room = y.at(1.5) - y.at(0.5);
  const height = Math.min(16, room > 4 ? room * 0.75 : room);
  const bar = ({ lane }: Span, [from = 0, to = 0]: number[]) => `M${x.at(from)} ${y.at(lane + 1) - height / 2}v${height}h${Math.max(0.6, x.at(to) - x.at(from) - 0.6)}v${-height}Z`;
  const number = Number(address.text(parameter));
  const active = pointed ?? spans[number - 1];
  const pin = (span: Span | undefined) => address.navigate({ [parameter]: span ? String(spans.indexOf(span) + 1) : null }, "replace");
  const under = (event: MouseEvent) => {
    const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
    const [across, down] = [event.clientX - left, event.clientY - top];
    return spans.find((s) => Math.abs(y.at(s.lane + 1) - down) <= room / 2 && x.at(s.start_s) - 1 <= across && across <= x.at(s.end_s) + 1);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = steps[event.key];
    if (!step) return;
    event.preventDefault();
    setPointed(undefined);
    pin(spans[number - 1 + step] ?? spans[number - 1] ?? spans[0]);
  };
  const drawn = kinds.map((kind) => ({ ...kind, path: spans.map((span) => [span, kind.of(span)] as const).map(([span, ends]) => (ends ? bar(span, ends) : "")).join("") })).filter((kind) => kind.path);
  return (
    <>
      <div class="plot bars" ref={box} role="group" aria-label="Timeline. The left and right arrow keys move between requests." tabindex={0} onKeyDown={onKeyDown}>
        <svg width={width} height={frame.height} role="img" aria-label={`${count(spans.length, "request")} on ${count(lanes, "lane")}`} onPointerMove={(event) => setPointed(under(event))} onPointerLeave={() => setPointed(undefined)} onClick={(event) => pin(under(event))}>
          <Axes frame={frame} across={{ name: "Time", unit: "s" }} up={{ name: "Lane", unit: "" }} />
          {drawn.map(({ paint, path }) => <path key={paint} class={paint} d={path} />)}
          {active && <path class="whisker" d={bar(active, [active.start_s, active.end_s])} />}
        </svg>
      </div>
      <ul class="symbols">
        {drawn.map(({ text, paint }) => (
          <Key key={paint} text={text}>
            <rect class={paint} x="-12" y="-5" width="24" height="10" />
          </Key>
        ))}
      </ul>
      <p class="told" role="status">
        {active ? told(active) : <span class="quiet">Point at a request, or use the arrow keys, to read it.</span>}
      </p>
    </>
  );
}
