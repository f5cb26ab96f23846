package project

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// StartExperiment measures the variants of a request in a new run, and puts that into the store.
func StartExperiment(ctx context.Context, r Request, e experiment.Request, o run.Options) (*Outcome, error) {
	o.Machine = executor.ThisMachine(ctx)
	plans, err := planVariants(ctx, r, e, o.Machine)
	if err != nil {
		return nil, err
	}
	// What is wrong with the design is found before any image is fetched.
	design, err := checkedDesign(e, plans, o.View)
	if err != nil {
		return nil, err
	}
	create := func() (*sweep.Sweep, error) {
		// Fetching has pinned the images, and may have refused jobs.
		fetched, err := experiment.NewDesign(e, plans)
		if err != nil {
			return nil, err
		}
		*design = *fetched
		asked := slices.Concat([]string{"run"}, r.Keys, design.Flags())
		return design.Create(runfolder.RunsDir, run.Describe(ctx, asked...), plans)
	}
	out := new(Outcome)
	out.followDesign(design, &o)
	report, err := run.Start(ctx, plans, create, o)
	return out.finish(ctx, report, err)
}

// PreviewExperiment is [Preview] for an experiment. The plan boots each variant
// once. For a search, the cost is that of the whole grid.
func PreviewExperiment(ctx context.Context, r Request, e experiment.Request, view run.View) (*DryRun, error) {
	plans, err := planVariants(ctx, r, e, executor.ThisMachine(ctx))
	if err != nil {
		return nil, err
	}
	if _, err := checkedDesign(e, plans, view); err != nil {
		return nil, err
	}
	for _, plan := range plans {
		if err := plan.DryFetch(ctx, view.Say); err != nil {
			return nil, err
		}
	}
	design, err := checkedDesign(e, plans, view)
	if err != nil {
		return nil, err
	}
	whole := joinPlans(e, plans)
	cost := ReadHistory().Cost(whole)
	if e.Repeat > 1 && e.Budget == 0 {
		cost.Boots *= e.Repeat
		cost.EstimatedBoots *= e.Repeat
		if cost.GPUHours != nil {
			*cost.JobHours *= float64(e.Repeat)
			*cost.GPUHours *= float64(e.Repeat)
		}
	}
	return &DryRun{Plan: whole, Cost: cost, Outline: design.Outline()}, nil
}

func planVariants(ctx context.Context, r Request, e experiment.Request, machine executor.Machine) ([]*sweep.Plan, error) {
	p, err := Open()
	if err != nil {
		return nil, err
	}
	return p.Plans(ctx, r, machine, experiment.Variants(e.Axes))
}

// checkedDesign shows the plans' faults if there is no design, since they may say why.
func checkedDesign(e experiment.Request, plans []*sweep.Plan, view run.View) (*experiment.Design, error) {
	design, err := experiment.NewDesign(e, plans)
	if err != nil {
		view.Faults(joinPlans(e, plans).Faults, "fewer variants show more")
	}
	return design, err
}

// joinPlans returns the plans of all variants as one, to be shown. Its jobs are
// named after their variants.
func joinPlans(e experiment.Request, plans []*sweep.Plan) *sweep.Plan {
	whole := &sweep.Plan{}
	for i, v := range experiment.Variants(e.Axes) {
		whole.Unresolved += plans[i].Unresolved
		whole.Faults = append(whole.Faults, plans[i].Faults...)
		for _, job := range plans[i].Jobs {
			named := *job
			named.Name = strings.TrimSuffix(job.Name+" · "+v.Label, " · ")
			whole.Jobs = append(whole.Jobs, &named)
		}
	}
	whole.Faults = whole.Faults.Sorted()
	return whole
}

// followDesign has an experiment choose the run's jobs.
func (out *Outcome) followDesign(design *experiment.Design, o *run.Options) {
	o.Outline = design.Outline
	o.ChooseJobs = func(ctx context.Context, queue *sweep.JobQueue) (err error) {
		out.Summary, err = design.Measure(ctx, queue)
		return err
	}
}

// OpenCase finds what differs between two of the project's runs.
func OpenCase(good, bad string, r explain.Request) (*explain.Case, error) {
	before, err := OpenRun(good)
	if err != nil {
		return nil, err
	}
	after, err := OpenRun(bad)
	if err != nil {
		return nil, err
	}
	return explain.Open(before, after, r)
}

// Explain measures the effect of each of a case's changes in a new run, and puts
// that and the explained run into the store.
func Explain(ctx context.Context, c *explain.Case, o run.Options) (*Outcome, error) {
	o.Machine = executor.ThisMachine(ctx)
	create := func() (*sweep.Sweep, error) {
		return c.Create(runfolder.RunsDir, run.Describe(ctx, "explain", fmt.Sprint(c.Good), fmt.Sprint(c.Bad)))
	}
	out := new(Outcome)
	out.followCase(c, &o)
	report, err := run.Start(ctx, nil, create, o)
	return out.finish(ctx, report, err)
}

// SaveExplanation keeps an explanation that took no boots with the run that it explains.
func SaveExplanation(ctx context.Context, c *explain.Case, r *explain.Report) (skipped []ingest.Refusal, err error) {
	if err := c.Save(r); err != nil {
		return nil, err
	}
	return StoreRun(ctx, c.Bad)
}

// followCase has an explanation choose the run's jobs.
func (out *Outcome) followCase(c *explain.Case, o *run.Options) {
	o.Outline = func() string { return "rerunning that point" }
	o.ChooseJobs = func(ctx context.Context, queue *sweep.JobQueue) (err error) {
		out.Explanation, err = c.Measure(ctx, queue)
		return err
	}
}

// reopenCase returns the case that a run holds the boots of, or nil.
func reopenCase(s *sweep.Sweep) (*explain.Case, error) {
	r, err := explain.ReadRequest(s.Folder.Dir)
	if r == nil {
		return nil, err
	}
	return OpenCase(fmt.Sprint(r.Good), fmt.Sprint(r.Bad), *r)
}
