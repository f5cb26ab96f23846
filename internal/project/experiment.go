package project

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// An Experiment is the plan of each variant.
type Experiment struct {
	experiment.Request
	plans []*sweep.Plan
}

// PlanExperiment resolves a request for each variant.
func (p *Project) PlanExperiment(ctx context.Context, r Request, e experiment.Request, machine sweep.Machine) (*Experiment, error) {
	plans, err := p.Plans(ctx, r, machine, experiment.Variants(e.Axes))
	return &Experiment{e, plans}, err
}

// Faults returns those of all variants, each once.
func (e *Experiment) Faults() (faults diag.List) {
	for _, plan := range e.plans {
		faults = append(faults, plan.Faults...)
	}
	return faults.Sorted()
}

// Fetch gets what the variants need.
func (e *Experiment) Fetch(ctx context.Context, announce func(string)) error {
	all := &sweep.Plan{Jobs: e.Whole().Jobs} // so that each image is pulled once
	all.RefreshImages(ctx, announce)
	e.plans[0].Faults = append(e.plans[0].Faults, all.Faults...)
	for _, plan := range e.plans {
		if _, err := plan.Fetch(ctx, announce); err != nil {
			return err
		}
	}
	return nil
}

// Design returns what the experiment may boot.
func (e *Experiment) Design() (*experiment.Design, error) {
	return experiment.NewDesign(e.Request, e.plans)
}

// Whole returns one plan that boots each variant once, to be shown. Its jobs are
// named after their variants.
func (e *Experiment) Whole() *sweep.Plan {
	whole := &sweep.Plan{Faults: e.Faults()}
	for i, v := range experiment.Variants(e.Axes) {
		whole.Unresolved += e.plans[i].Unresolved
		for _, job := range e.plans[i].Jobs {
			named := *job
			named.Name = strings.TrimSuffix(job.Name+" · "+v.Label, " · ")
			whole.Jobs = append(whole.Jobs, &named)
		}
	}
	return whole
}

// Cost is what the experiment would take or, for a search, what the grid would without one.
func (e *Experiment) Cost() Cost {
	c := ReadHistory().Cost(e.Whole())
	if n := e.Repeat; n > 1 && e.Budget == 0 {
		if c.Boots, c.EstimatedBoots = n*c.Boots, n*c.EstimatedBoots; c.GPUHours != nil {
			c.JobHours, c.GPUHours = new(float64(n)**c.JobHours), new(float64(n)**c.GPUHours)
		}
	}
	return c
}

// NewRun writes the experiment's run folder.
func (e *Experiment) NewRun(ctx context.Context, d *experiment.Design, asked []string) (*sweep.Sweep, error) {
	return d.Create(runfolder.RunsDir, askedRun(ctx, asked), e.plans)
}

func askedRun(ctx context.Context, asked []string) runfolder.Run {
	commit, _ := git.Head(ctx, ".") // a project need not be in git
	return runfolder.Run{Commit: string(commit), Asked: asked}
}

// OpenCase sets two of the project's runs side by side.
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

// ReopenCase returns the case that a run holds the boots of, or nil.
func ReopenCase(s *sweep.Sweep) (*explain.Case, error) {
	r, err := explain.ReadRequest(s.Folder.Dir)
	if r == nil {
		return nil, err
	}
	return OpenCase(fmt.Sprint(r.Good), fmt.Sprint(r.Bad), *r)
}

// NewCaseRun writes the run folder for a case's boots.
func NewCaseRun(ctx context.Context, c *explain.Case) (*sweep.Sweep, error) {
	return c.Create(runfolder.RunsDir, askedRun(ctx, []string{"explain", fmt.Sprint(c.Good), fmt.Sprint(c.Bad)}))
}

// RunDir returns the folder of the project's run with this id.
func RunDir(id int64) string { return filepath.Join(runfolder.RunsDir, fmt.Sprint(id)) }
