package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	explainer "github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A tour is the demo's findings, each under the command that gives it in full.
// A busy machine may leave a finding open, which is shown and is no failure.
type tour struct {
	cmd *cobra.Command
	w   io.Writer
}

func (t tour) show(request project.Request) error {
	t.heading("1. Curves: throughput against the speed that each user gets")
	t.command("run '%s'", project.DemoKeys)
	out, err := project.Start(t.cmd.Context(), request, t.quietly())
	if err := t.check(out, err); err != nil {
		return err
	}
	swept := out.Report
	if len(swept.Points) == 0 {
		return errNoCurves
	}
	workload := curve.NewMember(swept.Points[0]).Sequence()
	drawn := slices.DeleteFunc(slices.Clone(swept.Points), func(p model.Point) bool { return curve.NewMember(p).Sequence() != workload })
	printCurves(t.w, drawn)
	sayf(t.w, "Run %d: %s.", swept.ID, pointCounts(swept))

	t.showLimit(swept)
	if err := t.showRegression(swept.ID); err != nil {
		return err
	}
	return t.showCheapest(swept.ID, workload)
}

func (t tour) showLimit(swept sweep.Report) {
	t.heading("2. What limits a curve, from the engine's own metrics")
	t.command("runs show %d", swept.ID)
	for _, p := range swept.Points {
		if p.Diagnosis != nil && p.Diagnosis.Limit != nil {
			printLimit(t.w, fmt.Sprintf("%s %s", seriesName(p), p.Load()), p.Diagnosis, invocation(t.cmd))
			return
		}
	}
	sayf(t.w, "No point has clear evidence of a limit.")
}

func (t tour) showRegression(good int64) error {
	t.heading("3. A regression, found and explained")
	out, err := project.RegressDemo(t.cmd.Context(), t.quietly())
	if errors.Is(err, project.ErrDemoEdited) {
		sayf(t.w, "Left out: %v.", err)
		return nil
	}
	if err := t.check(out, err); err != nil {
		return err
	}
	bad := out.Report.ID
	sayf(t.w, "The demo measured %s again, with `%s` in its recipe.", project.DemoRegressed, project.DemoEdit)
	t.command("results compare %d", bad)
	report, err := project.Compare(t.cmd.Context(), []string{fmt.Sprint(bad)}, func(do func(*store.Reader) error) error { return readStore(t.cmd, "", do) })
	if err != nil {
		return err
	}
	for _, c := range report.Curves {
		sayf(t.w, "%s: %s", c.Name, c.Summary())
	}
	return t.showCause(good, bad)
}

func (t tour) showCause(good, bad int64) error {
	// A small point boots quickly, and the budget bounds the wait on a noisy machine.
	request := explainer.Request{Metric: trial.Throughput.Name, Least: trial.Least, Conc: 2, Budget: 15 * time.Second}
	t.command("explain %d %d --conc %d --budget %v", good, bad, request.Conc, request.Budget)
	c, err := project.OpenCase(fmt.Sprint(good), fmt.Sprint(bad), request)
	if err != nil {
		return err
	}
	out, err := project.Explain(t.cmd.Context(), c, t.quietly())
	if err := t.check(out, err); err != nil {
		return err
	}
	sayf(t.w, "%s", out.Explanation.Conclusion())
	return nil
}

func (t tour) showCheapest(id int64, workload string) error {
	question := answer.Question{Interactivity: 80}
	scope := scopeOptions{Scope: answer.Scope{Sequence: workload}, run: fmt.Sprint(id)}
	t.heading(fmt.Sprintf("4. The cheapest set-up that gives each user %g tokens a second", question.Interactivity))
	t.command("results best --run %d --sequence %s --interactivity %g", id, workload, question.Interactivity)
	return scope.read(t.cmd, func(r *store.Reader, prices hardware.Table) error {
		ranking, err := answer.Best(t.cmd.Context(), r, scope.Scope, question, prices)
		if err != nil {
			return err
		}
		if len(ranking.Ranked) == 0 {
			sayf(t.w, "No curve has a valid point that is so fast.")
			return nil
		}
		fmt.Fprintln(t.w, rankingTable(ranking))
		sayf(t.w, "%s", ranking.Verdict)
		if ranking.Settle != "" {
			sayf(t.w, "%s", ranking.Settle)
		}
		sayf(t.w, "Prices: %s.", ranking.Prices)
		fmt.Fprintln(t.w)
		return nil
	})
}

func (t tour) heading(text string) { fmt.Fprintf(t.w, "\n%s (simulated)\n", text) }

func (t tour) command(format string, args ...any) {
	sayf(t.w, "$ %s %s", invocation(t.cmd), fmt.Sprintf(format, args...))
}

// check returns nil for a run that is done. Any other is reported in full, as by `run`.
func (t tour) check(out *project.Outcome, err error) error {
	if err != nil || out.Report.State != runfolder.StateDone {
		return cmp.Or(printOutcome(t.cmd, "table", out, err), errReported)
	}
	return nil
}

func (t tour) quietly() run.Options {
	o := shownOn(t.cmd, sweep.Options{})
	o.View = quietView{o.View}
	return o
}

// A quietView shows a run's faults, and not its progress.
type quietView struct{ run.View }

func (quietView) Begin(s *sweep.Sweep, outline string) (func(sweep.Update), func(), error) {
	return run.Silent{}.Begin(s, outline)
}
