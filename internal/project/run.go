package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/adaptive"
	"github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/experiment/spot"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// An Outcome is how a run ended. It may come with an error, such as that of an
// experiment with no feasible variant. A nil Outcome means that there is no result to show.
type Outcome struct {
	Report sweep.Report
	// Summary is set for an experiment, and Explanation for a run of explain.
	Summary     *experiment.Summary
	Explanation *explain.Report
	// Search is set for an adaptive run.
	Search *adaptive.Summary
	// SpotCheck is set for a spot check.
	SpotCheck *spot.Report
	// Skipped lists the run folders that the store could not read.
	Skipped []ingest.Refusal
}

// Start measures a request in a new run, and puts that into the store.
func Start(ctx context.Context, r Request, o run.Options) (*Outcome, error) {
	o.Machine = executor.ThisMachine(ctx)
	plan, err := planRun(ctx, r, o.Machine)
	if err != nil {
		return nil, err
	}
	create := func() (*sweep.Sweep, error) {
		return sweep.Create(runfolder.RunsDir, run.Describe(ctx, r.asked()...), plan)
	}
	report, err := run.Start(ctx, []*sweep.Plan{plan}, create, o)
	return new(Outcome).finish(ctx, report, err)
}

// ErrCanary is the error for resuming an experiment or a search with a canary.
var ErrCanary = errors.New("a run that chooses its own jobs takes no --canary")

// startAnew is the way to apply an edit to an experiment, whose boots must all be of one recipe.
const startAnew = "give the command that began the experiment again"

// Resume goes on with a run of any kind, named as for [OpenRun], and puts it into the store.
func Resume(ctx context.Context, name string, o run.Options) (*Outcome, error) {
	s, err := OpenRun(name)
	if err != nil {
		return nil, err
	}
	design, designErr := experiment.ReadDesign(s.Folder.Dir)
	c, caseErr := reopenCase(s)
	check, checkErr := spot.ReadPlan(s.Folder.Dir)
	search, searchErr := adaptive.ReadDesign(s.Folder.Dir)
	if err := cmp.Or(designErr, caseErr, checkErr, searchErr); err != nil {
		return nil, err
	}
	out := new(Outcome)
	switch {
	case design != nil:
		o.View.Say("An experiment goes on with the recipes as they were when it began, and does not boot a variant again that failed with them. " +
			"To measure an edited recipe, " + startAnew + ".")
		out.followDesign(design, &o)
	case search != nil:
		o.View.Say("An adaptive run goes on with the recipes as they were when it began, and measures no failed point again. To measure an edited recipe, start a new run.")
		if err := out.followSearch(search, &o); err != nil {
			return nil, err
		}
	case c != nil:
		out.followCase(c, &o)
	case check != nil:
		out.followSpotCheck(check, &o)
	}
	if o.ChooseJobs != nil && o.Canary {
		return nil, ErrCanary
	}
	o.Machine = executor.ThisMachine(ctx)
	planAgain := func() (*sweep.Plan, error) {
		var r Request
		if err := runfolder.ReadJSON(runfolder.RequestPath(s.Folder.Dir), &r); err != nil {
			return nil, err
		}
		return planRun(ctx, r, o.Machine)
	}
	report, err := run.Resume(ctx, s, planAgain, o)
	if errors.Is(err, experiment.ErrNoneFeasible) {
		err = diag.WithFix(err, "a resume reads no recipe; once it is corrected, %s", startAnew)
	}
	return out.finish(ctx, report, err)
}

// finish takes the results of [run.Start] or [run.Resume], and stores the run.
func (out *Outcome) finish(ctx context.Context, report *sweep.Report, runErr error) (*Outcome, error) {
	if report == nil {
		return nil, runErr
	}
	out.Report = *report
	ids := []int64{report.ID}
	if out.Explanation != nil {
		ids = append(ids, out.Explanation.Bad) // which has a copy of the explanation
	}
	for _, id := range ids {
		skipped, err := StoreRun(ctx, id)
		out.Skipped = append(out.Skipped, skipped...)
		if err != nil {
			return out, errors.Join(runErr, err)
		}
	}
	return out, runErr
}

// StoreRun reads one of the project's runs into its store; see [Index].
func StoreRun(ctx context.Context, id int64) (skipped []ingest.Refusal, err error) {
	dir, err := filepath.Abs(runfolder.RunDir(runfolder.RunsDir, id))
	if err == nil {
		_, skipped, err = Index(ctx, dir)
	}
	if err != nil {
		return nil, diag.WithFix(fmt.Errorf("the run folder is whole, but the store lacks it: %w", err), "put that right, then: infersweep ingest %d", id)
	}
	return skipped, nil
}

// A DryRun is what a run would do.
type DryRun struct {
	Plan *sweep.Plan
	Cost Cost
	// Outline is set for an experiment.
	Outline string
}

// Preview plans a request and finds its faults, and starts nothing.
func Preview(ctx context.Context, r Request, view run.View) (*DryRun, error) {
	plan, err := planRun(ctx, r, executor.ThisMachine(ctx))
	if err != nil {
		return nil, err
	}
	if err := plan.DryFetch(ctx, view.Say); err != nil {
		return nil, err
	}
	return &DryRun{Plan: plan, Cost: ReadHistory().Cost(plan)}, nil
}

// PlanRows plans rows in the project of the working folder, for the bot.
func PlanRows(ctx context.Context, rows []matrix.Row, fast bool) (*sweep.Plan, error) {
	p, err := Open()
	if err != nil {
		return nil, err
	}
	return p.Plan(ctx, Request{Rows: rows, Replays: sweep.ReplayInputs{Fast: fast}}, executor.ThisMachine(ctx))
}

// planRun makes a plan whose run keeps its request, so that a resume can plan it
// again. The request names exact configs and an exact commit, so configs that are
// added later and a branch that moves do not change it.
func planRun(ctx context.Context, r Request, machine executor.Machine) (*sweep.Plan, error) {
	p, err := Open()
	if err != nil {
		return nil, err
	}
	plan, err := p.Plan(ctx, r, machine)
	if err != nil {
		return nil, err
	}
	if r.BaseRef == "" {
		r.Keys = plan.Keys
	} else if repo, err := git.Open(ctx, "."); err == nil { // the plan was read from it
		defer repo.Close()
		if base, err := repo.Resolve(r.BaseRef); err == nil {
			r.BaseRef = string(base)
		}
	}
	plan.Request = r
	plan.WholeConfigs = r.wholeConfigs()
	return plan, nil
}
