package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/report/store"
)

func newRunsListCommand() *cobra.Command {
	var db, format string
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the runs of the project and its store, newest first",
		Example: "  infersweep runs list --format json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			runs, err := project.ListRuns(cmd.Context(), db, func(err error) { cmd.PrintErrln("warning:", err) })
			if err != nil {
				return err
			}
			t := newTable(table.Row{"Run", "Started", "State", "Standing", "Points", "Asked"})
			for _, r := range runs {
				counts := runCounts(r.Report) + simulatedTag(r.Simulated)
				if r.Stored != nil {
					counts = storedCounts(*r.Stored)
				} else if r.Evals != nil {
					r.Evals.Records = nil // a list holds no results
				}
				t.AppendRow(table.Row{r.ID, store.DateText(r.StartedAt.Local().Format(time.DateTime), r.DateAssumed), diag.Printable(string(r.State)), r.Standing,
					counts, fmt.Sprintf("%.50s", diag.Printable(strings.Join(r.Asked, " ")))})
			}
			switch {
			case format == "json":
				return printJSON(cmd.OutOrStdout(), runs)
			case len(runs) == 0:
				cmd.PrintErrf("There are no runs yet. Start one with: %s run\n", invocation(cmd))
			default:
				fmt.Fprintln(cmd.OutOrStdout(), t.Render())
			}
			return nil
		},
	}
	dbVar(cmd, &db)
	formatVar(cmd, &format, "table", "json")
	return cmd
}
