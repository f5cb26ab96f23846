// Scales, and where they lie on a chart: pure functions of the data and the size.
import { scaleLinear, scaleLog, scaleUtc } from "d3-scale";
import { ticksUpTo } from "../format";

export interface Scale {
  /** A value's pixel. One beyond the scale has that of the end. */
  at: (value: number) => number;
  /** The same, but not held to the ends. */
  unbounded: (value: number) => number;
  valueAt: (pixel: number) => number;
  ticks: number[];
  text: (value: number) => string;
}

/** Lays a scale over a range of pixels, with about so many ticks. */
export type Ruler = (range: [number, number], ticks: number) => Scale;

export interface Frame {
  width: number;
  height: number;
  plot: { left: number; right: number; top: number; bottom: number };
  x: Scale;
  y: Scale;
}

/** Whether a chart is so narrow that its title takes two lines. */
export const isNarrow = (width: number) => width < 600;

export function frameOf([width, height]: [number, number], x: Ruler, y: Ruler): Frame {
  const plot = { left: 52, right: width - 18, top: isNarrow(width) ? 44 : 34, bottom: height - 48 };
  return { width, height, plot, x: x([plot.left, plot.right], Math.max(3, width / 110)), y: y([plot.bottom, plot.top], Math.max(3, height / 70)) };
}

// These take lists of any length, which Math.max does not.
export const highest = (values: number[]) => values.reduce((a, b) => Math.max(a, b), -Infinity);
export const lowest = (values: number[]) => values.reduce((a, b) => Math.min(a, b), Infinity);

export function between(low: number, high: number, text = ticksUpTo(high)): Ruler {
  return (range, ticks) => {
    const scale = scaleLinear([low, high], range).clamp(true);
    return { at: scale, unbounded: scale.copy().clamp(false), valueAt: (pixel) => scale.invert(pixel), ticks: scale.ticks(ticks), text };
  };
}

export function fromZero(values: number[]): Ruler {
  return between(0, highest(values) > 0 ? highest(values) * 1.05 : 1);
}

/** A scale of changes, as shares, that holds zero. */
export function aroundZero(shares: number[]): Ruler {
  const [low, high] = [lowest([...shares, -0.01]), highest([...shares, 0.01])];
  return between(low - (high - low) / 20, high + (high - low) / 20, (share) => `${share > 0 ? "+" : ""}${Number((share * 100).toFixed(1))}%`);
}

/** A scale from zero whose ticks are whole numbers. */
export function counts(most: number): Ruler {
  return (range, ticks) => {
    const scale = fromZero([most])(range, ticks);
    return { ...scale, ticks: scale.ticks.filter(Number.isInteger) };
  };
}

export function logarithmic(values: number[]): Ruler {
  return values.length ? logBetween(lowest(values) / 1.3, highest(values) * 1.3) : logBetween(1, 10);
}

export function logBetween(low: number, high: number): Ruler {
  return (range, count) => {
    const scale = scaleLog([low, high], range).clamp(true);
    const all = high < 4 * low ? scaleLinear([low, high], range).ticks(count / 1.5) : scale.ticks();
    const leading = (digits: RegExp) => all.filter((t) => digits.test(t.toExponential()));
    const ticks = [all, leading(/^[125]e/)].find((some) => some.length <= count * 1.5) ?? leading(/^1e/);
    return { at: scale, unbounded: scale.copy().clamp(false), valueAt: (pixel) => scale.invert(pixel), ticks, text: ticksUpTo(high) };
  };
}

const [minute, day] = [60_000, 86_400_000];

/** A scale of times, in milliseconds. Its ticks are days in UTC, or finer if all is within three days. */
export function times(values: number[]): Ruler {
  return (range, count) => {
    const length = highest(values) - lowest(values);
    const byDay = length > 3 * day || length === 0 || values.every((time) => time % day === 0);
    const room = Math.max(byDay ? day : 2 * minute, length / 50);
    const scale = scaleUtc([lowest(values) - room, highest(values) + room], range);
    const ticks = scale.ticks(byDay ? count : count / 1.5).filter((t) => Number(t) % (byDay ? day : minute) === 0);
    const monthly = byDay && ticks.length > 1 && ticks.every((t) => t.getUTCDate() === 1);
    const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
    const format = new Intl.DateTimeFormat("en-US", { timeZone: "UTC", month: "short", ...(monthly ? { year: "numeric" } : { day: "numeric" }), ...(!byDay && clock) });
    return { at: scale, unbounded: scale, valueAt: (pixel) => Number(scale.invert(pixel)), ticks: ticks.map(Number), text: (time) => format.format(time) };
  };
}

/** The mark nearest to a pointer, if one is within a fingertip of it. */
export function nearest<Mark extends { x: number; y: number }>(marks: Mark[], event: MouseEvent): Mark | undefined {
  const { left, top } = (event.currentTarget as Element).getBoundingClientRect();
  let best: Mark | undefined;
  let reach = 26;
  for (const mark of marks) {
    const distance = Math.hypot(left + mark.x - event.clientX, top + mark.y - event.clientY);
    if (distance < reach) [best, reach] = [mark, distance];
  }
  return best;
}
