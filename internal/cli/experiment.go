package cli

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// experimentOptions are the flags that make a run an experiment.
type experimentOptions struct {
	experiment.Request
	vary []string
	goal experiment.Goal
	// asked is set if any of them was given.
	asked bool
}

func (e *experimentOptions) declare(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringArrayVar(&e.vary, "vary", nil, "measure each value of `NAME=A,B`, where NAME is a row's field, env.VARIABLE or arg.FLAG (repeatable)")
	f.IntVar(&e.Repeat, "repeat", 0, "boot each variant `N` times, in turn, and take the intervals from those boots")
	f.Float64Var(&e.goal.Interactivity, "interactivity", 0, "goal: the `TOKENS` a second that each user must get")
	f.Var(secondsValue{&e.goal.MaxTTFT}, "max-ttft", "goal: the longest time to the first token, such as 2s")
	optionalChoiceVar(cmd, &e.goal.Percentile, "percentile", "goal: the percentile of both limits (default: the median, or p90 for agentic traces)", metric.Percentiles...)
	choiceVar(cmd, &e.goal.Maximize, "maximize", "goal: what the winner has the most of", trial.Throughput.Name, trial.OutputThroughput.Name, trial.Interactivity.Name)
	f.Var(secondsFlag{&e.Budget}, "budget", "search the variants for the goal within this much GPU time, such as 8h, instead of measuring all")
}

func (e *experimentOptions) parse(cmd *cobra.Command) (err error) {
	given := func(names ...string) bool { return slices.ContainsFunc(names, cmd.Flags().Changed) }
	if given("interactivity", "max-ttft", "percentile", "maximize", "budget") {
		e.Goal = &e.goal
	}
	positive := func(name string, v float64) bool { return !given(name) || v > 0 && !math.IsInf(v, 0) }
	switch e.asked = e.Goal != nil || given("vary", "repeat"); {
	case !e.asked:
		return nil
	case given("resume"):
		return wrongCall("--resume goes on with the experiment as it was planned")
	case given("base-ref", "evals", "evals-only", "canary"):
		return wrongCall("an experiment takes no --base-ref, --evals, --evals-only or --canary")
	case given("repeat") && (e.Repeat < 1 || e.Repeat > experiment.MaxRepeat):
		return wrongCall("--repeat must be from 1 to %d", experiment.MaxRepeat)
	case !positive("interactivity", e.goal.Interactivity) || !positive("max-ttft", e.goal.MaxTTFT):
		return wrongCall("--interactivity and --max-ttft must be above 0")
	case e.Budget > 0 && e.vary == nil:
		return wrongCall("--budget searches the variants, so it needs --vary")
	}
	if e.Axes, err = experiment.ParseAxes(e.vary); err != nil {
		return wrongCall("%w", err)
	}
	return nil
}

// startExperiment plans a new experiment, and carries it out unless the run is a dry one.
func (o *runOptions) startExperiment(cmd *cobra.Command) error {
	p, err := project.Open()
	if err != nil {
		return err
	}
	o.sweep.Machine = sweep.ThisMachine(cmd.Context())
	e, err := p.PlanExperiment(cmd.Context(), o.request, o.experiment.Request, o.sweep.Machine)
	if err != nil {
		return err
	}
	// What is wrong with the design is found before any image is fetched.
	if _, err := e.Design(); err != nil {
		cmd.PrintErr(e.Faults().Brief(mostAlike, "fewer variants show more"))
		return err
	}
	announce := func(what string) { cmd.PrintErrln(diag.Printable(what)) }
	fetch := e.Fetch
	if o.dryRun {
		fetch = e.DryFetch
	}
	if err := fetch(cmd.Context(), announce); err != nil {
		return err
	}
	d, err := e.Design()
	if !o.dryRun || err != nil {
		cmd.PrintErr(e.Faults().Brief(mostAlike, "--dry-run shows all but those of images"))
	}
	if err != nil {
		return err
	}
	if o.dryRun {
		defer cmd.PrintErrf("The experiment: %s.\n", d.Outline())
		return printPlan(cmd, o.format, e.Whole(), e.Cost())
	}
	s, err := e.NewRun(cmd.Context(), d, slices.Concat([]string{cmd.Name()}, o.request.Keys, d.Flags()))
	if err != nil {
		return err
	}
	return o.conduct(cmd, d, s)
}

// resumeRun goes on with a run of any kind.
func (o *runOptions) resumeRun(cmd *cobra.Command, s *sweep.Sweep) error {
	d, designErr := experiment.ReadDesign(s.Folder.Dir)
	c, caseErr := project.ReopenCase(s)
	switch err := cmp.Or(designErr, caseErr); {
	case err != nil:
		return err
	case d == nil && c == nil:
		return o.drive(cmd, s)
	case o.sweep.Canary:
		return wrongCall("an experiment takes no --canary")
	case d != nil:
		return o.conduct(cmd, d, s)
	}
	return conductCase(cmd, c, s, o.sweep, o.format)
}

func (o *runOptions) conduct(cmd *cobra.Command, d *experiment.Design, s *sweep.Sweep) error {
	var summary *experiment.Summary
	runErr := steer(cmd, s, d.Outline(), o.sweep, func(o sweep.Options) (err error) {
		summary, err = d.Conduct(cmd.Context(), s, o)
		return err
	})
	if summary == nil {
		return runErr
	}
	report, err := s.Report()
	if err != nil {
		return err
	}
	if err := printRun(cmd, o.format, report); err != nil {
		return err
	}
	if err := endSteered(cmd, s, runErr); err != nil {
		return err
	}
	suggestSave(cmd, report.ID, summary)
	suggestServe(cmd)
	return nil
}

// steer shows a run whose jobs are chosen as it goes.
func steer(cmd *cobra.Command, s *sweep.Sweep, outline string, o sweep.Options, run func(sweep.Options) error) error {
	cmd.PrintErrf("Run %d: %s\n", s.Folder.Run.ID, outline)
	view := newSteeredView(cmd.ErrOrStderr())
	defer view.close()
	defer announceEnding(cmd, view, s.Folder.Run.ID)()
	o.Observe = view.update
	return run(o)
}

// endSteered puts such a run into the store, and gives the exit status. runErr is
// the error that the run ended with.
func endSteered(cmd *cobra.Command, s *sweep.Sweep, runErr error) error {
	report, err := s.Report()
	if err != nil {
		return err
	}
	if err := indexRun(cmd, s); err != nil {
		return errors.Join(runErr, err)
	}
	if runErr == nil && report.State == runfolder.StateDone {
		return nil
	}
	if !errors.Is(runErr, experiment.ErrNoneFeasible) {
		cmd.PrintErrf("Go on with: %s run --resume %d\n", invocation(cmd), report.ID)
	}
	return cmp.Or(runErr, errReported)
}
