package cli

import (
	"fmt"
	"io"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/store"
)

// printAPIs lists the hosted APIs, and says whether to rent GPUs or call one.
func printAPIs(w io.Writer, r answer.Ranking) {
	if r.RentOrCall == "" {
		return
	}
	fmt.Fprint(w, "\nRent GPUs or call the API?\n")
	t := newTable(table.Row{"Hosted API", "$/M tok", "$/1k req", "tok/s/user", "TTFT s", "Served tok/s", "GPUs win from", "$/month", "Date"}, 2, 3, 4, 5, 6, 7, 8)
	for _, api := range r.APIs {
		p := api.Point
		t.AppendRow(table.Row{
			diag.Printable(api.Name), amount(api.Cost), amount(api.RequestCost), amount(p.Interactivity), amount(p.TTFT),
			amount(api.Served), amount(orZero(api.Flip).From), amount(api.USDPerMonth), store.DateText(p.Date, p.DateAssumed),
		})
	}
	if len(r.APIs) > 0 {
		fmt.Fprintf(w, "%s\n\n", t.Render())
	}
	sayf(w, "%s", r.RentOrCall)
}
