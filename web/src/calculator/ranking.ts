// A ranking in words, and the columns of its table.
import type { Metric, Ranked, Ranking, Reason } from "../api";
import { gateText } from "../evaluation/gate";
import { dateText, figure, integer, percent } from "../format";
import { notesColumn } from "../parts/notes";
import { type Column, filled } from "../parts/Table";

export function amount(value: number, { unit }: Metric): string {
  return unit === "$/M tok" ? `$${figure(value)} per million tokens` : `${figure(value)} ${unit}`;
}

/** Whether the entries are in the order of their bills, and not of the y axis. */
export function byBill({ ranked_by, y_axis }: Ranking): boolean {
  return ranked_by.unit !== y_axis.unit;
}

export function evalText({ evals }: Ranked): string {
  const remarks = (e: Ranked["evals"][number]) => [gateText(e), e.suspect && "suspect", !e.same_launch && "of another launch"];
  return evals.map((e) => [`${e.task} ${percent(e.score)}`, ...remarks(e)].filter(Boolean).join(", ")).join("; ");
}

/** The notes of the one or two points that an entry's figures come from. */
export function notesOf({ point, slower_point }: Ranked): Reason[] {
  return [...(point.notes ?? []), ...(slower_point?.notes ?? [])];
}

export function numberColumn<Row>(name: string, unit: string, value: (e: Row) => number | undefined, text: (value: number) => string = figure): Column<Row> {
  const show = (e: Row) => {
    const known = value(e);
    return known === undefined ? "–" : text(known);
  };
  return { name, unit, number: true, value, show };
}

/** The columns that some entry has a value for. */
export function columnsOf({ ranked, question, y_axis, ranked_by }: Ranking): Column<Ranked>[] {
  const all: Column<Ranked>[] = [
    { name: "Rank", number: true, value: (e) => e.rank },
    { name: "Curve", value: (e) => e.name },
    numberColumn(y_axis.label, y_axis.unit, (e) => (["cost", "throughput", "energy"].includes(question.by) ? undefined : e.value)),
    numberColumn("Rate", "req/s", (e) => e.point.request_rate),
    numberColumn("Missed at", "req/s", (e) => e.missed_request_rate),
    numberColumn("Cost of requests", "$/1k", (e) => e.cost_per_1k_requests),
    numberColumn("Cost", "$/M tok", (e) => e.cost),
    numberColumn("Throughput", "tok/s/GPU", (e) => e.throughput),
    numberColumn("Energy", "J/tok", (e) => e.energy),
    numberColumn("Interactivity", "tok/s/user", (e) => e.interactivity || undefined),
    numberColumn("With noise, from", ranked_by.unit, (e) => e.rank_interval[0]),
    numberColumn("With noise, to", ranked_by.unit, (e) => e.rank_interval[1]),
    numberColumn("GPUs for the demand", "", (e) => e.capacity?.gpus, integer),
    numberColumn("A month of those", "$", (e) => e.capacity?.usd_per_month, integer),
    numberColumn(`GPUs in ${question.megawatts ?? 0} MW`, "", (e) => e.fleet?.gpus, integer),
    numberColumn("Their throughput", "tok/s", (e) => e.fleet?.tokens_per_second, integer),
    numberColumn("Their users", "", (e) => e.fleet?.users, integer),
    numberColumn("Their month", "$", (e) => e.fleet?.usd_per_month, integer),
    numberColumn(`Fastest within $${question.max_cost ?? 0}`, "tok/s/user", (e) => e.fastest_within_cost),
    { name: "Basis", value: (e) => e.basis },
    { name: "Eval", value: (e) => evalText(e) || undefined },
    { name: "Date", value: (e) => dateText(e.point) },
    notesColumn(notesOf),
  ];
  return filled(all, ranked);
}
