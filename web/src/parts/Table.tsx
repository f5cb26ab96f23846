import { type ComponentChildren, Fragment } from "preact";

export interface Column<Row> {
  name: string;
  unit?: string;
  /** The cell as CSV holds it, and as the table does unless there is a show. */
  value: (row: Row) => string | number | null | undefined;
  show?: (row: Row) => ComponentChildren;
  number?: boolean;
}

interface Props<Row> {
  name: string;
  columns: Column<Row>[];
  rows: Row[];
  chosen?: Row;
  /** What stands under a row, across all columns. */
  below?: (row: Row) => ComponentChildren;
}

export function Table<Row>({ name, columns, rows, chosen, below }: Props<Row>) {
  return (
    <div class="table" role="region" aria-label={name} tabindex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((c, i) => (
              <th key={i} scope="col" class={c.number ? "number" : undefined}>
                {c.name}
                {c.unit && <small>{c.unit}</small>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, n) => {
            const more = below?.(row);
            return (
              <Fragment key={n}>
                <tr class={row === chosen ? "row chosen" : "row"}>
                  {columns.map((c, i) => (
                    <td key={i} class={c.number ? "number" : undefined}>
                      {c.show ? c.show(row) : (c.value(row) ?? "–")}
                    </td>
                  ))}
                </tr>
                {more && (
                  <tr class="open">
                    <td colspan={columns.length}>
                      <div class="below">{more}</div>
                    </td>
                  </tr>
                )}
              </Fragment>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

/** The columns that some row has a value for. */
export function filled<Row>(columns: Column<Row>[], rows: Row[]): Column<Row>[] {
  return columns.filter((column) => rows.some((row) => column.value(row) !== undefined));
}

/** The lines of a CSV file, the header first. */
export type Sheet = ReturnType<Column<unknown>["value"]>[][];

/** The same columns, for a CSV file. */
export function csvOf<Row>(columns: Column<Row>[], rows: Row[]): Sheet {
  return [columns.map((c) => (c.unit ? `${c.name} (${c.unit})` : c.name)), ...rows.map((row) => columns.map((c) => c.value(row)))];
}
