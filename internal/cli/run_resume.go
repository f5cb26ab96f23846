package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// prepareResume makes a run lack its damaged points, and plans it again from the
// project as it is now.
func (o *runOptions) prepareResume(cmd *cobra.Command, s *sweep.Sweep) error {
	damaged, err := s.SetAsideDamaged()
	if err != nil {
		return err
	}
	for _, path := range damaged {
		cmd.PrintErrf("%s is damaged, so its point is measured again.\n", diag.Printable(path))
	}
	report, err := s.Report()
	if err != nil || !report.Resumable() && report.Planned == len(report.Points) {
		return err
	}
	switch kept, err := s.Request(&o.request); {
	case err != nil:
		return err
	case !kept && s.OlderMethod() && !s.Folder.Run.Experiment:
		cmd.PrintErrln("An earlier infersweep planned this run, so it goes on with the launches of then, and without what was refused.",
			"Its finished points keep their method, and the others get today's. To measure all alike, or with a corrected recipe, start a new run.")
	case !kept:
	case slices.Contains([]runfolder.Standing{runfolder.Official, runfolder.Staged}, report.Standing):
		cmd.PrintErrf("The run is %s, so it goes on as it was planned. To measure a corrected recipe, start a new run.\n", report.Standing)
	default:
		return o.planAgain(cmd, s)
	}
	return nil
}

func (o *runOptions) planAgain(cmd *cobra.Command, s *sweep.Sweep) error {
	plan, err := o.plan(cmd)
	if err != nil {
		return err
	}
	if err := fetchPlan(cmd, plan); err != nil {
		return err
	}
	if len(plan.Jobs) == 0 {
		return diag.WithFix(errors.New("the change no longer asks for any point, so the run was left as it is"), "put its changelog entry back, or start a new run")
	}
	switch outdated, err := project.Revise(cmd.Context(), s, plan); {
	case errors.Is(err, sweep.ErrStillRunning):
		cmd.PrintErrf("The run goes on as it was planned, since %v. To apply the change, first end the job with: %s runs cancel %d\n", err, invocation(cmd), s.Folder.Run.ID)
	case err != nil:
		return err
	case outdated > 0:
		cmd.PrintErrf("The launch, load, image or weights have changed for %s; what was measured before is kept under attempts.\n", diag.Count(outdated, "finished point"))
	}
	return nil
}
