// How the pages ask the API.
import { useEffect, useState } from "preact/hooks";
import type { AnswerOf, ParamsOf, Route } from "./api";

export interface Answer<T> {
  data?: T;
  error?: string;
  /** Set while data and error are still those of an earlier request. */
  stale: boolean;
}

const pollMilliseconds = 2000;

/** The address of a route. Empty parameters are not sent. */
function routeURL(route: string, params: Partial<Record<string, string>>): string {
  const path = route.replace(/\{(\w+)\}/g, (_, name: string) => encodeURIComponent(params[name] ?? ""));
  const query = Object.entries(params).flatMap(([name, value]) => (value && !route.includes(`{${name}}`) ? [[name, value]] : []));
  return `/api/v1/${path}?${new URLSearchParams(query).toString()}`;
}

/** Gets a route whenever its parameters change, and again and again while its answer is live. */
export function useRoute<R extends Route>(route: R, params: ParamsOf<R> = {}, live?: (data: AnswerOf<R>) => boolean): Answer<AnswerOf<R>> {
  const url = routeURL(route, params);
  const [last, setLast] = useState<{ url?: string; data?: AnswerOf<R>; error?: string }>({});
  const polling = last.url === url && last.data !== undefined && live?.(last.data);
  const ask = (delay: number) => {
    const request = new AbortController();
    const timer = setTimeout(() => {
      get<AnswerOf<R>>(url, request.signal).then(
        (data) => setLast({ url, data }),
        (error: unknown) => {
          // A live answer outlasts a fault, so that asking goes on.
          if (!request.signal.aborted) setLast({ url, data: delay ? last.data : undefined, error: error instanceof Error ? error.message : String(error) });
        },
      );
    }, delay);
    return () => {
      clearTimeout(timer);
      request.abort();
    };
  };
  useEffect(() => ask(0), [url]);
  useEffect(() => (polling ? ask(pollMilliseconds) : undefined), [last, polling]);
  return { data: last.data, error: last.error, stale: last.url !== url };
}

async function get<T>(url: string, signal: AbortSignal): Promise<T> {
  const response = await fetch(url, { signal }).catch(() => {
    throw new Error("The server does not answer. Check that infersweep serve is still running.");
  });
  if (!response.headers.get("Content-Type")?.includes("json")) {
    if (response.ok) return (await response.text()) as T;
    throw new Error(`The server answered ${response.status} ${response.statusText}.`);
  }
  const body: unknown = await response.json();
  if (!response.ok) throw new Error((body as { error: string }).error);
  return body as T;
}
