package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/project"
)

func newEvalCompareCommand() *cobra.Command {
	var format string
	var flips int
	cmd := &cobra.Command{
		Use:   "compare BASE HEAD",
		Short: "Say whether accuracy changed beyond chance, question by question",
		Long: `Pair two evals question by question, and test the flips with McNemar's exact test.

BASE and HEAD are folders of results, results files, run folders or run ids.
The exit status is 1 if a score dropped beyond chance, or if an eval on either
side did not finish. Two fidelity recordings are compared with BASE as the
reference, and must be the same.`,
		Example: `  infersweep eval compare before after
  infersweep eval compare 1798191993110100 1798278393402817 --flips 50`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if flips < 0 {
				return wrongCall("--flips cannot be negative")
			}
			all, err := eval.Compare(project.RunPath(args[0]), project.RunPath(args[1]))
			if err != nil {
				return err
			}
			if format == "json" {
				err = printJSON(cmd.OutOrStdout(), all)
			} else {
				printEvalComparisons(cmd.OutOrStdout(), all, flips)
			}
			if err == nil && (all.Verdict == eval.Drop || all.Verdict == eval.Undecided || all.Unfinished != nil) {
				return errReported
			}
			return err
		},
	}
	cmd.Flags().IntVar(&flips, "flips", 10, "most questions to list each way; JSON has them all")
	formatVar(cmd, &format, "text", "json")
	return cmd
}

func printEvalComparisons(w io.Writer, all eval.Comparisons, flips int) {
	verdicts := map[eval.Change]string{eval.Drop: "a drop beyond chance", eval.Gain: "a gain beyond chance", eval.Noise: "no change beyond chance"}
	for i, c := range all.Tasks {
		if i > 0 {
			fmt.Fprintln(w)
		}
		title := strings.TrimSuffix(c.Task+" of "+c.Eval, " of ")
		if c.Fidelity != nil {
			printFidelity(w, title, c.Fidelity)
			noteSimulatedEval(w, c.Simulated)
			continue
		}
		fmt.Fprintf(w, "%s: %s\n", diag.Printable(title), verdicts[c.Verdict])
		for _, difference := range c.Unlike {
			fmt.Fprintf(w, "unlike protocols: %s\n", diag.Printable(difference))
		}
		noteSimulatedEval(w, c.Simulated)
		t := newTable(table.Row{"Filter", "Questions", "Base", "Head", "Lost", "Gained", "p", "Verdict"}, 2, 3, 4, 5, 6, 7)
		shown := c.Filters[0]
		for _, p := range c.Filters {
			t.AppendRow(table.Row{
				diag.Printable(p.Filter), p.Questions, fmt.Sprintf("%.2f%%", 100*p.Base), fmt.Sprintf("%.2f%%", 100*p.Head),
				len(p.Lost), len(p.Gained), fmt.Sprintf("%.2g", p.P), p.Verdict,
			})
			if shown.Verdict != c.Verdict || len(shown.Lost)+len(shown.Gained) == 0 {
				shown = p
			}
		}
		fmt.Fprintln(w, t.Render())
		printFlips(w, "lost under "+shown.Filter, shown.Lost, flips)
		printFlips(w, "gained under "+shown.Filter, shown.Gained, flips)
	}
	for _, evals := range all.Unfinished {
		fmt.Fprintf(w, "not compared, unfinished: %s\n", diag.Printable(evals))
	}
	for _, name := range all.OnlyBase {
		fmt.Fprintf(w, "not compared, only in the base: %s\n", diag.Printable(name))
	}
	for _, name := range all.OnlyHead {
		fmt.Fprintf(w, "not compared, only in the head: %s\n", diag.Printable(name))
	}
}

func printFlips(w io.Writer, title string, flips []eval.Flip, most int) {
	if most = min(most, len(flips)); most == 0 {
		return
	}
	cell := func(s string, width int) string {
		return text.Snip(diag.Printable(strings.Join(strings.Fields(s), " ")), width, "…")
	}
	t := newTable(table.Row{"Doc", "Expected", "Base", "Head", "Question"}, 1)
	for _, f := range flips[:most] {
		t.AppendRow(table.Row{f.DocID, cell(f.Expected, 12), cell(f.Base, 12), cell(f.Head, 12), cell(f.Question, 60)})
	}
	fmt.Fprintf(w, "\n%s, %d of %d:\n%s\n", diag.Printable(title), most, len(flips), t.Render())
}
