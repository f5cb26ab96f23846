// A point's notes, which say what a reader should know of it though it may be valid.
import type { Reason } from "../api";
import { count, distinct } from "../format";
import type { Column } from "./Table";

/** The notes in one cell, or nothing if there are none. */
export function notesText(notes: Reason[] | undefined): string | undefined {
  return notes?.length ? distinct(notes.map((note) => note.message)).join("; ") : undefined;
}

export function notesColumn<Row>(of: (row: Row) => Reason[] | undefined): Column<Row> {
  return { name: "Notes", value: (row) => notesText(of(row)), show: (row) => <div class="prose">{notesText(of(row)) ?? "–"}</div> };
}

export function Notes({ notes }: { notes: Reason[] | undefined }) {
  return (
    <>
      {notes?.map(({ message, fix }) => (
        <p key={message}>
          <strong>Note:</strong> {message}
          {fix && ` (fix: ${fix})`}
        </p>
      ))}
    </>
  );
}

interface Noted {
  name: string;
  notes?: Reason[];
}

/** The notes of all that a chart draws: the first of each kind, and how many others there are. A saved picture has them too. */
export function ChartNotes({ of }: { of: Noted[] }) {
  const all = of.flatMap(({ name, notes = [] }) => notes.map((note) => ({ name, kind: note.code ?? note.message.replace(/[\d.,]+/g, ""), message: note.message })));
  const firsts = all.filter((note) => note === all.find((other) => other.kind === note.kind));
  if (!firsts.length) return null;
  return (
    <div class="notice">
      {firsts.map(({ name, kind, message }) => {
        const others = all.filter((note) => note.kind === kind).length - 1;
        return (
          <p key={kind} class="caption">
            Note on {name}: {message}
            {others > 0 && ` (and a like note on ${count(others, "other point")})`}
          </p>
        );
      })}
    </div>
  );
}
