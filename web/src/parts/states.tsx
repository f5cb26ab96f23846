// What a page shows in place of results, and the labels that results carry.
import { type ComponentChildren, createContext } from "preact";
import { useContext, useEffect } from "preact/hooks";
import { type Address, type Changes as Parameters, link, without } from "../address";
import type { Change, Reason } from "../api";

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title} · infersweep`;
  }, [title]);
}

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section class="panel empty">
      <h1>{title}</h1>
      {children}
    </section>
  );
}

export function Reset({ address }: { address: Address }) {
  if (!address.names.length) return null;
  return (
    <button type="button" onClick={() => address.navigate(without(address.names))}>
      Show the latest results
    </button>
  );
}

/** A word of standing, state or verdict. */
export function Tag({ word, children }: { word: string; children?: ComponentChildren }) {
  return (
    <span class="tag" data-word={word}>
      {children ?? word.replaceAll("_", " ")}
    </span>
  );
}

/** The labels that these results must carry. */
export function Labels({ of }: { of: { simulated?: boolean; standing?: string; date_assumed?: boolean }[] }) {
  const words = of.flatMap(({ simulated, standing = "official", date_assumed }) => [simulated ? "simulated" : [], standing === "official" ? [] : standing, date_assumed ? "date_guessed" : []].flat());
  return <>{[...new Set(words)].map((word) => <Tag key={word} word={word} />)}</>;
}

export function Doubt({ reason: { message, fix } }: { reason: Reason }) {
  return (
    <p>
      {message}
      {fix && ` (fix: ${fix})`}
    </p>
  );
}

export function Changes({ changes }: { changes: Change[] }) {
  return (
    <ul class="entries">
      {changes.map(({ config_keys, description, pr_link }, i) => (
        <li key={i}>
          <p>{description}</p>
          <small>
            {config_keys.join(", ")} {pr_link && <Outside href={pr_link}>{pr_link.replace(/^http.*\/pulls?\/(\d+)$/, "Pull request $1")}</Outside>}
          </small>
        </li>
      ))}
    </ul>
  );
}

/** Says so if any of these has a guessed date. A saved picture says it too. */
export function GuessedDates({ of }: { of: { date_assumed?: boolean }[] }) {
  if (!of.some((result) => result.date_assumed)) return null;
  return <p class="notice caption">Some of these results name no date, so their dates are guessed from the times of their files.</p>;
}

export function SimulatedNotice() {
  return (
    <p class="notice">
      <strong>Simulated.</strong> Results so marked come from the simulated engine, and say nothing about real hardware.
    </p>
  );
}

/** A link that a result file gave. Anything but a web address stays text. */
export function Outside({ href, children }: { href: string | null | undefined; children: ComponentChildren }) {
  if (!href || !/^https?:\/\//i.test(href)) return <>{children}</>;
  return (
    <a href={href} rel="noreferrer">
      {children}
    </a>
  );
}

/** What a link to a run takes along, so that the run opens on the model and workload at hand. */
export const Carried = createContext<Parameters>({});

export function RunLink({ id, point = null }: { id: string; point?: string | null }) {
  const carried = useContext(Carried);
  // An exported file has no server behind it.
  return document.getElementById("exported") ? <>{id}</> : <a href={link(`/runs/${encodeURIComponent(id)}`, { ...carried, point })}>{id}</a>;
}

interface OverlayProps {
  runs: string[];
  dates?: string[];
  /** Whether they have anything in this view. */
  drawn: boolean;
  /** How their results are drawn. */
  mark: string;
  onClear: () => void;
}

export function OverlayNotice({ runs, dates = [], drawn, mark, onClear }: OverlayProps) {
  const items = [...runs.map((id) => ["run ", <RunLink key={id} id={id} />]), ...dates.map((date) => `the curves of ${date}`)];
  if (!items.length) return null;
  return (
    <p class="notice overlay">
      Compared with {items.map((item, i) => [i ? " and " : "", item])}
      {drawn ? `, drawn ${mark}.` : ": nothing there fits this choice, or differs."}{" "}
      <button type="button" class="link" onClick={onClear}>
        Stop comparing
      </button>
    </p>
  );
}
