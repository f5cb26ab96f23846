package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/project"
)

func newDoctorCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine and project lack, and how to get it",
		Long: `Look at this machine and, in a project, at its files, pools, engines and store.
Nothing is downloaded or started.

What is absent is needed only for some work. The exit status is 1 if there is a
problem: something that stops what this project asks for.`,
		Example: "  infersweep doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			findings, out := project.Doctor(cmd.Context()), cmd.OutOrStdout()
			ok := !slices.ContainsFunc(findings, func(f project.Finding) bool { return f.Status == project.Problem })
			if format == "json" {
				err = printJSON(out, map[string]any{"ok": ok, "findings": findings})
				findings = nil
			}
			for _, f := range findings {
				fmt.Fprintf(out, "%-8s %-12s %s\n", f.Status, f.Name, diag.Printable(f.Found))
				if f.Fix != "" {
					fmt.Fprintf(out, "%22sfix: %s\n", "", diag.Printable(f.Fix))
				}
			}
			if err == nil && !ok {
				return errReported
			}
			return err
		},
	}
	formatVar(cmd, &format, "text", "json")
	return cmd
}
