// Choosing a second point, of any run, to lay beside the one that is shown.
import type { Address } from "../address";
import type { RunPoint } from "../api";
import { loadText, workload } from "../format";
import { Picker } from "../parts/controls";
import { LoadedPart } from "../parts/Loaded";
import { useRoute } from "../route";

/** The run of the second point. */
export const besideRun = (point: RunPoint, address: Address) => address.text("beside_run") || point.run_id;

export function BesidePicker({ point, address }: { point: RunPoint; address: Address }) {
  const id = besideRun(point, address);
  const runs = useRoute("runs").data?.filter((run) => run.valid + run.suspect > 0) ?? [];
  const answer = useRoute("runs/{id}", { id });
  const title = (p: RunPoint) => `${p.name}, ${workload(p)}, ${p.parallelism}, ${loadText(p)}`;
  return (
    <div class="pickers long">
      <Picker name="Beside a point of run" value={id} options={runs.map((run) => ({ value: run.run_id, text: run.run_id }))} onPick={(run) => address.navigate({ beside_run: run, beside: null })} />
      <LoadedPart answer={answer} what="The run's points">
        {({ points }) => {
          const others = points.filter((p) => p.id !== point.id).map((p) => ({ value: p.id, text: title(p) }));
          return <Picker name="Beside" value={address.text("beside")} options={[{ value: "", text: "No other point" }, ...others]} onPick={(other) => address.navigate({ beside: other || null })} />;
        }}
      </LoadedPart>
    </div>
  );
}
