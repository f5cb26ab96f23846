package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func newStandingCommands() []*cobra.Command {
	return []*cobra.Command{
		newStandingCommand("stage", runfolder.Staged, "Mark a run as a candidate, which moves no official curve"),
		newStandingCommand("publish", runfolder.Official, "Make a run official, so that its points go on the official curves"),
		newStandingCommand("withdraw", runfolder.Withdrawn, "Take a run off every curve, and keep it for reference"),
	}
}

func newStandingCommand(verb string, standing runfolder.Standing, short string) *cobra.Command {
	var db, format string
	d := store.Decision{Standing: standing}
	cmd := &cobra.Command{
		Use:   verb + " ID",
		Short: short,
		Long: short + `.

ID is a run of this project, or any run in the store. With --db, "latest" is the
newest run of that store. The standing is recorded in the run's folder, if it has
one here, and no later ingest undoes it.`,
		Example: "  infersweep runs " + verb + " latest",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if d.RunID, d.Dir, err = findRunIn(cmd, db, args[0]); err != nil {
				return err
			}
			run, err := project.Decide(cmd.Context(), db, d)
			if err != nil {
				return err
			}
			if format == "json" {
				return printJSON(cmd.OutOrStdout(), run)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Run %d of %s is %s: %s\n", run.ID, run.DateText(), run.Standing, storedCounts(run))
			return err
		},
	}
	dbVar(cmd, &db)
	if standing != runfolder.Withdrawn {
		dateVar(cmd, &d.MergedAt, "date the run `DATE`, or an RFC 3339 time, in place of its start")
	}
	if standing == runfolder.Official {
		cmd.Long += `

A run replaces the points that it validly measured, and the curve keeps its
others. If it was launched in another way, those cannot stay: publish lists them
and changes nothing, unless --replace is given. InferenceX's artifacts always
replace whole curves. A run whose date is a guess needs --date.`
		replaceVar(cmd, &d.Replace)
	}
	formatVar(cmd, &format, "table", "json")
	return cmd
}

func storedCounts(run store.Run) string {
	parts := []string{fmt.Sprint(run.Valid, " valid")}
	add := func(n int, text string) {
		if n > 0 {
			parts = append(parts, text)
		}
	}
	missing := answer.NewRun(run).NotMeasured
	add(run.Suspect, fmt.Sprint(run.Suspect, " suspect"))
	add(run.Failed, fmt.Sprint(run.Failed, " failed"))
	add(missing, fmt.Sprint(missing, " not measured"))
	add(run.Evals, diag.Count(run.Evals, "eval"))
	add(run.JobsFailed, fmt.Sprintf("%d of %s failed", run.JobsFailed, diag.Count(answer.NewRun(run).JobsTotal, "job")))
	return strings.Join(parts, ", ") + simulatedTag(run.Simulated)
}
