package cli

import (
	"fmt"
	"slices"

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

Points of the same topology and concurrency are paired. A curve has regressed if
the median of its changes in throughput is -3% or worse, and three quarters of at
least three pairs fell. Lost points, and what else differs, stand beside the verdict.

The exit status is 1 if a curve has regressed, or if the candidate has no points.`,
		Example: `  infersweep results compare
  infersweep results compare 25770000001 --db team.db --format markdown
  infersweep results compare before/agg_bmk.json after/agg_bmk.json`,
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := compareArgs(cmd, db, args)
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
			if err == nil && (report.Verdict == compare.Regression || report.Verdict == compare.NotMeasured) {
				return errReported
			}
			return err
		},
	}
	dbVar(cmd, &db)
	formatVar(cmd, &format, "table", "markdown", "json")
	return cmd
}

// runsBack counts, for the words that name a run, how many runs are newer.
var runsBack = map[string]int{project.LatestRun: 0, project.PreviousRun: 1}

func compareArgs(cmd *cobra.Command, db string, args []string) (report compare.Report, err error) {
	ctx := cmd.Context()
	if len(args) == 0 {
		args = []string{project.LatestRun}
	}
	side := func(r *store.Reader, arg string) (compare.Side, error) {
		if newer, ok := runsBack[arg]; ok {
			return compare.NewestSide(ctx, r, newer)
		} else if id := runIDArg(arg); id != 0 {
			return compare.RunSide(ctx, r, id)
		}
		return compare.FileSide(ctx, arg)
	}
	do := func(r *store.Reader) error {
		var sides []compare.Side
		for _, arg := range args {
			s, err := side(r, arg)
			if err != nil {
				return err
			}
			sides = append(sides, s)
		}
		if len(sides) == 2 {
			report = compare.Sides(sides[0], sides[1])
			return nil
		}
		report, err = compare.WithHistory(ctx, r, sides[0])
		return err
	}
	if len(args) == 2 && !slices.ContainsFunc(args, func(arg string) bool { _, word := runsBack[arg]; return word || runIDArg(arg) != 0 }) {
		err = do(nil) // two paths need no store
	} else {
		err = readStore(cmd, db, do)
	}
	return report, err
}
