// The address is the only state of a page, so that a link is always the whole view.
import { useEffect, useState } from "preact/hooks";

/** Sets parameters, and removes those that are null. With "replace", Back skips the change. */
export type Navigate = (changes: Record<string, string | null>, how?: "push" | "replace") => void;

export function useAddress(): [URLSearchParams, Navigate] {
  const [search, setSearch] = useState(location.search);
  useEffect(() => {
    const follow = () => setSearch(location.search);
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);
  const navigate: Navigate = (changes, how = "push") => {
    const params = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changes)) {
      if (value === null) params.delete(name);
      else params.set(name, value);
    }
    // These three need no escape in a query, and links read better without.
    const query = params.toString().replace(/%2C|%2F|%7E/g, decodeURIComponent);
    history[how === "push" ? "pushState" : "replaceState"](null, "", query ? `?${query}` : location.pathname);
    setSearch(location.search);
  };
  return [new URLSearchParams(search), navigate];
}
