package project

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/infersweep/infersweep/internal/experiment/spot"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// StartSpotCheck checks the official curves of a request in a new run, and puts that
// into the store. The budget is in GPU time, and 0 for none.
func StartSpotCheck(ctx context.Context, r Request, budget time.Duration, o run.Options) (*Outcome, error) {
	official, err := readOfficial(ctx)
	if err != nil {
		return nil, err
	}
	o.Machine = executor.ThisMachine(ctx)
	about := run.Describe(ctx, append([]string{"run", "--spot-check"}, r.Keys...)...)
	out := new(Outcome)
	report, err := out.startSpotCheck(ctx, spotRequest{r, official, budget}, about, o)
	return out.finish(ctx, report, err)
}

// PreviewSpotCheck returns the plan of a spot check and its grid, and starts nothing.
func PreviewSpotCheck(ctx context.Context, r Request, budget time.Duration, view run.View) (*spot.Plan, *sweep.Plan, error) {
	official, err := readOfficial(ctx)
	if err != nil {
		return nil, nil, err
	}
	dry, err := Preview(ctx, r, view)
	if err != nil {
		return nil, nil, err
	}
	plan, err := spotRequest{r, official, budget}.plan(dry.Plan, view)
	return plan, dry.Plan, err
}

type spotRequest struct {
	Request
	official []spot.Official
	budget   time.Duration
}

// plan shows the grid's faults if there is no plan, since they may say why.
func (r spotRequest) plan(grid *sweep.Plan, view run.View) (*spot.Plan, error) {
	prices, err := hardware.Load("")
	if err != nil {
		return nil, err
	}
	plan, err := spot.NewPlan(grid, r.official, r.budget, prices)
	if err != nil {
		view.Faults(grid.Faults, "--dry-run without --spot-check shows all")
	}
	return plan, err
}

func (out *Outcome) startSpotCheck(ctx context.Context, r spotRequest, about runfolder.Run, o run.Options) (*sweep.Report, error) {
	grid, err := planRun(ctx, r.Request, o.Machine)
	if err != nil {
		return nil, err
	}
	// That there is nothing to check is found before any image is fetched.
	plan, err := r.plan(grid, o.View)
	if err != nil {
		return nil, err
	}
	create := func() (*sweep.Sweep, error) {
		// Fetching has pinned the images, and may have refused jobs.
		fetched, err := r.plan(grid, o.View)
		if err != nil {
			return nil, err
		}
		*plan = *fetched
		return plan.Create(runfolder.RunsDir, about, grid)
	}
	out.followSpotCheck(plan, &o)
	return run.Start(ctx, []*sweep.Plan{grid}, create, o)
}

// followSpotCheck has a spot check choose the run's jobs.
func (out *Outcome) followSpotCheck(plan *spot.Plan, o *run.Options) {
	o.Outline = plan.Outline
	o.ChooseJobs = func(ctx context.Context, queue *sweep.JobQueue) (err error) {
		out.SpotCheck, err = plan.Measure(ctx, queue)
		return err
	}
}

func readOfficial(ctx context.Context) ([]spot.Official, error) {
	db, err := StoreAt("")
	if err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, db)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, spot.ErrNoOfficial
	}
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return spot.ReadOfficial(ctx, s, runfolder.RunsDir)
}
