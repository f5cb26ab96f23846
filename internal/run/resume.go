package run

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Planner plans again what a run was asked for, from the project as it is now.
type Planner func() (*sweep.Plan, error)

// Resume measures what a run lacks, and attaches to its jobs on a cluster. With a
// nil planner, the run goes on as it was planned. The results are as for [Start].
func Resume(ctx context.Context, s *sweep.Sweep, planner Planner, o Options) (*sweep.Report, error) {
	// With ctx already over, all that is left is to cancel the jobs.
	if ctx.Err() == nil {
		if err := prepareResume(ctx, s, planner, o); err != nil {
			return nil, err
		}
	}
	return measure(ctx, s, o)
}

func prepareResume(ctx context.Context, s *sweep.Sweep, planner Planner, o Options) error {
	damaged, err := s.SetAsideDamaged()
	if err != nil {
		return err
	}
	for _, path := range damaged {
		o.View.Say(path + " is damaged, so its point is measured again.")
	}
	report, err := s.Report()
	if err != nil {
		return err
	}
	if planner == nil {
		return nil
	}
	if !report.Resumable() && report.Planned == len(report.Points) {
		if o.ChooseJobs == nil { // else more jobs may follow
			o.View.Say("The run has all its points, so it is not planned again: its figures are of the recipes as they were then. " +
				"To measure an edited recipe, start a new run.")
		}
		return nil
	}
	switch _, err := os.Stat(runfolder.RequestPath(s.Folder.Dir)); {
	case errors.Is(err, fs.ErrNotExist):
		if s.OlderMethod() && !s.Folder.Run.Experiment {
			o.View.Say("An earlier infersweep planned this run, so it goes on with the launches of then, and without what was refused. " +
				"Its finished points keep their method, and the others get today's. To measure all alike, or with a corrected recipe, start a new run.")
		}
		return nil
	case report.Standing == runfolder.Official || report.Standing == runfolder.Staged:
		o.View.Say(fmt.Sprintf("The run is %s, so it goes on as it was planned. To measure a corrected recipe, start a new run.", report.Standing))
		return nil
	}
	return planAgain(ctx, s, planner, o)
}

func planAgain(ctx context.Context, s *sweep.Sweep, planner Planner, o Options) error {
	plan, err := planner()
	if err != nil {
		return err
	}
	err = fetch(ctx, []*sweep.Plan{plan}, o.View)
	if errors.Is(err, ErrNoPoints) {
		return diag.WithFix(errors.New("the change no longer asks for any point, so the run was left as it is"), "put its changelog entry back, or start a new run")
	}
	if err != nil {
		return err
	}
	switch outdated, err := s.Revise(plan, Describe(ctx).Commit); {
	case errors.Is(err, sweep.ErrStillRunning):
		o.View.Say(fmt.Sprintf("The run goes on as it was planned, since %v. To apply the change, first end the job with: %s runs cancel %d", err, o.Program, s.Folder.Run.ID))
	case err != nil:
		return err
	case outdated > 0:
		o.View.Say(fmt.Sprintf("The launch, load, image or weights have changed for %s; what was measured before is kept under attempts.", diag.Count(outdated, "finished point")))
	}
	return nil
}
