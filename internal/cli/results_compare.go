package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/report/compare"
	"github.com/infersweep/infersweep/internal/report/store"
)

func newResultsCompareCommand() *cobra.Command {
	var db, format string
	cmd := &cobra.Command{
		Use:   "compare [[BASELINE] CANDIDATE]",
		Short: "Say whether a run regressed",
		Long: `Compare a run with the official curves before it or, in a store with no official
run, with the runs before it. With no argument, that run is the newest. With two,
each is the id of a run, "latest", "previous", a run folder, or a file or folder of records.

Points of the same topology and load are paired. A curve has regressed if
the median of its changes in throughput is -3% or worse, and three quarters of at
least three pairs fell. Lost points, and what else differs, stand beside the verdict.
Equal rates are judged by latency, and one that now misses its limits is a regression.
Points that infersweep measured by different versions of its method are not judged.

The exit status is 1 if a curve has regressed or its method has changed, or if
the candidate has no points.`,
		Example: `  infersweep results compare
  infersweep results compare 25770000001 --db team.db --format markdown
  infersweep results compare before/agg_bmk.json after/agg_bmk.json`,
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := project.Compare(cmd.Context(), args, func(do func(*store.Reader) error) error { return readStore(cmd, db, do) })
			if err != nil {
				return err
			}
			switch format {
			case "json":
				err = printJSON(cmd.OutOrStdout(), report)
			case "markdown":
				_, err = fmt.Fprint(cmd.OutOrStdout(), report.Markdown())
			default:
				printComparison(cmd.OutOrStdout(), report)
			}
			if err == nil && report.Fails() {
				return errReported
			}
			return err
		},
	}
	dbVar(cmd, &db)
	formatVar(cmd, &format, "table", "markdown", "json")
	return cmd
}

func printComparison(w io.Writer, r compare.Report) {
	sayf(w, "%s", r.Summary())
	for _, note := range r.Notes {
		sayf(w, "%s", note)
	}
	for _, c := range r.Curves {
		fmt.Fprintln(w)
		sayf(w, "%s: %s", c.Name, c.Summary())
		if rows := c.Table(); len(rows) > 1 {
			t := newTable(printableRow(rows[0]), 2, 3, 4, 5, 6, 7)
			for _, row := range rows[1:] {
				t.AppendRow(printableRow(row))
			}
			fmt.Fprintln(w, t.Render())
		}
		for _, remark := range c.Remarks() {
			sayf(w, " %s", remark)
		}
	}
}
