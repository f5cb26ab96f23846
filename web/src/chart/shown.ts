// Which curves of a legend are on.
import type { Address } from "../address";
import type { Titled } from "../api";
import { few, type Look, withLooks } from "./look";

export interface Shown<Curve> {
  listed: (Curve & Look)[];
  shown: (Curve & Look)[];
  /** The order of the legend, which no click changes. A long one starts with those of the first sight. */
  legend: (Curve & Look)[];
  /** Whether only the best of each accelerator is on, or undefined if there are too few curves to offer that. */
  bestOnly: boolean | undefined;
  toggleBest: () => void;
  choose: (ids: string[]) => void;
}

/**
 * The address may name the curves, by id or by series. If it does not, and they
 * are many, the first sight is the best of each accelerator. With overlays it
 * is those, and the curves that they are to be compared with.
 */
export function shownCurves<Curve extends Titled & { overlay?: boolean; compared?: boolean }>(curves: Curve[], best: (curve: Curve) => boolean, { text, list, navigate }: Address): Shown<Curve> {
  const named = list("i_active") ?? list("i_gpus");
  // The curves of one accelerator are there to be compared, so twice as many are shown.
  const many = curves.length > (curves.every((c) => c.hardware === curves[0]?.hardware) ? 2 * few : few);
  const bestOnly = many && !named && text("i_best") !== "0";
  const overlaid = curves.some((c) => c.overlay);
  const atFirst = (c: Curve) => (overlaid ? (c.overlay ?? c.compared ?? false) : best(c));
  const on = (c: Curve) => (named ? named.includes(c.id) || named.includes(c.series) : !bestOnly || atFirst(c));
  const listed = withLooks(curves, atFirst);
  const unnamed = { i_active: null, i_gpus: null };
  return {
    listed,
    shown: listed.filter(on),
    legend: many ? [...listed.filter(atFirst), ...listed.filter((c) => !atFirst(c))] : listed,
    bestOnly: many ? bestOnly : undefined,
    toggleBest: () => navigate({ ...unnamed, i_best: bestOnly ? "0" : null }),
    choose: (ids) => navigate(ids.length < curves.length ? { ...unnamed, i_active: ids.join(",") } : { ...unnamed, i_best: many ? "0" : null }),
  };
}
