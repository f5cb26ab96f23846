package project

import (
	"context"

	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// Remember has the run of a plan keep its request, so that a resume can plan it
// again. Configs that are added later, and a branch that moves, do not change it.
func Remember(ctx context.Context, plan *sweep.Plan, r Request) {
	if r.BaseRef == "" {
		r.Keys = plan.Keys
	} else if repo, err := git.Open(ctx, "."); err == nil { // the plan was read from it
		defer repo.Close()
		if base, err := repo.Resolve(r.BaseRef); err == nil {
			r.BaseRef = string(base)
		}
	}
	plan.Request, plan.WholeConfigs = r, len(r.Concs) == 0 && r.BaseRef == ""
}

// Revise replaces a run's plan; see [sweep.Sweep.Revise].
func Revise(ctx context.Context, s *sweep.Sweep, plan *sweep.Plan) (outdated int, err error) {
	return s.Revise(plan, askedRun(ctx, nil).Commit)
}
