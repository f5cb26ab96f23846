package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/experiment/repro"
	"github.com/infersweep/infersweep/internal/project"
)

// reproOptions are the flags with which runs show prints commands, and not results.
type reproOptions struct {
	asked bool
	job   string
	port  int
}

func (o *reproOptions) declare(cmd *cobra.Command) {
	f := cmd.Flags()
	f.BoolVar(&o.asked, "repro", false, "print a shell script that launches and measures the same, with no project")
	f.StringVar(&o.job, "job", "", "with --repro, only the `JOB` of this name, number or config key")
	f.IntVar(&o.port, "port", 8000, "with --repro, the engine's `PORT`")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if !o.asked && (f.Changed("job") || f.Changed("port")) {
			return wrongCall("--job and --port need --repro")
		} else if o.port < 1 || o.port > 65535 {
			return wrongCall("--port must be from 1 to 65535")
		}
		return nil
	}
}

func (o *reproOptions) print(cmd *cobra.Command, id, format string) error {
	s, err := project.OpenRun(id)
	if err != nil {
		return err
	}
	jobs, err := s.JobsNamed(o.job)
	if err != nil {
		return err
	}
	all, err := repro.Of(s, jobs, o.port)
	if err != nil {
		return err
	} else if format == "json" {
		return printJSON(cmd.OutOrStdout(), all)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), repro.Script(all))
	return err
}
