package sweep

import (
	"context"
	"errors"
	"slices"

	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A setupAt is one concurrency of a config's setup.
type setupAt struct {
	config, setup string
	conc          int
}

func setupOf(id model.Identity) setupAt { return setupAt{id.ConfigKey, id.RecipeFingerprint, id.Conc} }

// OnConcurrencyAxis reports whether a point measures speed at its row's concurrency.
func OnConcurrencyAxis(p worker.PointSpec) bool {
	traits := p.Workload.Traits()
	return !traits.Eval && traits.Axis == workload.Concurrency && !traits.Searches
}

// addBetween adds the points that [Inputs.Between] asks for. One that the recipe
// cannot launch is left out, and is no fault.
func (p *planner) addBetween(ctx context.Context) {
	grids := map[setupAt][]int{}
	for _, job := range p.plan.Jobs {
		for _, point := range job.Points {
			if setup := setupOf(point.Identity); OnConcurrencyAxis(point) {
				setup.conc = 0
				grids[setup] = append(grids[setup], point.Identity.Conc)
			}
		}
	}
	faults := slices.Clone(p.plan.Faults)
	p.plan.added = map[setupAt]bool{}
	for _, row := range slices.DeleteFunc(slices.Clone(p.Rows), func(row matrix.Row) bool { return row.EvalOnly }) {
		setup := setupAt{config: row.Key, setup: row.SetupID()}
		grid := slices.Compact(slices.Sorted(slices.Values(grids[setup])))
		delete(grids, setup)
		for _, conc := range p.Between(grid) {
			row.Conc, setup.conc = []int{conc}, conc
			p.plan.added[setup] = p.add(ctx, row, conc)
		}
	}
	p.plan.Faults = faults
}

// IsAdded reports whether a point lies between the catalog's concurrencies.
func (p *Plan) IsAdded(point worker.PointSpec) bool {
	return !point.IsEval() && p.added[setupOf(point.Identity)]
}

func (p *Plan) onGrid(job *Planned) []worker.PointSpec {
	return slices.DeleteFunc(slices.Clone(job.Points), p.IsAdded)
}

// Grid returns the plan without the points that were added to the catalog's.
func (p *Plan) Grid() *Plan {
	grid := *p
	grid.Jobs = nil
	for _, job := range p.Jobs {
		narrowed := *job
		narrowed.Points = p.onGrid(job)
		if len(narrowed.Points) > 0 {
			grid.Jobs = append(grid.Jobs, &narrowed)
		}
	}
	return &grid
}

// WriteFindings writes what planning found to a run that chooses its own jobs: the
// changelog entries that asked for it, and the points that cannot run.
func (p *Plan) WriteFindings(folder *runfolder.Folder) error {
	return errors.Join(p.writeChangelog(folder), p.writeRefusals(folder))
}
