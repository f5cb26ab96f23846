package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/adaptive"
	explainer "github.com/infersweep/infersweep/internal/experiment/explain"
	"github.com/infersweep/infersweep/internal/experiment/spot"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// printRun prints a run's report, and what an experiment or an explanation found in it.
func printRun(cmd *cobra.Command, format string, r sweep.Report) error {
	summary, summaryErr := experiment.ReadSummary(r.Dir)
	explanation, explanationErr := explainer.ReadReport(r.Dir)
	check, checkErr := spot.ReadReport(r.Dir)
	search, searchErr := adaptive.ReadSummary(r.Dir)
	if err := cmp.Or(summaryErr, explanationErr, checkErr, searchErr); err != nil {
		return err
	}
	out := cmd.OutOrStdout()
	if format == "json" {
		defer explainRun(cmd.ErrOrStderr(), r)
		return printJSON(out, struct {
			sweep.Report
			Experiment  *experiment.Summary `json:"experiment,omitempty"`
			Explanation *explainer.Report   `json:"explanation,omitempty"`
			SpotCheck   *spot.Report        `json:"spot_check,omitempty"`
			Adaptive    *adaptive.Summary   `json:"adaptive,omitempty"`
		}{r, summary, explanation, check, search})
	}
	// The summary has a line for each variant that a search dropped.
	r.Points = slices.DeleteFunc(r.Points, func(p model.Point) bool {
		return summary != nil && p.Trial != nil && p.Trial.Kind == model.TrialShort
	})
	if err := printReport(cmd, format, r); err != nil {
		return err
	}
	if search != nil {
		printSearch(out, r, search)
	}
	if check != nil {
		printSpotCheck(cmd, check)
	}
	if summary != nil {
		printSummary(out, summary)
	}
	if explanation == nil {
		return nil
	}
	fmt.Fprintln(out)
	return printExplanation(out, format, explanation)
}

func printSummary(w io.Writer, s *experiment.Summary) {
	if len(s.Comparisons) > 0 {
		fmt.Fprintf(w, "\n%s\n", comparisonsTable(s))
	}
	if s.Goal != nil && len(s.Variants) > 1 {
		fmt.Fprintf(w, "\n%s\n", variantsTable(s))
	}
	var lines []string
	for _, v := range s.Variants {
		if v.Cause != nil && v.Name != "" {
			state := "Incomplete"
			if v.State == experiment.Infeasible {
				state = "Infeasible"
			}
			lines = append(lines, fmt.Sprintf("%s: %s: %s", state, v.Name, v.Cause.Message))
		}
	}
	if s.Conclusion != "" {
		lines = append(lines, s.Conclusion)
	}
	fmt.Fprintln(w)
	for _, line := range append(lines, s.Notes...) {
		sayf(w, "%s", line)
	}
}

func comparisonsTable(s *experiment.Summary) string {
	t := newTable(table.Row{"Point", "Variant", s.Metric.Unit, "Change (95% interval)", "Boots", "Verdict"}, 3, 5)
	for _, c := range s.Comparisons {
		point := diag.Printable(c.Point)
		for _, e := range c.Entries {
			t.AppendRow(table.Row{point, diag.Printable(e.Variant), numeral.Figure(e.Figure), e.Effect, e.Boots, e.Verdict})
			point = ""
		}
	}
	return t.Render()
}

func variantsTable(s *experiment.Summary) string {
	t := newTable(table.Row{"Variant", "State", "Best point within the limits", s.Metric.Unit, "tok/s/user", "TTFT ms", "Boots"}, 4, 5, 6, 7)
	for _, v := range s.Ranked() {
		row := table.Row{diag.Printable(v.Name), v.State, "none"}
		if v.Evals != nil && !v.Evals.Passed {
			row[1] = "fails the evals"
		}
		if b := v.Best; b != nil {
			row = append(row[:2], diag.Printable(b.Point), numeral.Figure(b.Figure), numeral.Figure(b.Interactivity), numeral.Figure(1000*b.TTFT), b.Boots)
		}
		t.AppendRow(row)
	}
	return t.Render()
}

func suggestSave(cmd *cobra.Command, id int64, s *experiment.Summary) {
	if w := s.Winner; w != nil && w.Variant != "" {
		words := strings.Fields(fmt.Sprintf("results best --run %d --save --variant", id))
		sayf(cmd.ErrOrStderr(), "Keep the winner with: %s %s", invocation(cmd), shell.Line(nil, append(words, w.Variant)))
	}
}
