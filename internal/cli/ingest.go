package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/project"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/result"
)

type ingestOptions struct{ db, standing, format string }

func newIngestCommand() *cobra.Command {
	var o ingestOptions
	cmd := &cobra.Command{
		Use:   "ingest PATH...",
		Short: "Read run folders into the store",
		Long: `Read run folders into the store, which is made if it is missing.

A PATH is a run folder, a folder of them, a project, or the id of a run of this
project. Each run is stored whole or not at all, and a second ingest adds only
what is new. Failed points are counted, and lie on no curve. If a run is
refused, the others are still stored, and the exit status is 1.`,
		Example: `  infersweep ingest .infersweep/runs
  infersweep ingest /shared/runs --db team.db --standing official`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return wrongCall("name a run folder, a folder of them, or a run id")
			}
			return nil
		},
		RunE: o.run,
	}
	cmd.Flags().StringVar(&o.db, "db", "", "the store, an SQLite `FILE` (default: this project's)")
	choiceVar(cmd, &o.standing, "standing", "store the runs with this standing, not their own",
		string(result.Unofficial), string(result.Staged), string(result.Official))
	o.standing, cmd.Flag("standing").DefValue = "", ""
	formatVar(cmd, &o.format, "table", "json")
	return cmd
}

func (o *ingestOptions) run(cmd *cobra.Command, paths []string) error {
	if o.db == "" && cmd.Flags().Changed("db") {
		return wrongCall("--db needs a file name")
	} else if o.db == "" {
		settings, err := project.LoadSettings()
		if err != nil {
			return err
		}
		o.db = settings.Store
	}
	var dirs []string
	for _, path := range paths {
		found, err := store.Find(runIDToPath(path))
		if err != nil {
			return err
		}
		dirs = append(dirs, found...)
	}
	runs, refused, err := store.IngestAll(cmd.Context(), o.db, dirs, result.Standing(o.standing))
	for _, r := range refused {
		explainRefusal(cmd, "infersweep: refused", r)
	}
	if err != nil {
		return err
	}
	if o.format == "json" {
		err = printJSON(cmd.OutOrStdout(), struct {
			DB      string          `json:"db"`
			Runs    []store.Ingest  `json:"runs"`
			Refused []store.Refusal `json:"refused"`
		}{o.db, runs, refused})
	} else if len(runs) > 0 {
		printIngests(cmd, o.db, runs)
	}
	if err == nil && len(refused) > 0 {
		return errReported
	}
	return err
}

// runIDToPath turns a number that names no file into the folder of that run.
func runIDToPath(arg string) string {
	if _, err := strconv.ParseUint(arg, 10, 64); err != nil {
		return arg
	}
	if _, err := os.Stat(arg); err == nil {
		return arg
	}
	return filepath.Join(result.RunsDir, arg)
}

func printIngests(cmd *cobra.Command, db string, runs []store.Ingest) {
	t := newTable(table.Row{"Run", "Date", "Standing", "Planned", "Valid", "Suspect", "Failed", "Change"}, 4, 5, 6, 7)
	for _, r := range runs {
		t.AppendRow(table.Row{r.ID, r.Date, diag.Printable(string(r.Standing)), r.Planned, r.Valid, r.Suspect, r.Failed, r.Change})
	}
	fmt.Fprintln(cmd.OutOrStdout(), t.Render())
	if slices.ContainsFunc(runs, func(r store.Ingest) bool { return r.Failed > 0 }) {
		cmd.PrintErrln("Failed points lie on no curve.")
	}
	if db == store.DefaultPath {
		cmd.PrintErrln("See the curves with: infersweep serve")
	} else {
		cmd.PrintErrf("See the curves with: infersweep serve --db %s\n", db)
	}
}

func explainRefusal(cmd *cobra.Command, lead string, r store.Refusal) {
	dir, err := r.Path, r.Err
	if faults, ok := errors.AsType[diag.List](err); ok {
		cmd.PrintErrf("%s %s:\n%s", lead, diag.Printable(dir), faults.Text())
		return
	}
	cmd.PrintErrf("%s %s: %s\n", lead, diag.Printable(dir), diag.Printable(err.Error()))
	if fix := diag.Fix(err); fix != "" {
		cmd.PrintErrf("  fix: %s\n", fix)
	}
}

// indexRuns reads run folders into the project's own store, which is made if
// need be, and returns where that is. A folder that is refused is only a warning.
func indexRuns(cmd *cobra.Command, dirs ...string) (string, error) {
	settings, err := project.LoadSettings()
	if err != nil {
		return "", err
	}
	ctx := context.WithoutCancel(cmd.Context()) // an interrupted run is stored too
	s, err := store.OpenOrCreate(ctx, settings.Store)
	if err != nil {
		return "", err
	}
	if err := s.Close(); err != nil {
		return "", err
	}
	_, refused, err := store.IngestAll(ctx, settings.Store, dirs, "")
	for _, r := range refused {
		explainRefusal(cmd, "warning: skipped", r)
	}
	return settings.Store, err
}
