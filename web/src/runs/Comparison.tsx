import type { Address } from "../address";
import type { Compared } from "../api";
import { change, count, differenceText, distinct, loadText } from "../format";
import { Command } from "../parts/Command";
import { Switch } from "../parts/controls";
import { Failure } from "../parts/Loaded";
import { notesText } from "../parts/notes";
import { Tag } from "../parts/states";
import { type Column, Table } from "../parts/Table";
import { useRoute } from "../route";

/** So many curves, the gravest, are listed at first. */
const few = 8;

function remarks({ pairs, lost, differences }: Compared): string {
  const outliers = pairs.filter((pair) => pair.outlier).length;
  const all = [outliers > 0 && `${count(outliers, "point")} fell by 15% or more: measure again`, lost.length > 0 && `${count(lost.length, "earlier point")} not measured`];
  const missed = pairs.flatMap((pair) => (pair.missed ? `${loadText(pair)}: ${pair.missed}` : []));
  const guessed = pairs.some((pair) => pair.baseline_date_assumed) && "the earlier run's date is guessed";
  const notes = notesText(pairs.flatMap((pair) => pair.notes ?? []));
  const earlierNotes = notesText(pairs.flatMap((pair) => pair.baseline_notes ?? []));
  return distinct([...missed, ...all, guessed, notes && `note: ${notes}`, earlierNotes && `note on the earlier run: ${earlierNotes}`, ...differences.map(differenceText)]).filter(Boolean).join("; ");
}

const columns: Column<Compared>[] = [
  { name: "Verdict", value: (c) => c.verdict, show: (c) => <Tag word={c.verdict} /> },
  { name: "Curve", value: (c) => c.name },
  { name: "Speed", unit: "median change", number: true, value: (c) => (c.median_change === null ? null : change(c.median_change)) },
  { name: "Pairs", number: true, value: (c) => c.pairs.length },
  { name: "What else differs", value: remarks, show: (c) => <div class="prose">{remarks(c) || "–"}</div> },
];

/** Whether a run made its curves worse, if an earlier run measured any of them. */
export function Comparison({ runID, explainable, address }: { runID: string; explainable: boolean; address: Address }) {
  const answer = useRoute("compare", { runId: runID });
  const curves = answer.data?.curves.filter((c) => c.verdict !== "no_baseline") ?? [];
  const good = curves.find((c) => c.verdict === "regression")?.pairs[0]?.baseline_run_id;
  if (!curves.length && !answer.fault) return null;
  return (
    <section class="panel">
      <div class="title">
        <h2>Against earlier runs</h2>
        {curves.length > few && <Switch name={`All ${curves.length} curves`} parameter="all" address={address} />}
      </div>
      {answer.fault ? <Failure fault={answer.fault} what="The comparison" /> : <Table name="Comparison" columns={columns} rows={address.on("all") ? curves : curves.slice(0, few)} />}
      {!!answer.data?.notes.length && <div class="notice">{answer.data.notes.map((note) => <p key={note}>{note}</p>)}</div>}
      {explainable && good && <Command title="Find which change did it, in the project that has both runs" text={`infersweep explain ${good} ${runID}`} />}
    </section>
  );
}
