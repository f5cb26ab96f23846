import { Fragment } from "preact";
import type { Entry, Kind } from "../chart/layout";
import { Swatch } from "../chart/Marker";
import { describe, figures } from "../figures";
import { PointDetails } from "../PointDetails";

interface Props {
  entries: Entry[];
  /** The id of the point whose details are open. */
  pinned: string;
  onPin: (pointID: string | null) => void;
}

const status: Record<Kind, string> = { frontier: "Frontier", dominated: "", suspect: "Suspect" };
const columns = figures.length + 5;

export function Table({ entries, pinned, onPin }: Props) {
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
              Conc.
            </th>
            {figures.map((f) => (
              <th key={f.metric} scope="col" class="number">
                {f.name}
                <small>{f.unit}</small>
              </th>
            ))}
            <th scope="col">Status</th>
            <th scope="col">Launch</th>
          </tr>
        </thead>
        {groups(entries).map(([first, ...rest]) => (
          <tbody key={first.point.id}>
            <tr>
              <th scope="rowgroup" colspan={columns}>
                <div class="heading">
                  <Swatch look={first.curve} />
                  {first.curve.name} <small>{first.point.config_key}</small>
                </div>
              </th>
            </tr>
            {[first, ...rest].map((entry) => (
              <Row key={entry.point.id} entry={entry} open={entry.point.id === pinned} onPin={onPin} />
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

function Row({ entry: { point, kind }, open, onPin }: { entry: Entry; open: boolean; onPin: Props["onPin"] }) {
  return (
    <Fragment>
      <tr class="row">
        <td>{point.parallelism}</td>
        <td class="number">{point.num_gpus}</td>
        <td class="number">{point.conc}</td>
        {figures.map((f) => {
          const { value, interval } = describe(point, f);
          return (
            <td key={f.metric} class="number">
              {value}
              {interval && <small>{interval}</small>}
            </td>
          );
        })}
        <td>{status[kind] && <span class={`tag ${kind}`}>{status[kind]}</span>}</td>
        <td>
          <button type="button" class="link" aria-expanded={open} onClick={() => onPin(open ? null : point.id)}>
            Details
          </button>
        </td>
      </tr>
      {open && (
        <tr class="open">
          <td colspan={columns}>
            <PointDetails point={point} />
          </td>
        </tr>
      )}
    </Fragment>
  );
}
