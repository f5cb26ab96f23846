package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/experiment/cost"
	"github.com/infersweep/infersweep/internal/experiment/spot"
	"github.com/infersweep/infersweep/internal/measure/spend"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// spotCheckFlags are those of run that go with --spot-check.
var spotCheckFlags = []string{"spot-check", "seq-lens", "scenario-type", "budget", "trace", "dry-run", "retries", "boot-timeout", "point-timeout", "format"}

func (o *runOptions) runSpotCheck(cmd *cobra.Command) error {
	var others []string
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Changed && !slices.Contains(spotCheckFlags, f.Name) {
			others = append(others, "--"+f.Name)
		}
	})
	if others != nil {
		return diag.WithFix(wrongCall("--spot-check takes no %s", strings.Join(others, " or ")), "choose its curves with config keys and --seq-lens; to go on with one, give --resume alone")
	}
	if o.dryRun {
		return o.previewSpotCheck(cmd)
	}
	out, err := project.StartSpotCheck(cmd.Context(), o.request, o.experiment.Budget, shownOn(cmd, o.sweep))
	return printOutcome(cmd, o.format, out, err)
}

func (o *runOptions) previewSpotCheck(cmd *cobra.Command) error {
	plan, grid, err := project.PreviewSpotCheck(cmd.Context(), o.request, o.experiment.Budget, terminalView{cmd})
	if err != nil {
		return err
	}
	jobs, estimate := plan.Probes()
	probes := []*sweep.Planned{}
	for _, job := range jobs {
		probes = append(probes, &sweep.Planned{Job: job})
	}
	w := cmd.OutOrStdout()
	if o.format == "json" {
		err = printJSON(w, struct {
			Jobs      []*sweep.Planned `json:"jobs"`
			Unchecked []spot.Result    `json:"unchecked"`
			Cost      cost.Cost        `json:"cost"`
			GridCost  cost.Cost        `json:"grid_cost"`
			Faults    diag.List        `json:"faults"`
		}{probes, append([]spot.Result{}, plan.Unchecked...), estimate, plan.GridCost(), grid.Faults.Sorted()})
	} else {
		for _, job := range probes {
			printPlannedJob(w, job)
		}
		printSpotReasons(w, plan.Unchecked)
		if plan.GridCost().GPUHours > 0 {
			fmt.Fprintf(w, "If nothing has moved, checking %d of %s takes about %s. Their full grid takes about %s.\n",
				len(probes), diag.Count(len(plan.Curves), "official curve"), costText(estimate), costText(plan.GridCost()))
		}
		if most := sweep.MostSpend(jobs); most > 0 {
			fmt.Fprintln(w, mostSpendText(most))
		}
		cmd.PrintErr(grid.Faults.Text())
	}
	if err == nil && grid.Faults.Err() != nil {
		return errReported
	}
	return err
}

// endSpotCheck prints how a spot check ended, and gives the exit status.
func endSpotCheck(cmd *cobra.Command, format string, out *project.Outcome, runErr error) error {
	err := printRun(cmd, format, out.Report)
	explainSkipped(cmd, out.Skipped)
	if runErr != nil {
		cmd.PrintErrf("Go on with: %s run --resume %d\n", invocation(cmd), out.Report.ID)
	}
	if err != nil || runErr != nil || out.SpotCheck.Passed() {
		return errors.Join(err, runErr)
	}
	return errReported
}

func printSpotCheck(cmd *cobra.Command, r *spot.Report) {
	w := cmd.OutOrStdout()
	t := newTable(table.Row{"Curve", "Probe", "Boots", "Change", "Whole curve", "Status"}, 3, 4, 5)
	change := func(share *float64) string {
		if share == nil {
			return "-"
		}
		return numeral.Change(*share)
	}
	for _, c := range r.Curves {
		probe := cmp.Or(c.Probe.Name, "-")
		if slices.ContainsFunc(c.Probes, func(p spot.Reading) bool { return p.Shortened }) {
			probe += " (shortened)"
		}
		t.AppendRow(table.Row{diag.Printable(c.Title), diag.Printable(probe), len(c.Probes), change(c.Change), change(c.CurveChange), c.Status})
	}
	fmt.Fprintf(w, "\n%s\n\n", t.Render())
	printSpotReasons(w, r.Curves)
	for _, c := range r.Curves {
		if args := c.Explain(r.Run); args != nil {
			fmt.Fprintf(w, "Find the cause with: %s %s\n", invocation(cmd), diag.Printable(shell.Line(nil, args)))
		}
	}
	if r.Refused > 0 {
		fmt.Fprintf(w, "%s cannot run, and so cannot be checked; --dry-run says why.\n", diag.Count(r.Refused, "point"))
	}
	quiet := r.Count(spot.Quiet)
	if quiet > 0 && quiet+r.Count(spot.NotChecked) == len(r.Curves) {
		fmt.Fprintf(w, "Nothing moved where it was measured, on the %s checked.\n", diag.Count(quiet, "official curve"))
	}
	if slices.ContainsFunc(r.Curves, func(c spot.Result) bool { return c.Measured && c.Status != spot.Quiet }) {
		fmt.Fprintf(w, "The official curves are as they were. To take the new points: %s runs publish %d\n", invocation(cmd), r.Run)
	}
	if r.GridCost.GPUHours > 0 {
		fmt.Fprintf(w, "It took %s. The full grid takes about %s.\n", costText(r.Cost), costText(r.GridCost))
	}
	if r.HostedUSD > 0 {
		fmt.Fprintf(w, "It spent %s on hosted APIs.\n", spend.Dollars(r.HostedUSD))
	}
}

func printSpotReasons(w io.Writer, curves []spot.Result) {
	for _, c := range curves {
		line := fmt.Sprintf("%s: %s", c.Title, c.Status)
		if c.FoundIn != 0 {
			line += fmt.Sprintf(", as run %d found", c.FoundIn)
		}
		if c.Why != "" {
			line += ": " + c.Why
		}
		if c.FoundIn != 0 || c.Why != "" {
			fmt.Fprintln(w, diag.Printable(line))
		}
	}
}
