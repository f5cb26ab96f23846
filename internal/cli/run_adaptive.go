package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/adaptive"
	"github.com/infersweep/infersweep/internal/experiment/cost"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// adaptiveOptions are the flags of a run that chooses its points. It shares those
// of an experiment's goal, variants and budget.
type adaptiveOptions struct {
	adaptive.Request
	asked bool
}

func (a *adaptiveOptions) declare(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.asked, "adaptive", false, "measure only what the frontier needs or, with --interactivity or --max-ttft, the best point within those limits")
}

func (a *adaptiveOptions) parse(cmd *cobra.Command, e *experimentOptions) (err error) {
	given := func(names ...string) bool { return slices.ContainsFunc(names, cmd.Flags().Changed) }
	a.Budget, a.StopWithin = e.Budget, load.DefaultStopWithin
	if given("interactivity", "max-ttft") {
		a.Goal = &e.goal
	}
	switch {
	case given("resume"):
		return wrongCall("--resume goes on with the search as it was planned")
	case given("repeat", "canary", "evals-only"):
		return wrongCall("--adaptive takes no --repeat, --canary or --evals-only")
	case given("vary") && given("base-ref", "evals"):
		return wrongCall("--adaptive with --vary takes no --base-ref or --evals")
	case a.Goal == nil && given("percentile", "maximize"):
		return wrongCall("--percentile and --maximize need a limit: --interactivity or --max-ttft")
	case given("maximize") && e.goal.Maximize != trial.Throughput.Name && e.goal.Maximize != trial.OutputThroughput.Name:
		return wrongCall("--adaptive maximizes %s or %s", trial.Throughput.Name, trial.OutputThroughput.Name)
	}
	if err := e.checkLimits(cmd); err != nil {
		return err
	}
	if cmp.Or(e.goal.Percentile, "median") != "median" { // the rule for stopping watches only the median
		a.StopWithin = 0
	}
	a.Axes, err = experiment.ParseAxes(e.vary)
	if err != nil {
		return wrongCall("%w", err)
	}
	if slices.ContainsFunc(a.Axes, func(axis experiment.Axis) bool { return axis.Name == "conc" }) {
		return wrongCall("--adaptive chooses the concurrency, so it cannot be varied")
	}
	return nil
}

func (o *runOptions) runAdaptive(cmd *cobra.Command) error {
	if err := o.adaptive.parse(cmd, &o.experiment); err != nil {
		return err
	}
	if o.dryRun {
		dry, err := project.PreviewAdaptive(cmd.Context(), o.request, o.adaptive.Request, terminalView{cmd})
		if err != nil {
			return err
		}
		defer cmd.PrintErrf("The run: %s.\n", dry.Outline)
		return printPlan(cmd, o.format, dry.Plan, dry.Cost)
	}
	out, err := project.StartAdaptive(cmd.Context(), o.request, o.adaptive.Request, shownOn(cmd, o.sweep))
	if err := printOutcome(cmd, o.format, out, err); err != nil {
		return err
	}
	suggestServe(cmd)
	return nil
}

// endSearch prints how an adaptive run ended, and gives the exit status.
func endSearch(cmd *cobra.Command, format string, out *project.Outcome, runErr error) error {
	report := out.Report
	err := printRun(cmd, format, report)
	explainSkipped(cmd, out.Skipped)
	if err == nil && runErr == nil && report.State == runfolder.StateDone {
		err = out.Search.Shortfall(len(report.Points))
	}
	switch {
	case err != nil:
		return errors.Join(err, runErr)
	case report.State == runfolder.StateDone && (report.Evals == nil || report.Evals.Passed):
		return runErr
	case report.State == runfolder.StateInterrupted || slices.ContainsFunc(report.Jobs, func(j sweep.JobReport) bool { return sweep.Ending{JobReport: j}.Lost() }):
		cmd.PrintErrf("Go on with: %s run --resume %d\n", invocation(cmd), report.ID)
	}
	return cmp.Or(runErr, errReported)
}

