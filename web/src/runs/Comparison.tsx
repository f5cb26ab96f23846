import type { Address } from "../address";
import type { Difference, Titled } from "../api";
import { change, count, differenceText, distinct } from "../format";
import { Switch } from "../parts/controls";
import { LoadedPart, Tag } from "../parts/states";
import { type Column, Table } from "../parts/Table";
import { useRoute } from "../route";

interface Compared extends Titled {
  verdict: string;
  median_change: number | null;
  pairs: { outlier: boolean }[];
  lost: unknown[];
  differences: Difference[];
}

interface Report {
  baseline: string;
  verdict: string;
  curves: Compared[];
}

/** So many curves, the gravest, are listed at first. */
const few = 8;

function remarks({ pairs, lost, differences }: Compared): string {
  const outliers = pairs.filter((pair) => pair.outlier).length;
  const all = [outliers > 0 && `${count(outliers, "point")} fell by 15% or more: measure again`, lost.length > 0 && `${count(lost.length, "earlier point")} not measured`];
  return distinct([...all, ...differences.map(differenceText)]).filter(Boolean).join("; ");
}

const columns: Column<Compared>[] = [
  { name: "Verdict", value: (c) => c.verdict, show: (c) => <Tag word={c.verdict} /> },
  { name: "Curve", value: (c) => c.name },
  { name: "Throughput", unit: "median change", number: true, value: (c) => (c.median_change === null ? null : change(c.median_change)) },
  { name: "Pairs", number: true, value: (c) => c.pairs.length },
  { name: "What else differs", value: remarks, show: (c) => <div class="prose">{remarks(c) || "–"}</div> },
];

/** Whether a run made its curves worse. */
export function Comparison({ runID, address }: { runID: string; address: Address }) {
  const answer = useRoute<Report>("compare", { runId: runID });
  const curves = answer.data?.curves.filter((c) => c.verdict !== "no_baseline") ?? [];
  return (
    <section class="panel">
      <div class="title">
        <h2>Against earlier runs</h2>
        {curves.length > few && <Switch name={`All ${curves.length} curves`} parameter="all" address={address} />}
      </div>
      <LoadedPart answer={answer}>
        {() => (curves.length ? <Table name="Comparison" columns={columns} rows={address.text("all") === "1" ? curves : curves.slice(0, few)} /> : <p class="quiet">No earlier run measured these curves.</p>)}
      </LoadedPart>
    </section>
  );
}
