package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

type demoOptions struct {
	dir, format string
	noServe     bool
	site        serveOptions
}

func newDemoCommand() *cobra.Command {
	var o demoOptions
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See curves, a bottleneck, a regression and the cheapest set-up, with no GPU",
		Long: `Write a small project and run its sweep on the simulated engine. Show the curves,
what limits one, a planted regression with its cause, and the cheapest set-up, each
with the command that gives it. Then serve the dashboard.

It needs no model and no GPU. Every figure is simulated. With --format json it
runs only the sweep, and prints its report.`,
		Example: `  infersweep demo
  infersweep demo --dir my-demo --no-serve`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{createsProject: "yes"},
		RunE:        o.run,
	}
	cmd.Flags().StringVar(&o.dir, "dir", "", "write the project to `DIR` (default: a new temporary folder)")
	cmd.Flags().BoolVar(&o.noServe, "no-serve", false, "stop before serving the dashboard")
	listenVar(cmd, &o.site.listen)
	o.site.accessFlags(cmd)
	formatVar(cmd, &o.format, "table", "json")
	return cmd
}

func (o *demoOptions) run(cmd *cobra.Command, _ []string) (err error) {
	if o.dir == "" && !cmd.Flags().Changed("directory") {
		if o.dir, err = os.MkdirTemp("", "infersweep-demo-"); err != nil {
			return err
		}
	}
	dir, err := filepath.Abs(o.dir)
	if err != nil {
		return err
	}
	if err := enter(dir, true); err != nil {
		return err
	}
	if err := cmd.Flags().Set("directory", dir); err != nil { // for the commands that it suggests
		return err
	}
	if err := project.WriteDemo(); err != nil {
		return err
	}
	cmd.PrintErrf("The demo's project is in %s. Every figure below is simulated.\n", dir)
	if err := o.show(cmd); err != nil {
		return err
	}
	if o.noServe {
		suggestServe(cmd)
		return nil
	}
	return o.site.run(cmd)
}

func (o *demoOptions) show(cmd *cobra.Command) error {
	request := project.Request{Keys: []string{project.DemoKeys}}
	if o.format == "json" {
		out, err := project.Start(cmd.Context(), request, shownOn(cmd, sweep.Options{}))
		return printOutcome(cmd, o.format, out, err)
	}
	return tour{cmd, cmd.OutOrStdout()}.show(request)
}
