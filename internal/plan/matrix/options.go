package matrix

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// Evals says which rows are marked for an accuracy eval, and which are kept.
type Evals int

// The ways to treat evals.
const (
	MarkEvals Evals = iota // mark a few rows, and keep all
	NoEvals                // mark none
	EvalsOnly              // mark a few, agentic ones too, and keep only those
	AllEvals               // mark all that can be, and keep only those
	Smoke                  // the lowest concurrency of each setup, and then a few evals alone
)

// Options are those that both sweeps take. An empty filter lets all through.
type Options struct {
	Scenarios []catalog.Scenario
	// SeqLens holds names such as "8k1k". It filters fixed rows only.
	SeqLens []string
	// RunnerNodeFilter gives a row for each of the label's nodes that contains it.
	RunnerNodeFilter string
	Evals            Evals
	// TrimConc keeps the lowest concurrency of each setup, once evals are marked.
	TrimConc bool
}

// FullSweepOptions are the flags of upstream's full-sweep. The zero value
// selects everything.
type FullSweepOptions struct {
	Options
	// ModelPrefixes match the start of the config key, not its model-prefix.
	ModelPrefixes, Precisions, Frameworks, RunnerTypes []string
	// Neither of these means both.
	SingleNode, MultiNode bool
	// StepSize multiplies the concurrency along a range. Zero means 2.
	StepSize int
	// A limit is nil when there is none. MaxTP drops and MaxEP lowers, both in
	// single-node fixed items only.
	MinConc, MaxConc, MaxTP, MaxEP *int
}

// TestConfigOptions are the flags of upstream's test-config.
type TestConfigOptions struct {
	Options
	Keys []string // config keys and patterns
	Conc []int    // the concurrencies to keep
	// ExpNames keeps the rows of these names. Each must be that of exactly one.
	ExpNames []string
}

// FullSweep returns the rows of all configs that pass the filters.
func FullSweep(c *catalog.Catalog, o FullSweepOptions) ([]Row, error) {
	if o.StepSize < 0 || o.StepSize == 1 {
		return nil, errors.New("the step size must be above 1")
	}
	for _, label := range o.RunnerTypes {
		if _, ok := c.Runners.Nodes[label]; !ok {
			return nil, diag.WithFix(fmt.Errorf("runner type %q is not in %s", label, c.Runners.File), "%s", diag.Suggest(label, c.Runners.Labels))
		}
	}
	e := expansion{Options: o.Options, choose: o.choose}
	for _, config := range c.Configs {
		if o.selects(config) {
			e.config(config, o.runners(config.Runner, c.Runners.Nodes[config.Runner]))
		}
	}
	return e.finish()
}

// TestConfig returns the rows of the configs that o.Keys select, in that order.
func TestConfig(c *catalog.Catalog, o TestConfigOptions) ([]Row, error) {
	configs, err := c.Select(o.Keys)
	if err != nil {
		return nil, err
	}
	e := expansion{Options: o.Options, choose: o.choose, expNames: o.ExpNames}
	for _, config := range configs {
		candidates := []string{config.Runner}
		if o.RunnerNodeFilter != "" {
			candidates = distinct(append(candidates, c.Runners.Nodes[config.Runner]...))
		}
		e.config(config, o.runners(config.Runner, candidates))
	}
	return e.finish()
}

func (o Options) runners(label string, candidates []string) []string {
	if o.RunnerNodeFilter == "" {
		return []string{label}
	}
	return keep(candidates, func(node string) bool { return strings.Contains(node, o.RunnerNodeFilter) })
}

func (o FullSweepOptions) selects(c *catalog.Config) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(c.Key, prefix) }
	return (len(o.ModelPrefixes) == 0 || slices.ContainsFunc(o.ModelPrefixes, hasPrefix)) &&
		passes(o.Precisions, c.Precision) && passes(o.Frameworks, c.Framework) && passes(o.RunnerTypes, c.Runner) &&
		(o.SingleNode == o.MultiNode || o.MultiNode == c.MultiNode)
}

func (o FullSweepOptions) choose(item *catalog.Item, row *Row) []int {
	step, low, high := max(o.StepSize, 2), limit(o.MinConc, 1), limit(o.MaxConc, catalog.MaxConc)
	if row.Scenario != catalog.Fixed {
		return keep(concurrencies(item, step), func(conc int) bool { return low <= conc && conc <= high })
	}
	if low <= 0 || high <= 0 {
		return nil
	}
	if !row.MultiNode() {
		if row.TP > limit(o.MaxTP, row.TP) || limit(o.MaxEP, 1) <= 0 {
			return nil
		}
		row.EP = min(row.EP, limit(o.MaxEP, row.EP))
		if item.ConcList == nil && item.ConcEnd >= low { // upstream cuts this kind of range before stepping
			return steps(min(max(item.ConcStart, low), high), min(item.ConcEnd, high), step)
		}
	}
	above := keep(concurrencies(item, step), func(conc int) bool { return conc >= low })
	within := keep(above, func(conc int) bool { return conc <= high })
	if len(above) > 0 && len(within) == 0 {
		return []int{high}
	}
	return within
}

func (o TestConfigOptions) choose(item *catalog.Item, _ *Row) []int {
	return keep(concurrencies(item, 2), func(conc int) bool { return passes(o.Conc, conc) })
}

func concurrencies(item *catalog.Item, step int) []int {
	if item.ConcList != nil {
		return item.ConcList
	}
	return steps(item.ConcStart, item.ConcEnd, step)
}

// steps multiplies its way from start, and always ends on end.
func steps(start, end, step int) []int {
	var values []int
	for conc := start; conc < end; conc *= min(step, catalog.MaxConc) {
		values = append(values, conc)
	}
	return append(values, end)
}

func limit(given *int, otherwise int) int {
	if given == nil {
		return otherwise
	}
	return *given
}

func passes[T comparable](filter []T, value T) bool {
	return len(filter) == 0 || slices.Contains(filter, value)
}

// keep returns the values that pass test, in a slice of their own.
func keep[T any](values []T, test func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(values), func(v T) bool { return !test(v) })
}

// distinct returns each value once, at its first place.
func distinct[T comparable](values []T) []T {
	seen := map[T]bool{}
	return keep(values, func(v T) bool {
		first := !seen[v]
		seen[v] = true
		return first
	})
}
