// How the pages ask the API.
import { useEffect, useRef, useState } from "preact/hooks";
import type { AnswerOf, ParamsOf, Route } from "./api";

export interface Answer<T> {
  /** What is asked now. */
  url: string;
  /** The newest answer that came. It outlasts a fault. */
  data?: T;
  /** Set until data answers what is asked now. */
  stale: boolean;
  /** Why the request failed, if it did. */
  fault?: Fault;
  /** If the first request was refused, the answer to a plainer one. It serves to draw the form in which the fault can be mended. */
  outline?: T;
}

export class Fault extends Error {
  constructor(
    message: string,
    /** The HTTP status, or 0 if no answer came. */
    readonly status = 0,
  ) {
    super(message);
  }

  /** Whether the server holds the question to be wrong. */
  get refused(): boolean {
    return this.status === 400 || this.status === 404;
  }
}

const pollMilliseconds = 2000;
/** The server gives up on an answer after two minutes. */
const patienceMilliseconds = 125_000;
const everyRoute = new EventTarget();

/** Has the page ask all its routes again. */
export function askAgain() {
  everyRoute.dispatchEvent(new Event("ask"));
}

/** Calls askAgain when the news changes. The first that comes is no change. */
export function useAskAgainOn(news: string | undefined) {
  const known = useRef(news);
  useEffect(() => {
    if (known.current !== undefined && known.current !== news) askAgain();
    known.current = news;
  }, [news]);
}

type Params = Partial<Record<string, string>>;

/** The address of a route. Empty parameters are not sent. */
function routeURL(route: string, params: Params): string {
  const path = route.replace(/\{(\w+)\}/g, (_, name: string) => encodeURIComponent(params[name] ?? ""));
  const query = Object.entries(params).flatMap(([name, value]) => (value && !route.includes(`{${name}}`) ? [[name, value]] : []));
  return `/api/v1/${path}?${new URLSearchParams(query).toString()}`;
}

interface Received<T> {
  data?: T;
  /** What data answers. */
  answered?: string;
  fault?: Fault;
  /** What was last asked, with or without success. */
  asked?: string;
  outline?: T;
}

/** Gets a route whenever its parameters change, and again and again while its answer is live. A route that can be live is also tried again after a fault. */
export function useRoute<R extends Route>(route: R, params: ParamsOf<R> = {}, live?: (data: AnswerOf<R>) => boolean): Answer<AnswerOf<R>> {
  const url = routeURL(route, params);
  const [last, setLast] = useState<Received<AnswerOf<R>>>({});
  // Counts the calls of askAgain, and those that the last request covers. A request under way is never cut short by one.
  const [wanted, setWanted] = useState(0);
  const [covered, setCovered] = useState(0);
  const settled = last.asked === url;
  const polling = settled && live && (last.fault !== undefined || (last.data !== undefined && live(last.data)));
  const due = !settled || wanted > covered;

  const receive = async (signal: AbortSignal): Promise<Received<AnswerOf<R>>> => {
    try {
      return { data: await get<AnswerOf<R>>(url, signal), answered: url };
    } catch (error) {
      const fault = error instanceof Fault ? error : new Fault("The server's answer broke off.");
      const needsOutline = fault.refused && last.data === undefined && !route.includes("{");
      return { ...last, fault, outline: needsOutline ? await outlineOf<AnswerOf<R>>(route, params, signal) : last.outline };
    }
  };

  useEffect(() => {
    const want = () => setWanted((n) => n + 1);
    everyRoute.addEventListener("ask", want);
    return () => everyRoute.removeEventListener("ask", want);
  }, []);
  useEffect(() => {
    if (!due && !polling) return;
    const request = new AbortController();
    const ask = async () => {
      const received = await receive(request.signal);
      if (request.signal.aborted) return;
      setLast({ ...received, asked: url });
      setCovered(wanted);
    };
    const timer = setTimeout(() => void ask(), due ? 0 : pollMilliseconds);
    return () => {
      clearTimeout(timer);
      request.abort();
    };
  }, [url, last, due, polling]);
  return { url, data: last.data, stale: last.answered !== url, fault: settled ? last.fault : undefined, outline: last.outline };
}

/** Asks a route for no more than its subject, or failing that for nothing. */
function outlineOf<T>(route: string, { model, sequence }: Params, signal: AbortSignal): Promise<T | undefined> {
  return get<T>(routeURL(route, { model, sequence }), signal)
    .catch(() => get<T>(routeURL(route, {}), signal))
    .catch(() => undefined);
}

async function get<T>(url: string, signal: AbortSignal): Promise<T> {
  const response = await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(patienceMilliseconds)]) }).catch(() => {
    throw new Fault("The server does not answer. Check that infersweep serve is still running.");
  });
  const type = response.headers.get("Content-Type") ?? "";
  if (response.ok && type.includes("json")) return (await response.json()) as T;
  if (response.ok && type.includes("text/plain")) return (await response.text()) as T;
  if (response.ok) throw new Fault("Something other than infersweep answered, such as a proxy's sign-in page. Reload the page.");
  const { error } = (type.includes("json") ? await response.json() : {}) as { error?: string };
  throw new Fault(error ?? `The server answered with status ${response.status}.`, response.status);
}
