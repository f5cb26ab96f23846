// Package run starts and resumes runs. The command line, the bot and experiments
// all go through [Start] and [Resume], so every run takes the same steps.
//
// A new run pulls moving image tags again, fetches all that its jobs need, writes
// its folder, and then measures. A resumed run first sets damaged results aside
// and, where it may, is planned again from the project as it is now.
package run

import (
	"context"
	"errors"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// Options say how a run is carried out and shown.
type Options struct {
	sweep.Options
	// Outline says in a few words what a run will boot, if its jobs are chosen as it
	// goes. It is called after the fetch, and is nil for any other run.
	Outline func() string
	// Program is how the user calls infersweep, for the commands that messages suggest.
	Program string
	View    View
}

// A View shows a run to its user.
type View interface {
	// Say shows one line of progress.
	Say(line string)
	// Faults shows faults of the plan. more says how to see those that it leaves out.
	Faults(faults diag.List, more string)
	// Begin is called before the first job starts. observe then gets each update,
	// and end is called once the jobs have ended.
	Begin(s *sweep.Sweep, outline string) (observe func(sweep.Update), end func(), err error)
}

// Silent is a [View] that shows nothing.
type Silent struct{}

// Say does nothing.
func (Silent) Say(string) {}

// Faults does nothing.
func (Silent) Faults(diag.List, string) {}

// Begin does nothing.
func (Silent) Begin(*sweep.Sweep, string) (func(sweep.Update), func(), error) {
	return nil, func() {}, nil
}

// The errors of a run that was not started, since it would measure nothing.
var (
	ErrAllRefused = errors.New("no point can run, so nothing was started")
	ErrNoPoints   = errors.New("the plan has no point")
)

// Describe returns the run.json of a run in the working folder. asked is the
// command that asks for it.
func Describe(ctx context.Context, asked ...string) runfolder.Run {
	commit, _ := git.Head(ctx, ".") // a project need not be in git
	return runfolder.Run{Commit: string(commit), Asked: asked}
}

// Start fetches what the plans need, has create write the run's folder, and
// measures. An experiment has a plan for each variant. A run that only boots the
// jobs of earlier runs has none.
//
// The report is nil unless the jobs were seen to their end. Jobs that fail are no
// error; the report tells of them.
func Start(ctx context.Context, plans []*sweep.Plan, create func() (*sweep.Sweep, error), o Options) (*sweep.Report, error) {
	if len(plans) > 0 {
		refreshImages(ctx, plans, o.View)
		if err := fetch(ctx, plans, o.View); err != nil {
			return nil, err
		}
	}
	s, err := create()
	if err != nil {
		return nil, err
	}
	return measure(ctx, s, o)
}

// refreshImages pulls each image once, however many plans use it.
func refreshImages(ctx context.Context, plans []*sweep.Plan, view View) {
	var all sweep.Plan
	for _, plan := range plans {
		all.Jobs = append(all.Jobs, plan.Jobs...)
	}
	all.RefreshImages(ctx, view.Say)
	plans[0].Faults = append(plans[0].Faults, all.Faults...)
}

// fetch gets all that the plans' jobs need, and fails if no point is left to measure.
func fetch(ctx context.Context, plans []*sweep.Plan, view View) error {
	var planned, fetched diag.List
	for _, plan := range plans {
		planned = append(planned, plan.Faults...)
	}
	view.Faults(planned, "--dry-run shows all")
	var err error
	for i := 0; i < len(plans) && err == nil; i++ {
		var faults diag.List
		faults, err = plans[i].Fetch(ctx, view.Say)
		fetched = append(fetched, faults...)
	}
	view.Faults(fetched, "--dry-run shows all but those of images")
	if err != nil {
		return err
	}
	if err := checkRunnable(plans); err != nil {
		return err
	}
	for _, plan := range plans {
		if err := plan.FetchEvalData(ctx, func(name string) { view.Say("downloading " + name) }); err != nil {
			return err
		}
	}
	return nil
}

func checkRunnable(plans []*sweep.Plan) error {
	err := ErrNoPoints
	for _, plan := range plans {
		runnable, refused := plan.Points()
		if runnable > 0 {
			return nil
		}
		if refused > 0 {
			err = ErrAllRefused
		}
	}
	return err
}

func measure(ctx context.Context, s *sweep.Sweep, o Options) (*sweep.Report, error) {
	outline := ""
	if o.Outline != nil {
		outline = o.Outline()
	}
	observe, end, err := o.View.Begin(s, outline)
	if err != nil {
		return nil, err
	}
	o.Observe = observe
	// An experiment that fails has still measured something, and has a report.
	began := false
	if choose := o.ChooseJobs; choose != nil {
		o.ChooseJobs = func(ctx context.Context, queue *sweep.JobQueue) error {
			began = true
			return choose(ctx, queue)
		}
	}
	runErr := s.Run(ctx, o.Options)
	end()
	if runErr != nil && !began {
		return nil, runErr
	}
	report, err := s.Report()
	if err != nil {
		return nil, errors.Join(runErr, err)
	}
	return &report, runErr
}
