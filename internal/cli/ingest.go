package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

type ingestOptions struct {
	db, standing, format string
	given                ingest.Given
	replace              bool
}

func newIngestCommand() *cobra.Command {
	var o ingestOptions
	cmd := &cobra.Command{
		Use:   "ingest PATH...",
		Short: "Read run folders and other tools' results into the store",
		Long: `Read results into the store, which is made if it is missing.

A PATH is a run folder, a project, the id of one of this project's runs, an
InferenceX artifact of any age, the JSON of its API, or a folder, zip or tar.gz
of any of these. Artifacts hold no run id or date: give them, or keep the
folders that are named after their runs. A run whose date is only guessed from
the times of its files cannot be official, and a date in the future is refused.

A PATH may also hold results of vllm bench serve, SGLang's bench_serving,
GuideLLM or AIPerf. Give --hardware and --gpus. Their figures are converted to
our definitions, on curves that name the client. The files of one call are one
run, which replaces those curves; add to a run with its --run-id.

Each run is stored whole or not at all, and a second ingest changes nothing.
Rows read are rows stored plus rows refused. If a file or row is faulty, the
others are still stored, and the exit status is 1.`,
		Example: `  infersweep ingest .infersweep/runs
  infersweep ingest results_bmk.zip --run-id 18512345678 --date 2026-05-13 --standing official
  infersweep ingest vllm-results/ --hardware h200 --gpus 8 --framework vllm --precision fp8
  infersweep ingest benchmarks.json --db postgres://bench@db/results`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return wrongCall("name a run folder, a folder or archive of results, a JSON file, or a run id")
			}
			return nil
		},
		RunE: o.run,
	}
	dbVar(cmd, &o.db)
	cmd.Flags().Func("run-id", "the artifacts are those of run `N`", func(text string) (err error) {
		o.given.RunID, err = runfolder.ParseRunID(text)
		return err
	})
	cmd.Flags().Func("attempt", "the artifacts are those of the run's attempt `N` (default 1)", func(text string) (err error) {
		if o.given.Attempt, err = numeral.Plain.Int(text); err != nil || o.given.Attempt < 1 {
			return errors.New("an attempt is a number from 1")
		}
		return nil
	})
	dateVar(cmd, &o.given.Date, "the artifacts' run started on `DATE`, or at an RFC 3339 time")
	optionalChoiceVar(cmd, &o.standing, "standing", "store the runs with this standing, not their own",
		string(runfolder.Unofficial), string(runfolder.Staged), string(runfolder.Official))
	setupVars(cmd, &o.given.Setup)
	replaceVar(cmd, &o.replace)
	formatVar(cmd, &o.format, "table", "json")
	return cmd
}

func (o *ingestOptions) run(cmd *cobra.Command, paths []string) error {
	db, err := project.StoreAt(o.db)
	if err != nil {
		return err
	}
	for i, path := range paths {
		paths[i] = project.RunPath(path)
	}
	ingestPaths := store.IngestPaths
	if o.replace {
		ingestPaths = store.IngestToReplace
	}
	report, err := ingestPaths(cmd.Context(), db, paths, o.given, runfolder.Standing(o.standing))
	explainRefusals(cmd, "infersweep: refused", report.Refused)
	if err != nil {
		return err
	}
	printFew(cmd, report.Notes, "note", func(note string) { cmd.PrintErrf("note: %s\n", diag.Printable(note)) })
	if o.format == "json" {
		err = printJSON(cmd.OutOrStdout(), struct {
			DB string `json:"db"`
			store.Report
		}{store.Name(db), report})
	} else {
		o.print(cmd, report)
	}
	if err == nil && slices.ContainsFunc(report.Refused, ingest.Refusal.Fault) {
		return errReported
	}
	return err
}

func (o *ingestOptions) print(cmd *cobra.Command, report store.Report) {
	t := newTable(table.Row{"Run", "Date", "Standing", "Planned", "Valid", "Suspect", "Failed", "Evals", "Change"}, 4, 5, 6, 7, 8)
	for _, r := range report.Runs {
		planned := ""
		if r.Planned > 0 {
			planned = strconv.Itoa(r.Planned)
		}
		t.AppendRow(table.Row{r.ID, r.DateText(), r.Standing, planned, r.Valid, r.Suspect, r.Failed, r.Evals, string(r.Change) + simulatedTag(r.Simulated)})
	}
	if len(report.Runs) > 0 {
		fmt.Fprintln(cmd.OutOrStdout(), t.Render())
	}
	fmt.Fprintf(cmd.OutOrStdout(), "%s read: %d stored, %d refused.\n", diag.Count(report.RowsRead, "row"), report.RowsStored, report.RowsRefused)
	say := func(text string, applies func(store.Ingest) bool) {
		if slices.ContainsFunc(report.Runs, applies) {
			cmd.PrintErrln(text)
		}
	}
	say("Failed points lie on no curve.", func(r store.Ingest) bool { return r.Failed > 0 })
	say("A guessed date comes from the times of the files. Ingest them again with --date.", func(r store.Ingest) bool { return r.DateAssumed })
	say("The store has official runs, so the others show only by id. Make one official with: infersweep runs publish ID",
		func(r store.Ingest) bool { return report.Official && r.Standing != runfolder.Official })
	if report.RowsStored > 0 && o.db == "" {
		cmd.PrintErrln("See the curves with: infersweep serve")
	} else if report.RowsStored > 0 {
		cmd.PrintErrf("See the curves with: infersweep serve --db %s\n", store.Name(o.db))
	}
}

// printFew prints the first items of a list that may be long.
func printFew[T any](cmd *cobra.Command, items []T, noun string, show func(T)) {
	const most = 50
	for _, item := range items[:min(len(items), most)] {
		show(item)
	}
	if len(items) > most {
		cmd.PrintErrf("and %s; --format json lists all\n", diag.Count(len(items)-most, "more "+noun))
	}
}

func explainRefusals(cmd *cobra.Command, lead string, refusals []ingest.Refusal) {
	faults := slices.DeleteFunc(slices.Clone(refusals), func(r ingest.Refusal) bool { return !r.Fault() })
	others := slices.DeleteFunc(slices.Clone(refusals), ingest.Refusal.Fault)
	printFew(cmd, append(faults, others...), "refusal", func(r ingest.Refusal) {
		at := diag.Printable(diag.Place{File: r.Path, Line: r.Line}.String())
		if list, ok := errors.AsType[diag.List](r.Err); ok {
			cmd.PrintErrf("%s %s:\n%s", lead, at, list.Text())
			return
		}
		cmd.PrintErrf("%s %s: %s\n", lead, at, diag.Printable(r.Reason))
		if fix := diag.Fix(r.Err); fix != "" {
			cmd.PrintErrf("  fix: %s\n", fix)
		}
	})
}
