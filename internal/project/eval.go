package project

import (
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/plan/policy"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// An EvalRequest says which evals a run has. The zero value asks for none but
// those of a change's plan.
type EvalRequest struct {
	// Add adds evals to the throughput rows, and Only puts them in their place.
	Add, Only bool
	// Data and Limit, where set, replace those of the recipes.
	Data  string
	Limit int
	// Tasks and Reference do the same. A run's id may stand for its folder.
	Tasks     []string `json:",omitempty"`
	Reference []string `json:",omitempty"`
}

// Adjusts reports whether the request replaces anything of the recipes.
func (r EvalRequest) Adjusts() bool {
	return r.Data != "" || r.Limit != 0 || len(r.Tasks)+len(r.Reference) > 0
}

// withEvals returns the rows to run, given the throughput rows that o selects.
// The evals are those that upstream marks. It marks only long rows under high
// load, so a config that it passes over gets one at its highest concurrency.
func (p *Project) withEvals(rows []matrix.Row, o matrix.TestConfigOptions, r EvalRequest) ([]matrix.Row, error) {
	if !r.Add && !r.Only {
		return rows, nil
	}
	o.Evals = matrix.EvalsOnly
	evals, err := matrix.TestConfig(p.Catalog, o)
	index := map[string]int{} // of a config's eval in evals
	for i, row := range evals {
		index[row.Key] = i
	}
	marked := len(evals)
	for _, row := range rows {
		row.Eval = matrix.Eval{Marked: true, RunEval: true, EvalOnly: true, EvalConc: slices.Max(row.Conc)}
		if i, has := index[row.Key]; !has {
			index[row.Key], evals = len(evals), append(evals, row)
		} else if i >= marked && row.EvalConc > evals[i].EvalConc {
			evals[i] = row
		}
	}
	if r.Only {
		return evals, err
	}
	return append(rows, evals...), err
}

// evalInputs reads the thresholds, if any of rows is an eval.
func (p *Project) evalInputs(rows []matrix.Row, r EvalRequest) (in sweep.EvalInputs, err error) {
	in.Data, in.Limit, in.Tasks = r.Data, r.Limit, r.Tasks
	for _, path := range r.Reference {
		in.Reference = append(in.Reference, RunPath(path))
	}
	if slices.ContainsFunc(rows, func(row matrix.Row) bool { return row.EvalOnly }) {
		in.Thresholds, err = policy.LoadThresholds(p.files)
	}
	return in, err
}

// unusedFloors warns of each model in the thresholds that no config has as its model-prefix.
func (p *Project) unusedFloors(t policy.Thresholds) (warnings diag.List) {
	var prefixes []string
	for _, config := range p.Catalog.Configs {
		prefixes = append(prefixes, config.ModelPrefix)
	}
	prefixes = slices.Compact(slices.Sorted(slices.Values(prefixes)))
	for _, model := range t.UnknownModels(prefixes) {
		warnings.Warn(diag.Place{File: t.File}, "unused-floor", fmt.Sprintf("models.%s matches the model-prefix of no config", model), diag.Suggest(model, prefixes))
	}
	return warnings
}