// printSearch prints what an adaptive run skipped and found, and what it cost.
func printSearch(w io.Writer, r sweep.Report, s *adaptive.Summary) {
	printSkipped(w, r.Skipped)
	if s.Goal != "" {
		fmt.Fprintf(w, "\nThe goal: %s.\n", s.Goal)
	}
	for _, a := range s.Answers {
		printAnswer(w, a, s)
		if a.Doubt != "" {
			fmt.Fprintf(w, "  %s\n", diag.Printable(a.Doubt))
		}
	}
	if s.OutOfBudget && len(r.Points) > 0 {
		fmt.Fprintln(w, "\nThe budget is spent, so this is the best so far.")
	}
	if len(s.Open) > 0 {
		fmt.Fprintln(w, "\nStill open:")
	}
	for _, line := range s.Open {
		fmt.Fprintf(w, "  %s\n", diag.Printable(line))
	}
	fmt.Fprintf(w, "\nThe run took %s%s. The full grid would take about %s.\n", costText(s.Costs.Run), simulatedTag(r.Simulated), costText(s.Costs.FullGrid))
	printAssumed(w, s.Costs)
}

// printSkipped gives one line to the points of a topology that have one reason.
func printSkipped(w io.Writer, points []runfolder.SkippedPoint) {
	if len(points) > 0 {
		fmt.Fprintln(w, "\nSkipped:")
	}
	for len(points) > 0 {
		first := points[0]
		var concs []string
		points = slices.DeleteFunc(slices.Clone(points), func(p runfolder.SkippedPoint) bool {
			alike := p.Config == first.Config && p.Label == first.Label && p.Setup == first.Setup && p.Workload == first.Workload && p.Reason == first.Reason
			if alike {
				concs = append(concs, fmt.Sprint(p.Conc))
			}
			return alike
		})
		name := seriesName(model.Point{Identity: model.Identity{ConfigKey: first.Config, Label: first.Label}})
		line := fmt.Sprintf("%s %s %s conc %s: %s", name, first.Workload, first.Topology, strings.Join(concs, ", "), first.Reason.Message)
		fmt.Fprintf(w, "  %s\n", diag.Printable(line))
	}
}

func printAnswer(w io.Writer, a adaptive.Answer, s *adaptive.Summary) {
	won := a.Winner
	if won == nil {
		fmt.Fprintf(w, "\n%s: no measured point meets the limits.\n", diag.Printable(a.Title))
		return
	}
	fmt.Fprintf(w, "\n%s%s: %s at conc %d\n", diag.Printable(a.Title), simulatedTag(won.Simulated), diag.Printable(won.Name), won.Conc)
	fmt.Fprintf(w, "  %s, %s, %s\n", figureText(won.Throughput, 1, s.Unit), figureText(won.Interactivity, 1, "tok/s/user"), figureText(won.TTFT, 1000, "ms TTFT"))
	fmt.Fprintln(w, "  These are from one boot, and so are their 95% intervals. Another boot may lie outside them.")
	for _, line := range won.Launch {
		fmt.Fprintf(w, "  launch: %s\n", diag.Printable(line))
	}
	for _, note := range a.Notes {
		fmt.Fprintf(w, "  %s\n", diag.Printable(note))
	}
}

func figureText(f adaptive.Figure, scale float64, unit string) string {
	text := numeral.Figure(scale*f.Value) + " " + unit
	if f.WithinBoot == (model.Interval{}) {
		return text
	}
	return fmt.Sprintf("%s (%s to %s)", text, numeral.Figure(scale*f.WithinBoot[0]), numeral.Figure(scale*f.WithinBoot[1]))
}

func costText(c cost.Cost) string {
	switch hours := numeral.Amount(c.GPUHours) + " GPU-hours"; {
	case c.GPUHours == 0:
		return "no GPU time"
	case c.USD == 0:
		return hours + " (no price is known)"
	case c.UnpricedHours > 0:
		return fmt.Sprintf("%s ($%s, without %s GPU-hours that have no price)", hours, numeral.Amount(c.USD), numeral.Amount(c.UnpricedHours))
	default:
		return fmt.Sprintf("%s ($%s)", hours, numeral.Amount(c.USD))
	}
}

func printSearchEstimate(w io.Writer, c adaptive.Costs) {
	fmt.Fprintf(w, "The search will take about %s, or less if it drops a topology. The full grid would take about %s.\n", costText(c.Run), costText(c.FullGrid))
	printAssumed(w, c)
}

func printAssumed(w io.Writer, c adaptive.Costs) {
	if c.Assumed {
		fmt.Fprintf(w, "For what was never measured, that assumes %v a boot and %v a token.\n", cost.AssumedBoot, cost.AssumedTPOT)
	}
	if c.EvalsLeftOut > 0 {
		fmt.Fprintf(w, "Estimates leave out the %s.\n", diag.Count(c.EvalsLeftOut, "eval"))
	}
}
