import type { Address } from "../address";
import type { Run } from "../api";
import { dateText, integer, moment } from "../format";
import { EmptyStore } from "../parts/scope";
import { Loaded } from "../parts/Loaded";
import { RunLink, Tag, useTitle } from "../parts/states";
import { type Column, filled, Table } from "../parts/Table";
import { useRoute } from "../route";
import { jobsText, stateOf } from "./run";

const pageSize = 50;

function counted(name: string, value: (run: Run) => number, word?: string): Column<Run> {
  const show = (run: Run) => (value(run) && word ? <Tag word={word}>{integer(value(run))}</Tag> : value(run) ? integer(value(run)) : <span class="quiet">0</span>);
  return { name, number: true, value, show };
}

const columns: Column<Run>[] = [
  { name: "Run", value: (r) => r.run_id, show: (r) => <RunLink id={r.run_id} /> },
  { name: "Started", unit: "UTC", value: (r) => dateText(r, moment(r.started_at)) },
  {
    name: "Standing",
    value: (r) => r.standing,
    show: (r) => (
      <>
        <Tag word={r.standing} /> {r.simulated && <Tag word="simulated" />}
      </>
    ),
  },
  { name: "State", value: stateOf, show: (r) => <Tag word={stateOf(r)} /> },
  { name: "Asked for", value: (r) => r.asked?.join(" "), show: (r) => <div class="prose">{r.asked?.join(" ") ?? "–"}</div> },
  counted("Valid points", (r) => r.valid),
  counted("Suspect", (r) => r.suspect, "suspect"),
  counted("Failed", (r) => r.failed, "failed"),
  counted("Evals", (r) => r.evals),
  { name: "Jobs that succeeded", number: true, value: jobsText },
];

export function Runs({ address }: { address: Address }) {
  const before = address.text("before");
  const answer = useRoute("runs", { before, limit: String(pageSize + 1) }, () => true);
  useTitle("Runs");
  const turn = (name: string, to: string | null, possible: boolean) => (
    <button type="button" disabled={!possible} onClick={() => address.navigate({ before: to })}>
      {name}
    </button>
  );
  return (
    <Loaded answer={answer} address={address}>
      {(runs, answered) =>
        runs.length || answered.text("before") ? (
          <section class="panel">
            <div class="title">
              <h1>Runs</h1>
              {(answered.text("before") || runs.length > pageSize) && (
                <div>
                  {turn("Newest", null, before !== "")}
                  {turn("Older", runs[pageSize - 1]?.run_id ?? null, runs.length > pageSize)}
                </div>
              )}
            </div>
            <Table name="Runs" columns={filled(columns, runs)} rows={runs.slice(0, pageSize)} />
          </section>
        ) : (
          <EmptyStore />
        )
      }
    </Loaded>
  );
}
