package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/model"
)

func (o *evalOptions) print(w io.Writer, tasks []model.TaskResult) error {
	if o.format == "json" {
		check := eval.Check(tasks)
		return printJSON(w, struct {
			Dir   string             `json:"dir"`
			Tasks []model.TaskResult `json:"tasks"`
			model.Check
		}{o.Dir, tasks, check})
	}
	t := newTable(table.Row{"Task", "Metric", "Score", "Questions"}, 3, 4)
	for _, task := range tasks {
		for _, s := range task.Scores {
			t.AppendRow(table.Row{diag.Printable(task.Task), diag.Printable(s.Name), s, questionsAsked(task)})
		}
	}
	if len(tasks) == 0 || tasks[0].Fidelity == nil {
		fmt.Fprintln(w, t.Render())
	}
	for _, task := range tasks {
		printReplyCounts(w, task)
		printFidelity(w, task.Task, task.Fidelity)
		explainAll(w, "missed", task.Misses)
		explainAll(w, "fault of the server", task.ServerFaults)
		if task.ModelWritten {
			fmt.Fprintf(w, "the prompts of %s are model-written\n", diag.Printable(task.Task))
		}
		explainAll(w, "not publishable", task.Doubts())
	}
	noteSimulatedEval(w, slices.ContainsFunc(tasks, func(t model.TaskResult) bool { return t.Simulated }))
	_, err := fmt.Fprintf(w, "files: %s\n", o.Dir)
	return err
}

func questionsAsked(t model.TaskResult) string {
	switch {
	case t.Asked == 0:
		return "not stated"
	case t.Asked < t.Questions:
		return fmt.Sprintf("%d of %d", t.Asked, t.Questions)
	}
	return fmt.Sprint(t.Asked)
}

func printReplyCounts(w io.Writer, t model.TaskResult) {
	c := t.Replies
	if c == nil || c.Unextractable == nil {
		return
	}
	var unextractable []string
	for _, filter := range t.Filters {
		unextractable = append(unextractable, fmt.Sprintf("%d by %s", c.Unextractable[filter], diag.Printable(filter)))
	}
	filtered := ""
	if c.Filtered > 0 {
		filtered = fmt.Sprintf(", %d stopped by a content filter", c.Filtered)
	}
	fmt.Fprintf(w, "replies: %d cut off%s, %d empty, %d with only reasoning, %d missed but equal in value\nunextractable: %s\n",
		c.CutOff, filtered, c.Empty, c.ReasoningOnly, c.EqualInValue, strings.Join(unextractable, ", "))
}

func printFidelity(w io.Writer, title string, f *model.Fidelity) {
	if f == nil {
		return
	}
	if n := f.Figures; n != nil {
		interval := func(format string, scale float64, e model.Estimate) string {
			return fmt.Sprintf(format+" ("+format+" to "+format+")", scale*e.Value, scale*e.Low, scale*e.High)
		}
		t := newTable(table.Row{"Where the prefixes are equal", "Measured (95% interval)", "Noise floor", "Limit"}, 2, 3, 4)
		t.AppendRow(table.Row{"Same first choice", interval("%.1f%%", 100, n.Agreement), fmt.Sprintf("%.1f%%", 100*n.NoiseAgreement), "-"})
		t.AppendRow(table.Row{"KL divergence", interval("%.2g", 1, n.Divergence), fmt.Sprintf("%.2g", n.NoiseFloor), fmt.Sprintf("%.2g", n.Limit)})
		if n.LongDivergence != nil {
			t.AppendRow(table.Row{"on the long prompts", interval("%.2g", 1, *n.LongDivergence), "-", fmt.Sprintf("%.2g", n.LongLimit)})
		}
		fmt.Fprintf(w, "%s\n%s compared with %s of %s\n", t.Render(), diag.Count(n.Positions, "position"), diag.Count(f.ReferenceBoots, "boot"), diag.Printable(f.ReferenceModel))
	}
	title = diag.Printable(title) + ": " + string(f.Verdict)
	if f.Reason == nil {
		fmt.Fprintln(w, title)
		return
	}
	explain(w, title, *f.Reason)
}

func noteSimulatedEval(w io.Writer, simulated bool) {
	if simulated {
		fmt.Fprintln(w, "simulated: these replies came from the simulated engine, not from a model")
	}
}

// evalProgress shows the count and the running score: in place on a terminal,
// and otherwise as a line every ten seconds.
type evalProgress struct {
	w      io.Writer
	redraw bool
	shown  time.Time
}

func (p *evalProgress) show(at eval.Progress) {
	every, format := 10*time.Second, "%s\n"
	if p.redraw {
		every, format = 100*time.Millisecond, "\r\x1b[K%s"
	}
	if time.Since(p.shown) < every && at.Answered+at.Failed < at.Total {
		return
	}
	p.shown = time.Now()
	fmt.Fprintf(p.w, format, at.Task+": "+at.String())
}

func (p *evalProgress) end() {
	if p.redraw {
		fmt.Fprint(p.w, "\r\x1b[K")
	}
}
