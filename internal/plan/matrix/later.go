package matrix

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/infersweep/infersweep/internal/plan/catalog"
)

const defaultEvalFramework = "lm-eval"

//go:embed suites.json
var suitesJSON []byte

type suite struct{ Framework, Suite string }

// vendorSuites holds, by model prefix, the eval that later dialects run on
// every agentic row of that model.
var vendorSuites = sync.OnceValue(func() (suites map[string]suite) {
	if err := json.Unmarshal(suitesJSON, &suites); err != nil {
		panic(err)
	}
	return suites
})

// markLater adds the marking rules of later dialects, to their rows only.
func markLater(rows []Row, mode Evals) []Row {
	later := laterRows(rows)
	markSmallDeployments(later)
	var extra []Row
	for _, r := range later {
		if r.RunEval {
			r.EvalFramework = defaultEvalFramework
		}
		vendor, ok := vendorSuites()[r.ModelPrefix]
		if !ok || !r.Agentic() {
			continue
		}
		if r.RunEval { // its own eval moves to a row that does nothing else
			extra = append(extra, *r)
			extra[len(extra)-1].EvalOnly = true
		}
		r.RunEval, r.EvalFramework, r.EvalSuite = true, vendor.Framework, vendor.Suite
		if r.MultiNode() {
			r.EvalConc = r.topConc()
		}
	}
	for i := range extra {
		later = append(later, &extra[i])
	}
	if mode != AllEvals {
		unmarkRepeats(later)
	}
	return append(rows, slices.DeleteFunc(extra, func(r Row) bool { return !r.RunEval })...)
}

// markSmallDeployments gives one eval to each multi-node agentic deployment
// whose concurrencies are all too low to get one otherwise.
func markSmallDeployments(rows []*Row) {
	groups := map[evalGroup][]*Row{}
	for _, r := range rows {
		if r.Agentic() && r.MultiNode() {
			groups[r.deployment()] = append(groups[r.deployment()], r)
		}
	}
	for _, group := range groups {
		if !slices.ContainsFunc(group, func(r *Row) bool { return r.RunEval }) {
			markHighest(group)
		}
	}
}

// unmarkRepeats leaves one of the evals that would give the same answer: the
// first without offloading, else the first.
func unmarkRepeats(rows []*Row) {
	kept := map[string]*Row{}
	for _, r := range rows {
		if !r.RunEval {
			continue
		}
		key := r.evalIdentity()
		first := kept[key]
		switch {
		case first == nil:
			kept[key] = r
		case first.KVOffloadBackend != nil && r.KVOffloadBackend == nil:
			first.Eval, kept[key] = Eval{Marked: true, EvalOnly: first.EvalOnly}, r
		default:
			r.Eval = Eval{Marked: true, EvalOnly: r.EvalOnly}
		}
	}
}

func (r *Row) evalIdentity() string {
	parts := []any{r.deployment(), r.ModelPrefix, r.SpecDecoding, r.Disagg, r.EvalSuite, r.ISL, r.OSL, r.topConc(), r.TP, r.EP, r.DPAttention}
	if r.MultiNode() {
		for _, w := range []*catalog.Worker{r.Prefill, r.Decode} {
			parts = append(parts, w.NumWorker, w.TP, w.EP, w.DPAttention)
		}
	}
	return fmt.Sprintf("%#v", parts)
}
