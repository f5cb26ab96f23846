package changelog

import (
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

// expand gives the requests their rows. A part goes to the first entry that
// names it, once for throughput and once for evals.
func (p *planner) expand() {
	if len(p.requests) > 0 && p.requests[0].AppendOnly && !p.checkAppendScope() {
		return
	}
	// The widest selection of evals goes first, so that it wins a config that two entries name.
	var wide, rest []request
	for _, r := range p.requests {
		if r.AllEvals {
			wide = append(wide, r)
		} else {
			rest = append(rest, r)
		}
	}
	measured, evaluated := map[part]bool{}, map[part]bool{}
	for _, r := range append(wide, rest...) {
		if !r.EvalsOnly && !r.AllEvals && !p.change.EvalsOnly {
			p.addThroughput(r, measured)
		}
		if !r.AppendOnly && !r.NoEvals {
			p.addEvals(r, evaluated)
		}
	}
	if p.change.TrimConc {
		p.trim()
	}
}

func (p *planner) addThroughput(r request, taken map[part]bool) {
	for _, g := range groups(r, taken) {
		rows := p.rows(p.Catalog, g, matrix.NoEvals)
		if r.AppendOnly {
			rows = p.appended(r, g, rows)
		}
		p.Throughput = append(p.Throughput, rows...)
	}
}

func (p *planner) addEvals(r request, taken map[part]bool) {
	mode := matrix.EvalsOnly
	if r.AllEvals || p.change.AllEvals {
		mode = matrix.AllEvals
	}
	for _, g := range groups(r, taken) {
		p.Evals = append(p.Evals, slices.DeleteFunc(p.rows(p.Catalog, g, mode), func(row matrix.Row) bool {
			return row.MultiNode() && row.Prefill.EP < r.EvalMinPrefillEP
		})...)
	}
}

// A group is configs that are expanded together, which matters to eval marking.
type group struct {
	keys      []string
	scenarios []catalog.Scenario
}

// groups takes the parts of r that are still free, and groups its configs by
// the scenarios that they had left.
func groups(r request, taken map[part]bool) (all []group) {
	for _, config := range r.configs {
		free := slices.DeleteFunc(r.scenarios(), func(s catalog.Scenario) bool { return taken[part{config.Key, s}] })
		if len(free) == 0 {
			continue
		}
		for _, s := range free {
			taken[part{config.Key, s}] = true
		}
		i := slices.IndexFunc(all, func(g group) bool { return slices.Equal(g.scenarios, free) })
		if i < 0 {
			i, all = len(all), append(all, group{scenarios: free})
		}
		all[i].keys = append(all[i].keys, config.Key)
	}
	return all
}

func (p *planner) rows(c *catalog.Catalog, g group, mode matrix.Evals) []matrix.Row {
	rows, err := matrix.TestConfig(c, matrix.TestConfigOptions{Keys: g.keys, Options: matrix.Options{Scenarios: g.scenarios, Evals: mode}})
	if err != nil {
		p.faults = append(p.faults, catalogFaults(err, "")...)
	}
	return rows
}

// trim keeps the lowest concurrency of each recipe. A multi-node agentic row
// holds one concurrency, and upstream's pinned dialect keeps them all.
func (p *planner) trim() {
	rows, recipes := p.Throughput, make([]string, len(p.Throughput))
	lowest, spared := map[string]int{}, 0
	for i := range rows {
		r := &rows[i]
		r.Conc = []int{slices.Min(r.Conc)}
		if r.MultiNode() && (!r.Agentic() || r.Config.Dialect == catalog.Pinned) {
			if r.Agentic() {
				spared++
			}
			continue
		}
		recipes[i] = r.Fingerprint()
		if first, ok := lowest[recipes[i]]; !ok || r.Conc[0] < rows[first].Conc[0] {
			lowest[recipes[i]] = i
		}
	}
	p.Throughput = nil
	for i, r := range rows {
		if recipes[i] == "" || lowest[recipes[i]] == i {
			p.Throughput = append(p.Throughput, r)
		}
	}
	if spared > 1 {
		p.faults.Warn(diag.Place{File: p.change.head.log.name}, "not-trimmed",
			fmt.Sprintf("trimming leaves all %d multi-node agentic rows, as upstream's does", spared), "")
	}
}
