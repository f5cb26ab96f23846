package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// runEvalVars declares the flags of run that concern evals.
func runEvalVars(cmd *cobra.Command, r *project.EvalRequest) {
	f := cmd.Flags()
	f.BoolVar(&r.Add, "evals", false, "also run accuracy evals, and fail unless they pass the gate")
	f.BoolVar(&r.Only, "evals-only", false, "run those evals and nothing else")
	f.StringSliceVar(&r.Tasks, "eval-task", nil, "ask these `TASKS` in place of the recipe's: "+strings.Join(eval.BuiltIn(), ", "))
	f.StringArrayVar(&r.Reference, "eval-reference", nil, "compare fidelity with the recording in `RUN`, a run or an eval's folder (repeatable)")
	f.StringVar(&r.Data, "eval-data", "", "read GSM8K from `DIR` instead of downloading it")
	f.IntVar(&r.Limit, "eval-limit", 0, "ask only the first `N` questions; such an eval never passes the gate")
}

func (o *runOptions) checkEvalFlags(cmd *cobra.Command) error {
	r := o.request.Evals
	switch asked := r.Add || r.Only; {
	case r.Limit < 1 && cmd.Flags().Changed("eval-limit"):
		return wrongCall("--eval-limit must be at least 1")
	case o.resume != "" && (asked || r.Adjusts()):
		return wrongCall("--resume goes on with the evals as they were planned")
	case o.request.BaseRef != "" && asked:
		return wrongCall("--base-ref runs the evals of the change's plan, so it takes no --evals or --evals-only")
	case o.request.BaseRef == "" && !asked && r.Adjusts():
		return wrongCall("--eval-task, --eval-reference, --eval-data and --eval-limit need --evals, --evals-only or --base-ref")
	case cmd.Flags().Changed("eval-task") && (len(r.Tasks) == 0 || slices.Contains(r.Tasks, "")):
		return wrongCall("--eval-task needs the name of a task")
	case len(r.Tasks) == 0:
		return nil
	}
	var spec eval.Spec
	spec.SetNames(r.Tasks...)
	if _, err := spec.Task(); err != nil {
		return asWrongCall(err)
	}
	return nil
}

func announceDownload(cmd *cobra.Command) func(string) {
	return func(name string) { cmd.PrintErrf("downloading %s\n", name) }
}

func gateWord(r model.Eval) string {
	switch {
	case r.Gate.Passed:
		return "pass"
	case r.Verdict == model.Failed:
		return "incomplete"
	}
	return "fail"
}

// scoreText gives a task's main score, and the verdict of one that compares.
func scoreText(t model.TaskResult) string {
	switch {
	case t.Fidelity == nil:
		return t.MainScore().String()
	case t.OnlyRecorded():
		return string(t.Fidelity.Verdict)
	}
	return fmt.Sprintf("%s (%s)", t.Fidelity.Verdict, t.MainScore())
}

// evalLine is the news of an eval that has just ended.
func evalLine(r model.Eval) string {
	line := fmt.Sprintf("%s conc %d%s: eval", r.ConfigKey, r.Conc, simulatedTag(r.Simulated))
	for _, task := range r.Tasks {
		line += fmt.Sprintf(" %s %s,", task.Task, scoreText(task))
	}
	return diag.Printable(line + " " + gateWord(r))
}

func printRunEvals(w io.Writer, evals *sweep.EvalReport) {
	if evals == nil || len(evals.Records) == 0 {
		return
	}
	t := newTable(table.Row{"Config", "GPUs", "Conc", "Eval", "Score", "Floor", "Questions", "Cut off", "Empty", "Gate"}, 2, 3, 5, 6, 7, 8, 9)
	for _, r := range evals.Records {
		add := func(passed bool, cells ...any) {
			word := gateWord(r)
			if passed {
				word = "pass"
			}
			t.AppendRow(slices.Concat(table.Row{diag.Printable(r.ConfigKey), r.GPUs, r.Conc}, cells, table.Row{word + simulatedTag(r.Simulated)}))
		}
		if len(r.Tasks) == 0 {
			add(false, "-", "-", "-", "-", "-", "-")
		}
		for _, task := range r.Tasks {
			var floor, cutOff, empty any = "-", "-", "-"
			if i := slices.IndexFunc(r.Gate.Checks, func(c model.GateCheck) bool { return c.Task == task.Task }); i >= 0 {
				floor = fmt.Sprintf("%.2f%%", 100*r.Gate.Checks[i].Floor)
			}
			if c := task.Replies; c != nil {
				cutOff, empty = c.CutOff, c.Empty
			}
			add(r.Passed(task), diag.Printable(task.Task), scoreText(task), floor, questionsAsked(task), cutOff, empty)
		}
	}
	fmt.Fprintf(w, "\n%s\n\n", t.Render())
}

// explainEvals says why each scored eval failed the gate, and gives each of
// the gate's notes once. Evals without scores are explained with their jobs.
func explainEvals(w io.Writer, evals *sweep.EvalReport) {
	if evals == nil {
		return
	}
	told := map[model.Reason]bool{}
	for _, r := range evals.Records {
		for _, note := range r.Gate.Notes {
			if !told[note] {
				explain(w, "note on the eval of "+eval.Describe(r.Identity), note)
			}
			told[note] = true
		}
		for _, reason := range r.Gate.Reasons {
			if r.Verdict != model.Failed {
				explain(w, "the eval of "+eval.Describe(r.Identity)+" fails", reason)
			}
		}
	}
}

// runCounts sums up a run's points and evals.
func runCounts(r sweep.Report) string {
	if r.Evals == nil {
		return pointCounts(r)
	}
	passed := 0
	for _, e := range r.Evals.Records {
		if e.Gate.Passed {
			passed++
		}
	}
	text := fmt.Sprintf("%d of %s passed the gate", passed, diag.Count(r.Evals.Planned, "eval"))
	if r.Planned == 0 {
		return text
	}
	return pointCounts(r) + "; " + text
}
