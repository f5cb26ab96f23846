package project

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// A Request says what to measure.
type Request struct {
	// Keys are config keys and patterns. BaseRef instead asks for the plan of
	// the changelog's new entries. With neither, every config is measured.
	Keys    []string
	BaseRef string
	// Rows, if not nil, are measured in place of either.
	Rows []matrix.Row
	// These narrow the rows, where they are not empty.
	Scenarios []catalog.Scenario
	SeqLens   []string
	Concs     []int

	Timeouts recipe.Timeouts
	Hold     bool
	Profile  bool `json:",omitempty"`
	Evals    EvalRequest
	Replays  sweep.ReplayInputs

	between func(grid []int) []int // as in [sweep.Inputs]
}

// asked returns the command that makes the request, less its options.
func (r Request) asked() []string {
	words := append([]string{"run"}, r.Keys...)
	if r.BaseRef != "" {
		words = append(words, "--base-ref", r.BaseRef)
	}
	return words
}

func (r Request) wholeConfigs() bool { return len(r.Concs) == 0 && r.BaseRef == "" }

// Plan resolves a request for this machine.
func (p *Project) Plan(ctx context.Context, r Request, machine executor.Machine) (*sweep.Plan, error) {
	plans, err := p.Plans(ctx, r, machine, []sweep.Variant{{}})
	if err != nil {
		return nil, err
	}
	return plans[0], nil
}

// Plans resolves a request once for each variant.
func (p *Project) Plans(ctx context.Context, r Request, machine executor.Machine, variants []sweep.Variant) ([]*sweep.Plan, error) {
	rows, entries, err := p.rows(ctx, r)
	if err != nil {
		return nil, err
	}
	warnings := matrix.Warnings(p.Catalog, rows)
	if err := refuseMislabelled(warnings); err != nil {
		return nil, err
	}
	chosen := func(c *catalog.Config) bool {
		return slices.ContainsFunc(rows, func(row matrix.Row) bool { return row.Key == c.Key })
	}
	if err := mixedModels(p.files, p.Catalog, chosen).Err(); err != nil {
		return nil, err
	}
	if err := staleImports(p.importer(), chosen).Err(); err != nil {
		return nil, err
	}
	in := sweep.Inputs{
		Catalog: p.Catalog, Rows: rows, Book: p.Book, Timeouts: r.Timeouts, Hold: r.Hold, Profile: r.Profile, Replays: r.Replays, Between: r.between,
		Pools: &sweep.Pools{Declared: p.Settings.Pools, Machine: machine},
	}
	if in.Evals, err = p.evalInputs(rows, r.Evals); err != nil {
		return nil, err
	}
	policy, err := matrix.LoadPolicy(p.files)
	if err != nil {
		return nil, err
	}
	if policy != nil {
		in.Priority = func(row matrix.Row) float64 { return policy.Priority(row, matrix.Trigger{}) }
	}
	plans := sweep.NewPlans(ctx, in, variants)
	for _, plan := range plans {
		plan.Changelog = entries
		plan.Faults = slices.Concat(plan.Faults, p.Warnings, warnings, p.unusedFloors(in.Evals.Thresholds))
	}
	return plans, nil
}

// refuseMislabelled makes errors of the warnings whose points would get a wrong label.
func refuseMislabelled(warnings diag.List) error {
	var faults diag.List
	for _, f := range warnings {
		if f.Rule == catalog.RuleWrongPrecision {
			faults.Add(f.Place, f.Rule, f.Message, f.Fix)
		}
	}
	return faults.Err()
}

// rows also returns the changelog entries that ask for them, if any do.
func (p *Project) rows(ctx context.Context, r Request) (rows []matrix.Row, entries any, err error) {
	if r.Rows != nil {
		return r.Rows, nil, nil
	} else if r.BaseRef == "" {
		rows, err = p.keyedRows(r)
		return rows, nil, err
	}
	plan, err := changelog.MakePlan(ctx, changelog.Options{BaseRef: r.BaseRef})
	if err != nil {
		return nil, nil, err
	}
	p.Warnings = append(p.Warnings, plan.Warnings...)
	return plan.Rows(), plan.Metadata(), nil
}

func (p *Project) keyedRows(r Request) ([]matrix.Row, error) {
	o := matrix.TestConfigOptions{Keys: r.Keys, Conc: r.Concs, Options: matrix.Options{Scenarios: r.Scenarios, SeqLens: r.SeqLens, Evals: matrix.NoEvals}}
	if len(o.Keys) == 0 {
		o.Keys = []string{"*"}
	}
	o.SeqLens = slices.Clone(o.SeqLens)
	for i, typed := range o.SeqLens {
		var ok bool
		if o.SeqLens[i], ok = catalog.ParseSeqLen(typed); !ok {
			return nil, diag.WithFix(fmt.Errorf("--seq-lens cannot be %q", typed), "give an input and an output length, such as 8k1k or 128/32")
		}
	}
	rows, err := matrix.TestConfig(p.Catalog, o)
	if err != nil {
		return nil, err
	}
	const fix = "see the rows with: infersweep matrix full-sweep --format table"
	unmatched := o.Unmatched(p.Catalog)
	if len(rows) == 0 {
		return nil, diag.WithFix(errors.New(strings.Join(append([]string{"no row is left to measure"}, unmatched...), "; ")), fix)
	}
	for _, message := range unmatched {
		p.Warnings.Warn(diag.Place{File: "configs"}, "unmatched-filter", message, fix)
	}
	return p.withEvals(rows, o, r.Evals)
}
