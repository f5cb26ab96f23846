// The effects that "run --vary" and "explain" found, as text and as columns.
import type { Effect } from "../api";
import { change } from "../format";
import type { Column } from "../parts/Table";

export function effectText({ change: share, interval }: Effect): string {
  return change(share) + (interval ? ` (${interval.map(change).join(" to ")})` : "");
}

/** An effect and the ends of its interval, as shares, for a spreadsheet. */
export function effectColumns<Row>(name: string, of: (row: Row) => Effect | undefined): Column<Row>[] {
  return [
    { name, value: (row) => of(row)?.change },
    { name: `${name}, 95% from`, value: (row) => of(row)?.interval?.[0] },
    { name: `${name}, 95% to`, value: (row) => of(row)?.interval?.[1] },
  ];
}

/** An effect as one column of a table. */
export function effectColumn<Row>(name: string, of: (row: Row) => Effect | undefined): Column<Row> {
  const value = (row: Row) => {
    const effect = of(row);
    return effect && effectText(effect);
  };
  return { name, unit: "95% interval", number: true, value };
}
