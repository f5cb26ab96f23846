import type { Interval } from "../api";
import { type Title, Words } from "./Axes";
import { isNarrow, type Ruler } from "./frame";
import { overlayLook, plainLook } from "./look";
import { Marker } from "./Marker";
import { useSize } from "./size";
import { textWidth, wrapped } from "./text";

export interface Bar {
  id: string;
  name: string;
  /** A second, quieter line of the name. */
  note?: string;
  /** A class that sets the colour. */
  colour: string;
  value: number;
  /** The value, as it is written at the row's end. */
  text: string;
  interval?: Interval;
  /** Of dots: one that is drawn for comparison is a cross, and one with a doubt is ringed and says so. */
  overlay?: boolean;
  doubt?: string;
  /** Of dots: one that lies below the scale is an arrow. */
  below?: boolean;
}

interface Props {
  bars: Bar[];
  title: Title;
  ruler: Ruler;
  /** Draws dots, for a scale that does not start at zero. */
  dots?: boolean;
  /** A value to draw a line at. */
  rule?: number;
  chosen?: string;
  onChoose?: (id: string) => void;
}

// The sizes of chart.css.
const [nameSize, noteSize] = [13, 11.5];
const lineHeight = 15;

/** A row for each value. On a narrow screen a name stands above its bar, and not beside it. Long labels wrap, and are never cut. */
export function Bars({ bars, title, ruler, dots, rule, chosen, onChoose }: Props) {
  const [box, [width]] = useSize();
  const narrow = isNarrow(width);
  const top = narrow ? 58 : 44;
  const widest = (text: (bar: Bar) => string | undefined, size: number, weight?: number) => Math.max(...bars.map((bar) => textWidth(text(bar) ?? "", size, weight)));
  const left = narrow ? 14 : Math.min(width * 0.42, 24 + Math.max(widest((b) => b.name, nameSize), widest((b) => b.note, noteSize)));
  const right = width - 24 - widest((b) => b.text, nameSize, 600);
  const room = narrow ? width - 16 : left - 20;
  const x = ruler([left, right], Math.max(2, (right - left) / 110));
  let height = top;
  const rows = bars.map((bar) => {
    const lines = [...wrapped(bar.name, room, nameSize).map((text) => ({ text, kind: "name" })), ...wrapped(bar.note ?? "", room, noteSize).map((text) => ({ text, kind: "note" }))];
    const step = lines.length * lineHeight + (narrow ? 31 : 13);
    const y = height;
    height += step;
    return { bar, lines, step, y, middle: narrow ? step - 15 : step / 2 };
  });
  height += 4;
  return (
    <div class="plot bars" ref={box}>
      <svg width={width} height={height} role="group" aria-label={`${title.name}, ${title.unit}`}>
        <g class="axes">
          <text x={narrow ? 0 : Math.max(0, Math.min(left, width - textWidth(`${title.name} ${title.unit}`, nameSize, 600)))} y="14">
            <Words title={{ name: title.name, unit: title.unit }} width={width} wraps />
          </text>
          {x.ticks.map((t) => (
            <g key={t} transform={`translate(${x.at(t)} 0)`} aria-hidden="true">
              <line y1={top - 4} y2={height} />
              <text y={top - 10} text-anchor="middle">
                {x.text(t)}
              </text>
            </g>
          ))}
          {rule !== undefined && <line class="rule" x1={x.at(rule)} x2={x.at(rule)} y1={top - 4} y2={height} />}
        </g>
        {rows.map(({ bar, lines, step, y, middle }) => (
          <g
            key={bar.id}
            class={`bar ${bar.colour}`}
            transform={`translate(0 ${y})`}
            {...(onChoose ? pressable(bar.id === chosen, () => onChoose(bar.id)) : { role: "img", "aria-label": [bar.name, bar.note, bar.text].filter(Boolean).join(", ") })}
          >
            <rect class="band" width={width} height={step} rx="6" />
            {lines.map(({ text, kind }, i) => (
              <text key={i} class={kind} x="6" y={18 + i * lineHeight}>
                {`${text} `}
              </text>
            ))}
            {!dots && <rect class="fill" x={left} y={middle - 8} width={Math.max(1, x.at(bar.value) - left)} height="16" rx="2" />}
            {bar.below && <path class="arrow" d={`M${left + 16} ${middle}h-16m5-5l-5 5l5 5`} />}
            {bar.interval && !bar.below && <path class={dots ? "line" : "whisker"} d={whisker(bar.interval.map(x.at), middle, right)} />}
            {dots && !bar.below && (
              <g transform={`translate(${x.at(bar.value)} ${middle})`}>
                <Marker look={bar.overlay ? overlayLook : plainLook} kind={bar.doubt ? "suspect" : "frontier"} />
              </g>
            )}
            {bar.doubt && (
              <text class="warning" x={width - 6} y={narrow ? middle - 11 : middle + 17} text-anchor="end">
                {bar.doubt}
              </text>
            )}
            <text class="value" x={width - 6} y={middle + 4} text-anchor="end">
              {bar.text}
            </text>
          </g>
        ))}
      </svg>
    </div>
  );
}

/** An end that the scale has cut off gets an arrowhead. */
function whisker(ends: number[], y: number, edge: number): string {
  return `M${ends.join(` ${y}H`)}${ends.map((end) => (end < edge ? `M${end} ${y - 4}v8` : `M${end - 5} ${y - 4}l5 4l-5 4`)).join("")}`;
}

/** The attributes that make a drawn element a button. */
function pressable(pressed: boolean, press: () => void) {
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    press();
  };
  return { role: "button", tabindex: 0, "aria-pressed": pressed, onClick: press, onKeyDown } as const;
}
