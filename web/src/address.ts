// The address is the only state of a page, so that a link is always the whole view.
import { useEffect, useState } from "preact/hooks";

/** Values of parameters. Null removes one. */
export type Changes = Record<string, string | null>;

/** Changes the address. With "replace", Back skips the change. */
export type Navigate = (changes: Changes, how?: "push" | "replace") => void;

export interface Address {
  /** A parameter, which is empty if it is absent. */
  text: (name: string) => string;
  /** A parameter's items, or null if it is absent. */
  list: (name: string) => string[] | null;
  /** Whether a parameter is 1. Absent, it is as usual. */
  on: (name: string, usual?: boolean) => boolean;
  /** The parameters that are set. */
  names: string[];
  /** The whole query. */
  search: string;
  navigate: Navigate;
}

export function useAddress(): Address {
  const [search, setSearch] = useState(location.search);
  useEffect(() => {
    const follow = () => setSearch(location.search);
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);
  return addressOf(search, (changes, how = "push") => {
    history[how === "push" ? "pushState" : "replaceState"](null, "", link(location.href.replace(/[?#].*/, ""), changes, location.search));
    setSearch(location.search);
  });
}

export function addressOf(search: string, navigate: Navigate): Address {
  const params = new URLSearchParams(search);
  return {
    text: (name) => params.get(name) ?? "",
    list: (name) => params.get(name)?.split(",").filter(Boolean) ?? null,
    on: (name, usual = false) => (params.has(name) ? params.get(name) === "1" : usual),
    names: [...params.keys()],
    search,
    navigate,
  };
}

/** The address of a page, with these changes to a query. */
export function link(path: string, changes: Changes, search = ""): string {
  const params = new URLSearchParams(search);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null) params.delete(name);
    else params.set(name, value);
  }
  // These need no escape in a query, and links read better without.
  const query = params.toString().replace(/%2C|%2F|%7E|%3A/g, decodeURIComponent);
  return query ? `${path}?${query}` : path;
}

/** Writes the server's defaults into the address where it is silent, so that a link outlasts later runs. */
export function useDefaults({ text, navigate }: Address, defaults: Record<string, string> | undefined) {
  const missing = Object.entries(defaults ?? {}).filter(([name, value]) => value && !text(name));
  useEffect(() => {
    if (missing.length) navigate(Object.fromEntries(missing), "replace");
  }, [JSON.stringify(missing)]);
}

/** The parameters that name runs to draw over the official results. Upstream's name ignores case, and may end in s. */
export function overlayNames({ names }: Address): string[] {
  return names.filter((name) => /^unofficialruns?$/i.test(name));
}

export function overlayRuns(address: Address): string[] {
  return overlayNames(address).flatMap((name) => address.list(name) ?? []);
}

export const filterParameters = ["i_vendor", "i_hw", "i_fw", "i_prec", "i_disagg", "i_spec"];
const sharedParameters = ["g_model", "i_seq", ...filterParameters, "g_rundate", "g_target", "g_prices", "g_price", "g_power", "i_metric", "i_xmode", "i_pctl"];

/** What goes along from one page to the next: the subject, filters and prices, and the calculator's question. */
export function carried({ names, text }: Address): Changes {
  const kept = names.filter((name) => sharedParameters.includes(name) || (name.startsWith("c_") && name !== "c_curve"));
  return Object.fromEntries(kept.map((name) => [name, text(name)]));
}

export function without(names: string[]): Changes {
  return Object.fromEntries(names.map((name) => [name, null]));
}

/** The list with the item removed if it was there, and added if not. */
export function toggled(list: string[], item: string): string[] {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}
