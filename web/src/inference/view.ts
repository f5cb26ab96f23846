// What the address asks of the inference page. The names are upstream's, but
// for i_view and i_point.
import type { Curve } from "../api";

export interface View {
  model: string;
  sequence: string;
  date: string;
  run: string;
  /** Null leaves the choice to the page. */
  precisions: string[] | null;
  /** Ids of curves or of series; null is all. */
  active: string[] | null;
  table: boolean;
  log: boolean;
  labels: boolean;
  frontierOnly: boolean;
  point: string;
}

export function readView(params: URLSearchParams): View {
  const text = (name: string) => params.get(name) ?? "";
  const list = (name: string) => params.get(name)?.split(",") ?? null;
  return {
    model: text("g_model"),
    sequence: text("i_seq"),
    date: text("g_rundate"),
    run: text("g_runid"),
    precisions: list("i_prec"),
    active: list("i_active"),
    table: text("i_view") === "table",
    log: text("i_log") === "1",
    labels: text("i_label") === "1",
    frontierOnly: text("i_optimal") === "1",
    point: text("i_point"),
  };
}

export function precisionsOf(curves: Curve[]): string[] {
  return [...new Set(curves.map((c) => c.precision))].sort();
}

/**
 * The precisions to show. Unless the address says, that is the one with most
 * curves, or all of them if any has fewer than four.
 */
export function shownPrecisions(view: View, curves: Curve[]): string[] {
  const all = precisionsOf(curves);
  const asked = all.filter((p) => view.precisions?.includes(p));
  if (asked.length) return asked;
  const size = (precision: string) => curves.filter((c) => c.precision === precision).length;
  return all.some((p) => size(p) < 4) ? all : all.sort((a, b) => size(b) - size(a)).slice(0, 1);
}

export function isActive({ active }: View, curve: Curve): boolean {
  return !active || active.includes(curve.id) || active.includes(curve.series);
}

/** The list with the item removed if it was there, and added if not. */
export function toggled(list: string[], item: string): string[] {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}
