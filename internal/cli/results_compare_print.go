package cli

import (
	"fmt"
	"io"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/compare"
)

func printComparison(w io.Writer, r compare.Report) {
	sayf(w, "%s", r.Summary())
	for _, note := range r.Notes {
		sayf(w, "%s", note)
	}
	for _, c := range r.Curves {
		fmt.Fprintln(w)
		sayf(w, "%s: %s", c.Name, c.Summary())
		if rows := c.Table(); len(rows) > 1 {
			t := newTable(printableRow(rows[0]), 2, 3, 4, 5, 6, 7)
			for _, row := range rows[1:] {
				t.AppendRow(printableRow(row))
			}
			fmt.Fprintln(w, t.Render())
		}
		for _, remark := range c.Remarks() {
			sayf(w, " %s", remark)
		}
	}
}

func printableRow(cells []string) (row table.Row) {
	for _, cell := range cells {
		row = append(row, diag.Printable(cell))
	}
	return row
}
