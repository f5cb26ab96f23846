// Numbers and names as the pages write them.
import type { Dated, Difference, Interval } from "./api";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en-US", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const exact = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 6 });
const compact = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const signed = new Intl.NumberFormat("en-US", { style: "percent", signDisplay: "exceptZero", minimumFractionDigits: 1 });

/** A figure to three digits or more. A missing one is a dash, never 0. */
export function figure(value: number | null | undefined): string {
  if (value === undefined || value === null) return "–";
  return (value >= 100 ? whole : short).format(value);
}

/** A result's date, or its time, marked if it is a guess. */
export function dateText({ date, date_assumed }: Dated, text = date): string {
  return date_assumed ? `${text} (guessed)` : text;
}

export function integer(value: number): string {
  return whole.format(value);
}

/** How to write the ticks of a scale that goes so high. */
export function ticksUpTo(high: number): (value: number) => string {
  return (value) => (high >= 100_000 && value >= 1000 ? compact : exact).format(value);
}

/** Turns an interval into "190–210". */
export function span(interval: Interval): string {
  return interval.map(figure).join("–");
}

export function percent(share: number | undefined, digits = 1): string {
  return share === undefined ? "–" : `${(share * 100).toFixed(digits)}%`;
}

/** Turns -0.25 into "-25.0%". */
export function change(share: number): string {
  return signed.format(share);
}

export function count(n: number, noun: string): string {
  return `${whole.format(n)} ${noun}${n === 1 ? "" : "s"}`;
}

export function duration(seconds: number): string {
  const rounded = Math.round(seconds);
  if (rounded < 60) return `${rounded} s`;
  return rounded < 3600 ? `${Math.floor(rounded / 60)} min ${rounded % 60} s` : `${Math.floor(rounded / 3600)} h ${Math.floor(rounded / 60) % 60} min`;
}

/** The hour and minute of a run's start, in UTC. A run that is known only by its day starts at midnight, and has none. */
export function timeOfDay(start: string): string {
  const time = new Date(start).toISOString().slice(11, 19);
  return time === "00:00:00" ? "" : time.slice(0, 5);
}

export function moment(time: string): string {
  return `${new Date(time).toISOString().slice(0, 10)} ${timeOfDay(time)}`.trim();
}

/** Turns 8k/1k into "8k in / 1k out". The title is the server's, which names the user's data and limits. */
export function workload({ sequence, workload_title }: { sequence: string; workload_title: string }): string {
  return sequence === "agentic-traces" ? "Agentic traces" : (workload_title || sequence).replace(/^(\d+k?)\/(\d+k?)(?= |$)/, "$1 in / $2 out");
}

interface Load {
  conc: number;
  request_rate?: number;
}

/** Turns a point's load into "concurrency 4", "2.5 req/s" or "2.5 req/s, cap 64". */
export function loadText({ conc, request_rate }: Load): string {
  if (!request_rate) return `concurrency ${conc}`;
  return `${exact.format(request_rate)} req/s${conc ? `, cap ${conc}` : ""}`;
}

/** The load in a table or beside a mark, where a bare number is a concurrency. */
export function loadCell(load: Load): string {
  return load.request_rate ? loadText(load) : String(load.conc);
}

export function differenceText({ what, before, after }: Difference): string {
  return `${what}: ${before || "none recorded"} → ${after || "none recorded"}`;
}

export function distinct<T>(items: T[]): T[] {
  return [...new Set(items)];
}
