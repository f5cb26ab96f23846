package project

import (
	"context"
	"slices"

	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/adaptive"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// StartAdaptive searches the points of a request in a new run, and puts that into the store.
func StartAdaptive(ctx context.Context, r Request, a adaptive.Request, o run.Options) (*Outcome, error) {
	o.Machine = executor.ThisMachine(ctx)
	// What is wrong with the design is found before any image is fetched.
	plans, design, err := planAdaptive(ctx, r, a, o.Machine, o.View)
	if err != nil {
		return nil, err
	}
	out := new(Outcome)
	if err := out.followSearch(design, &o); err != nil {
		return nil, err
	}
	create := func() (*sweep.Sweep, error) {
		// Fetching has pinned the images, and may have refused jobs.
		fetched, err := adaptive.NewDesign(a, plans)
		if err != nil {
			return nil, err
		}
		*design = *fetched
		return design.Create(runfolder.RunsDir, run.Describe(ctx, slices.Concat(r.asked(), a.Flags())...), plans)
	}
	report, err := run.Start(ctx, plans, create, o)
	return out.finish(ctx, report, err)
}

// PreviewAdaptive is [Preview] for an adaptive run. The plan is that of the full grid.
func PreviewAdaptive(ctx context.Context, r Request, a adaptive.Request, view run.View) (*DryRun, error) {
	plans, _, err := planAdaptive(ctx, r, a, executor.ThisMachine(ctx), view)
	if err != nil {
		return nil, err
	}
	for _, plan := range plans {
		if err := plan.DryFetch(ctx, view.Say); err != nil {
			return nil, err
		}
	}
	design, err := checkedSearch(a, plans, view)
	if err != nil {
		return nil, err
	}
	prices, err := hardware.Load("")
	if err != nil {
		return nil, err
	}
	whole := joinGrids(a, plans)
	cost := ReadHistory().Cost(whole)
	cost.Adaptive = new(design.Estimate(recentPoints(), prices))
	return &DryRun{Plan: whole, Cost: cost, Outline: design.Outline()}, nil
}

func planAdaptive(ctx context.Context, r Request, a adaptive.Request, machine executor.Machine, view run.View) ([]*sweep.Plan, *adaptive.Design, error) {
	experimentRequest := experiment.Request{Axes: a.Axes}
	r.between = a.Between
	plans, err := planVariants(ctx, r, experimentRequest, machine)
	if err != nil {
		return nil, nil, err
	}
	plans[0].WholeConfigs = r.wholeConfigs()
	if len(a.Axes) > 0 { // variants that launch the same thing are refused, as in any experiment
		if _, err := checkedDesign(experimentRequest, gridsOf(plans), view); err != nil {
			return nil, nil, err
		}
	}
	design, err := checkedSearch(a, plans, view)
	return plans, design, err
}

// checkedSearch shows the plans' faults if there is no design, since they may say why.
func checkedSearch(a adaptive.Request, plans []*sweep.Plan, view run.View) (*adaptive.Design, error) {
	design, err := adaptive.NewDesign(a, plans)
	if err != nil {
		view.Faults(joinGrids(a, plans).Faults, "--dry-run without --adaptive shows all")
	}
	return design, err
}

func gridsOf(plans []*sweep.Plan) (grids []*sweep.Plan) {
	for _, plan := range plans {
		grids = append(grids, plan.Grid())
	}
	return grids
}

func joinGrids(a adaptive.Request, plans []*sweep.Plan) *sweep.Plan {
	return joinPlans(experiment.Request{Axes: a.Axes}, gridsOf(plans))
}

// followSearch has an adaptive search choose the run's jobs.
func (out *Outcome) followSearch(design *adaptive.Design, o *run.Options) error {
	prices, err := hardware.Load("")
	earlier := recentPoints()
	o.Outline = design.Outline
	o.ChooseJobs = func(ctx context.Context, queue *sweep.JobQueue) (err error) {
		out.Search, err = design.Measure(ctx, queue, earlier, prices)
		return err
	}
	return err
}
