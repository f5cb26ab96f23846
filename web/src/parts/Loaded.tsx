// How a page waits for an answer, and what it shows when none comes.
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { type Address, addressOf, carried, type Changes, link } from "../address";
import { type Answer, askAgain, type Fault } from "../route";
import { FormState } from "./controls";
import { Carried, Empty, Reset } from "./states";

interface LoadedProps<T> {
  answer: Answer<T>;
  address: Address;
  /** The controls of the question. They show the page's own address, and take only their options from the data. */
  form?: (data: T) => ComponentChildren;
  /** The results. They get the address that their data answers, and must use no other, so that no heading stands over older data. */
  children: (data: T, answered: Address) => ComponentChildren;
}

/** A whole page. While a question is under way or has failed, the form and the last results stay. */
export function Loaded<T>({ answer, address, form, children }: LoadedProps<T>) {
  const { data, stale, fault } = answer;
  const unanswered = useUnanswered(address, answer);
  const answered = addressOf(link("", unanswered, address.search), address.navigate);
  const options = data ?? answer.outline;
  if (data === undefined && !(form && options)) return fault ? <NotLoaded fault={fault} address={address} /> : <p role="status">Loading…</p>;
  return (
    <div class="stack" aria-busy={stale && !fault}>
      <FormState.Provider value={!stale ? "answered" : fault?.refused ? "refused" : "waiting"}>{options && form?.(options)}</FormState.Provider>
      {fault && (
        <Failure fault={fault}>
          {data !== undefined && (stale ? "Below is the answer to your previous choice. " : "This page may be out of date. ")}
          {data === undefined && <Reset address={address} />}
          {Object.keys(unanswered).length > 0 && (
            <button type="button" onClick={() => address.navigate(unanswered)}>
              Undo
            </button>
          )}
        </Failure>
      )}
      {data !== undefined && (
        <div class={stale ? "stack stale" : "stack"}>
          <Carried.Provider value={carried(answered)}>{children(data, answered)}</Carried.Provider>
        </div>
      )}
    </div>
  );
}

/**
 * The parameters that changed along with the question since it was last answered,
 * with the values that they had then. A change of view alone is not among them.
 */
function useUnanswered({ search }: Address, { url, stale, data }: Answer<unknown>): Changes {
  const last = useRef<{ url: string; search: string; unanswered: Changes }>({ url, search, unanswered: {} });
  const [before, now] = [new URLSearchParams(last.current.search), new URLSearchParams(search)];
  const changed = [...before.keys(), ...now.keys()].filter((name) => before.get(name) !== now.get(name));
  const earlier = Object.entries(last.current.unanswered);
  const entries = url === last.current.url ? earlier.filter(([name]) => !changed.includes(name)) : [...changed.map((name) => [name, before.get(name)] as const), ...earlier];
  last.current = { url, search, unanswered: stale && data !== undefined ? Object.fromEntries(entries) : {} };
  return last.current.unanswered;
}

function NotLoaded({ fault, address }: { fault: Fault; address: Address }) {
  return (
    <Empty title="The results could not be loaded">
      <Failure fault={fault} />
      <Reset address={address} />
    </Empty>
  );
}

/** Says why a request failed, and offers to send it again. */
export function Failure({ fault, what, children }: { fault: Fault; what?: string; children?: ComponentChildren }) {
  return (
    <div class="fault failure" role="alert">
      <p>
        {what && `${what} could not be loaded. `}
        <strong>{fault.message.replace(/\.?$/, ".")}</strong>{" "}
        {fault.message === "Unknown run" && (
          <>
            This page will show it once it has started, or has been read in with <code>infersweep ingest</code>. <a href="/runs">List the runs</a>
          </>
        )}
      </p>
      {children}
      <button type="button" onClick={askAgain}>
        Try again
      </button>
    </div>
  );
}

/** A part of a page, once its answer has come. */
export function LoadedPart<T>({ answer: { data, fault, stale }, what, children }: { answer: Answer<T>; what: string; children: (data: T) => ComponentChildren }) {
  return (
    <>
      {fault && <Failure fault={fault} what={what} />}
      {data !== undefined && !stale ? children(data) : !fault && <p class="quiet" role="status">Loading…</p>}
    </>
  );
}
