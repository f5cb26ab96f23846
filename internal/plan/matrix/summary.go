package matrix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// Totals counts a set of rows.
type Totals struct {
	Configs, Rows, Points, Evals int
	MostGPUs                     int // of one row
	GPUs                         int // if all rows ran at once
}

// Count returns the totals of rows.
func Count(rows []Row) Totals {
	t := Totals{Rows: len(rows)}
	keys := map[string]bool{}
	for i := range rows {
		r := &rows[i]
		keys[r.Key] = true
		t.Points += len(r.Conc)
		t.GPUs += r.GPUs()
		t.MostGPUs = max(t.MostGPUs, r.GPUs())
		if r.RunEval {
			t.Evals++
		}
	}
	t.Configs = len(keys)
	return t
}

// ByItem splits rows into the runs that come from one search-space item.
func ByItem(rows []Row) [][]Row {
	var groups [][]Row
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && sameItem(&rows[0], &rows[n]) {
			n++
		}
		groups, rows = append(groups, rows[:n:n]), rows[n:]
	}
	return groups
}

// EvalsAt reports whether the row's eval runs at one of its concurrencies.
func (r Row) EvalsAt(conc int) bool {
	return r.RunEval && (r.EvalConc == 0 || r.EvalConc == conc)
}

// Layout describes the row's setup for people: "tp8 ep8 dpa mtp", or
// "2×tp4 + 1×tp8" for prefill and decode workers. Defaults are left out.
func (r Row) Layout() string {
	var words []string
	if r.MultiNode() {
		words = append(words, fmt.Sprintf("%d×%s", r.Prefill.NumWorker, layout(r.Prefill.Sizes)))
		if r.Decode.NumWorker > 0 {
			words = append(words, fmt.Sprintf("+ %d×%s", r.Decode.NumWorker, layout(r.Decode.Sizes)))
		}
	} else if r.TP > 0 {
		words = append(words, layout(r.Sizes))
	}
	words = append(words, r.SpecDecoding, r.KVOffloading)
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" || w == "none" }), " ")
}

func layout(p catalog.Sizes) string {
	text := fmt.Sprintf("tp%d", p.TP)
	for _, size := range []struct {
		name string
		n    int
	}{{"pp", p.PP}, {"dcp", p.DCPSize}, {"pcp", p.PCPSize}, {"dwdp", p.DWDPSize}, {"ep", p.EP}} {
		if size.n > 1 {
			text += fmt.Sprintf(" %s%d", size.name, size.n)
		}
	}
	if p.DPAttention {
		text += " dpa"
	}
	return text
}
