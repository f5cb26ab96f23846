import { Fragment } from "preact";
import type { ChartPoint } from "../api";
import { Swatch } from "../chart/Marker";
import { dateText, loadCell } from "../format";
import { Notes, notesColumn } from "../parts/notes";
import type { Column } from "../parts/Table";
import { byRate } from "../workload";
import type { Entry } from "./entries";
import { describe, type Figure, figureColumns } from "./figures";
import { PointDetails } from "./PointDetails";

interface Props {
  entries: Entry[];
  figures: Figure[];
  /** The id of the point whose details are open. */
  pinned: string;
  onPin: (pointID: string | null) => void;
}

const statusWords: Record<ChartPoint["status"], string> = {
  frontier: "Frontier",
  dominated: "",
  suspect: "Suspect",
  no_figure: "No figure",
  within_limits: "Within limits",
  over_limits: "Over limits",
  not_sustained: "Not sustained",
};
const otherColumns = 5;

export function PointTable({ entries, figures, pinned, onPin }: Props) {
  return (
    <div class="table" role="region" aria-label="Points" tabindex={0}>
      <table>
        <thead>
          <tr>
            <th scope="col">Topology</th>
            <th scope="col" class="number">
              GPUs
            </th>
            <th scope="col" class="number">
              {entries.some((e) => byRate(e.point)) ? "Rate" : "Conc."}
            </th>
            {figures.map((f) => (
              <th key={f.name} scope="col" class="number">
                {f.name}
                <small>{f.unit}</small>
              </th>
            ))}
            <th scope="col">Status</th>
            <th scope="col">Launch</th>
          </tr>
        </thead>
        {groups(entries).map(([first, ...rest]) => (
          <tbody key={first.id}>
            <tr>
              <th scope="rowgroup" colspan={figures.length + otherColumns}>
                <div class="heading">
                  <Swatch look={first.curve} />
                  {first.curve.name} <small>{first.point.config_key}</small>
                </div>
              </th>
            </tr>
            {[first, ...rest].map((entry) => (
              <Row key={entry.id} entry={entry} figures={figures} open={entry.id === pinned} onPin={onPin} />
            ))}
          </tbody>
        ))}
      </table>
    </div>
  );
}

/** Gathers neighbours of one curve and config. */
function groups(entries: Entry[]): [Entry, ...Entry[]][] {
  const all: [Entry, ...Entry[]][] = [];
  for (const entry of entries) {
    const last = all.at(-1);
    if (last?.[0].curve === entry.curve && last[0].point.config_key === entry.point.config_key) last.push(entry);
    else all.push([entry]);
  }
  return all;
}

function Row({ entry: { id, point }, figures, open, onPin }: { entry: Entry; figures: Figure[]; open: boolean; onPin: Props["onPin"] }) {
  return (
    <Fragment>
      <tr class="row">
        <td>{point.parallelism}</td>
        <td class="number">{point.num_gpus || "–"}</td>
        <td class="number">{loadCell(point)}</td>
        {figures.map((f) => {
          const { value, interval } = describe(point, f);
          return (
            <td key={f.name} class="number">
              {value}
              {interval && <small>{interval}</small>}
            </td>
          );
        })}
        <td>{statusWords[point.status] && <span class="tag" data-word={point.status}>{statusWords[point.status]}</span>}</td>
        <td>
          <button type="button" class="link" aria-expanded={open} onClick={() => onPin(open ? null : id)}>
            Details
          </button>
        </td>
      </tr>
      {!open && !!point.notes?.length && (
        <tr class="open">
          <td colspan={figures.length + otherColumns}>
            <div class="below">
              <Notes notes={point.notes} />
            </div>
          </td>
        </tr>
      )}
      {open && (
        <tr class="open">
          <td colspan={figures.length + otherColumns}>
            <PointDetails point={point} figures={figures} />
          </td>
        </tr>
      )}
    </Fragment>
  );
}

const rateColumn: Column<Entry> = { name: "Rate", unit: "req/s", value: (e) => e.point.request_rate };

/** The table's rows for a spreadsheet, each with all that is needed to read it alone. */
export function csvColumns(subject: Record<string, string>, figures: Figure[], rates: boolean): Column<Entry>[] {
  return [
    ...Object.entries(subject).map(([name, text]) => ({ name, value: () => text })),
    { name: "Curve", value: (e) => e.curve.name },
    { name: "Config", value: (e) => e.point.config_key },
    { name: "Topology", value: (e) => e.point.parallelism },
    { name: "GPUs", value: (e) => e.point.num_gpus || undefined },
    ...(rates ? [rateColumn] : []),
    { name: "Concurrency", value: (e) => e.point.conc || undefined },
    ...figureColumns(figures, (e: Entry) => e.point),
    { name: "Status", value: (e) => e.point.status.replace("_", " ") },
    { name: "Not drawn for", value: (e) => e.point.lacks },
    { name: "Best of its accelerator", value: (e) => String(e.point.on_envelope ?? false) },
    { name: "Image", value: (e) => e.point.image },
    { name: "Date", value: (e) => dateText(e.point) },
    { name: "Run", value: (e) => e.point.run_id },
    { name: "Standing", value: (e) => e.point.standing },
    notesColumn((e) => e.point.notes),
  ];
}
