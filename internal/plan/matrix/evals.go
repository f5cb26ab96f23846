package matrix

import (
	"slices"

	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// leastEvalConc is the lowest concurrency at which an eval is worth its time.
const leastEvalConc = 16

// markEvals marks rows in place, and returns those that the options keep.
func markEvals(rows []Row, o Options) []Row {
	if o.Evals != NoEvals {
		rows = mark(rows, o.Evals)
	}
	if o.TrimConc {
		rows = trimMarked(rows)
	}
	switch o.Evals {
	case Smoke:
		return smoke(rows)
	case EvalsOnly, AllEvals:
		rows = slices.DeleteFunc(rows, func(r Row) bool { return !r.RunEval })
		for i := range rows {
			rows[i].EvalOnly = true
		}
	}
	return rows
}

func mark(rows []Row, mode Evals) []Row {
	for i := range rows {
		rows[i].Marked = true
	}
	if mode == AllEvals {
		rows = markAll(rows)
	} else {
		markFew(rows, mode == EvalsOnly)
	}
	return markLater(rows, mode)
}

// An evalGroup is the rows among which one or two evals stand for all.
type evalGroup struct {
	scenario                            catalog.Scenario
	model, runner, framework, precision string
	specDecoding, image                 string
	dpAttn                              bool
}

// deployment is the widest group: one model on one runner and framework.
func (r *Row) deployment() evalGroup {
	return evalGroup{scenario: r.Scenario, model: r.Model, runner: r.Runner, framework: r.Framework, precision: r.Precision}
}

// evalGroup returns a shape for a multi-node row, and else an evalGroup.
func (r *Row) evalGroup() any {
	g := r.deployment()
	switch {
	case r.MultiNode():
		return r.shape()
	case !r.Agentic():
		g.specDecoding, g.dpAttn = r.SpecDecoding, r.DPAttention
	case r.dialect() != catalog.Pinned:
		g.specDecoding, g.dpAttn, g.image = r.SpecDecoding, r.DPAttention, r.Image
	}
	return g
}

func (r *Row) canEval() bool { return r.Agentic() || r.ISL == 8192 && r.OSL == 1024 }

func (r *Row) topConc() int { return slices.Max(r.Conc) }

// markFew marks the highest concurrency of each group, and for single-node
// fixed rows the median too. In the pinned dialect agentic rows count only on
// request.
func markFew(rows []Row, agentic bool) {
	groups := map[any][]*Row{}
	for i := range rows {
		r := &rows[i]
		wanted := !r.Agentic() || agentic || r.dialect() != catalog.Pinned
		eligible := r.topConc() >= leastEvalConc || r.Agentic() && !r.MultiNode()
		if r.canEval() && wanted && eligible {
			g := r.evalGroup()
			groups[g] = append(groups[g], r)
		}
	}
	for _, group := range groups {
		if first := group[0]; first.MultiNode() || first.Agentic() {
			markHighest(group)
			continue
		}
		var concs []int
		for _, r := range group {
			concs = append(concs, r.Conc[0])
		}
		slices.Sort(concs)
		concs = slices.Compact(concs)
		for _, r := range group {
			r.RunEval = r.Conc[0] == concs[len(concs)-1] || r.Conc[0] == concs[len(concs)/2]
		}
	}
}

// markHighest marks the first row that has the group's highest concurrency.
func markHighest(group []*Row) {
	best := slices.MaxFunc(group, func(a, b *Row) int { return a.topConc() - b.topConc() })
	best.RunEval = true
	if best.MultiNode() {
		best.EvalConc = best.topConc()
	}
}

// markAll marks every row that can be, and merges the multi-node rows of one
// shape into the first of them, so that they share a boot.
func markAll(rows []Row) []Row {
	out := rows[:0]
	first := map[shape]int{}
	for _, r := range rows {
		r.RunEval = r.canEval()
		if r.RunEval && r.MultiNode() {
			s := r.shape()
			if i, ok := first[s]; ok {
				out[i].Conc = append(out[i].Conc, r.Conc...)
				continue
			}
			first[s], r.Conc = len(out), slices.Clone(r.Conc)
		}
		out = append(out, r)
	}
	for _, i := range first {
		r := &out[i]
		slices.Sort(r.Conc)
		r.Conc = slices.Compact(r.Conc)
		if r.Agentic() {
			r.EvalConc = r.topConc()
		} else {
			r.EvalAllConcs = true
		}
	}
	return out
}
