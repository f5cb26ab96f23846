package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// A listedRun has an empty Dir if it is only in the store.
type listedRun struct {
	sweep.Report
	counts string
}

func newRunsListCommand() *cobra.Command {
	var db, format string
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the runs of the project and its store, newest first",
		Example: "  infersweep runs list --format json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			runs, err := listRuns(cmd, db)
			if err != nil {
				return err
			}
			t := newTable(table.Row{"Run", "Started", "State", "Standing", "Points", "Asked"})
			for _, r := range runs {
				t.AppendRow(table.Row{r.ID, r.StartedAt.Local().Format(time.DateTime), diag.Printable(string(r.State)), r.Standing,
					r.counts, fmt.Sprintf("%.50s", diag.Printable(strings.Join(r.Asked, " ")))})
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

// listRuns gives the runs of the store at db or, without one, those of the
// project's folders and store. A run's standing is the store's, if it is there.
func listRuns(cmd *cobra.Command, db string) ([]listedRun, error) {
	stored, err := storedRuns(cmd, db)
	if err != nil && db != "" {
		return nil, err
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		cmd.PrintErrf("warning: only run folders are listed: %v\n", err)
	}
	var ids []string
	if db == "" {
		if ids, err = project.RunIDs(); err != nil {
			return nil, err
		}
	}
	runs, at := []listedRun{}, map[int64]int{}
	for _, id := range ids {
		r, err := runReport(id)
		if err != nil {
			cmd.PrintErrf("warning: skipped run %s: %v\n", id, err)
			continue
		}
		counts := runCounts(r) + simulatedTag(r.Simulated)
		if r.Jobs, r.Points = nil, nil; r.Evals != nil {
			r.Evals.Records = nil
		}
		at[r.ID], runs = len(runs), append(runs, listedRun{r, counts})
	}
	for _, r := range stored {
		if i, ok := at[r.ID]; ok {
			runs[i].Standing = r.Standing
			continue
		}
		runs = append(runs, listedRun{sweep.Report{
			ID: r.ID, StartedAt: r.StartedAt, Commit: r.Commit, Asked: append([]string{}, r.Asked...), Standing: r.Standing, State: r.State,
			Simulated: r.Simulated, Planned: r.Planned, Valid: r.Valid, Suspect: r.Suspect, Failed: r.Failed,
		}, storedCounts(r)})
	}
	slices.SortStableFunc(runs, func(a, b listedRun) int { return b.StartedAt.Compare(a.StartedAt) })
	return runs, nil
}

func storedRuns(cmd *cobra.Command, db string) (runs []store.Run, err error) {
	if db, err = storeLocation(db); err != nil {
		return nil, err
	}
	s, err := store.Open(cmd.Context(), db)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	err = s.Read(cmd.Context(), func(r *store.Reader) error {
		runs, err = r.Runs(cmd.Context(), 0, math.MaxInt32)
		return err
	})
	return runs, err
}
