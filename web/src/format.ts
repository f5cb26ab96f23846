// Numbers and names as the pages write them.

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en-US", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const exact = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 6 });

/** A figure to three digits or more. A missing one is a dash, never 0. */
export function figure(value: number | undefined): string {
  if (value === undefined) return "–";
  return (value >= 100 ? whole : short).format(value);
}

export function tick(value: number): string {
  return exact.format(value);
}

export function count(n: number, noun: string): string {
  return `${whole.format(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/** Turns 8k/1k into "8k in / 1k out". */
export function workload(sequence: string): string {
  return sequence === "agentic-traces" ? "Agentic traces" : sequence.replace(/^(\w+)\/(\w+)$/, "$1 in / $2 out");
}
