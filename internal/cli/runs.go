package cli

import (
	"errors"
	"fmt"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func newRunsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "runs",
		Short:   "Look at runs, cancel them, and change their standing",
		Long:    `Look at runs, cancel them, and change their standing. An ID may be "latest" or "previous".`,
		Example: "  infersweep runs list",
	}
	cmd.AddCommand(newRunsListCommand(), newRunsShowCommand(), newRunsLogsCommand(), newRunsCancelCommand())
	cmd.AddCommand(newStandingCommands()...)
	cmd.AddCommand(newRunsPushCommand())
	return cmd
}

func newRunsShowCommand() *cobra.Command {
	var format string
	var repro reproOptions
	cmd := &cobra.Command{
		Use:     "show [ID]",
		Short:   "Show a run's jobs, points and curves",
		Example: "  infersweep runs show latest\n  infersweep runs show latest --repro --job 2 > repro.sh",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if repro.asked {
				return repro.print(cmd, append(args, project.LatestRun)[0], format)
			}
			s, err := project.OpenRun(append(args, project.LatestRun)[0])
			if err != nil {
				return err
			}
			if err := s.Refresh(cmd.Context()); err != nil {
				cmd.PrintErrf("This may be out of date: %v\n", err)
			}
			r, err := s.Report()
			if err != nil {
				return err
			}
			if format != "json" {
				printJobs(cmd, r)
				printEngineTable(cmd.OutOrStdout(), r.Points)
			}
			return printRun(cmd, format, r)
		},
	}
	repro.declare(cmd)
	formatVar(cmd, &format, "table", "json")
	return cmd
}

// printJobs prints a row for each job, and says which may run on with no process to follow them.
func printJobs(cmd *cobra.Command, r sweep.Report) {
	t := newTable(table.Row{"Job", "Pool", "State", "Points", "Node", "Handle"}, 4)
	for _, job := range r.Jobs {
		t.AppendRow(table.Row{job.Name, diag.Printable(job.Pool), job.State, fmt.Sprintf("%d/%d", job.Measured, job.Planned), diag.Printable(job.Node), job.Handle})
	}
	for _, job := range r.RefusedJobs {
		t.AppendRow(table.Row{diag.Printable(job.Name), diag.Printable(job.Pool), runfolder.StateRefused, fmt.Sprint("0/", job.Planned), "", ""})
	}
	if t.Length() > 0 {
		fmt.Fprintln(cmd.OutOrStdout(), t.Render())
	}
	for _, job := range r.Jobs {
		if r.State == runfolder.StateAbandoned && !job.State.Final() && job.State != runfolder.StateAbandoned {
			explain(cmd.ErrOrStderr(), "job "+job.Name, *job.Cause)
		}
	}
}

func newRunsLogsCommand() *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:   "logs [ID [JOB]]",
		Short: "Print what a run's engines and workers wrote",
		Long:  "Print the logs of a run's jobs, or of the one that JOB names by its name, number or config key.",
		Example: `  infersweep runs logs latest
  infersweep runs logs latest 3 --follow`,
		Args: cobra.MaximumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := project.OpenRun(append(args, project.LatestRun)[0])
			if err != nil {
				return err
			}
			out := secret.NewLogWriter(cmd.OutOrStdout()) // the logs of older runs may hold credentials
			return errors.Join(s.CopyLogs(cmd.Context(), out, append(args, "", "")[1], follow), out.Flush())
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing until the jobs end")
	return cmd
}

func newRunsCancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "cancel ID",
		Short:   "End a run's jobs, and keep its finished points",
		Example: "  infersweep runs cancel latest",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := project.OpenRun(args[0])
			if err != nil {
				return err
			}
			if err := s.Cancel(cmd.Context()); err != nil {
				return err
			}
			r, err := s.Report()
			if err != nil {
				return err
			}
			cmd.PrintErrf("Run %d%s %s: %s\n", r.ID, simulatedTag(r.Simulated), r.State, runCounts(r))
			return indexRun(cmd, s) // a run that was killed never did
		},
	}
}
