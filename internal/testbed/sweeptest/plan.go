// Package sweeptest plans and runs jobs for tests, with no engine.
package sweeptest

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// A Config is named "key". Each field that is empty has a plain value.
type Config struct {
	Image, Model, Framework string
	// Item is one of a search space, and Recipe the text of the config's.
	Item, Recipe string
	// Container is the runtime of its pool, and Executor the pool's kind.
	Container, Executor string
	// Between is as in [sweep.Inputs].
	Between func(grid []int) []int
}

// Plans plans the config once for each variant.
func (c Config) Plans(tb testing.TB, variants ...sweep.Variant) []*sweep.Plan {
	tb.Helper()
	nodes := "multinode: false"
	if strings.Contains(c.Item, "prefill") {
		nodes = "multinode: true, disagg: true, kv-p2p-transfer: nixl"
	}
	files := fstest.MapFS{
		"configs/runners.yaml": {Data: []byte("labels: {box: [a]}")},
		"recipes/key.yaml":     {Data: []byte(c.Recipe)},
		"configs/a-master.yaml": {Data: fmt.Appendf(nil, `key: {image: %q, model: %q, model-prefix: key, precision: fp8, framework: %s, runner: box, %s,
  scenarios: {fixed-seq-len: [{isl: 100, osl: 10, search-space: [{%s}]}]}}`,
			cmp.Or(c.Image, "none"), cmp.Or(c.Model, "m"), cmp.Or(c.Framework, "sim"), nodes, cmp.Or(c.Item, "tp: 1, conc-list: [4]"))},
	}
	var faults diag.List
	pool := executor.Pool{Name: "box", Executor: cmp.Or(c.Executor, "local"), GPUsPerNode: 8}
	pool.Container.Runtime = c.Container
	in := sweep.Inputs{Between: c.Between, Book: recipe.Load(files, &faults), Pools: &sweep.Pools{Declared: []executor.Pool{pool}}}
	var err error
	if in.Catalog, err = catalog.Load(files); err == nil {
		in.Rows, err = matrix.TestConfig(in.Catalog, matrix.TestConfigOptions{Keys: []string{"key"}, Options: matrix.Options{Evals: matrix.NoEvals}})
	}
	if err := cmp.Or(err, faults.Err()); err != nil {
		tb.Fatalf("%v\n%s", err, c.Recipe)
	}
	return sweep.NewPlans(tb.Context(), in, variants)
}

// Job returns the first job of a variant, whether or not this machine could run it.
func (c Config) Job(tb testing.TB, v sweep.Variant) worker.Job {
	tb.Helper()
	plan := c.Plans(tb, v)[0]
	if len(plan.Jobs) == 0 {
		tb.Fatalf("no job:\n%s%s", plan.Faults.Text(), c.Recipe)
	}
	return plan.Jobs[0].Job
}
