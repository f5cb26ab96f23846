package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/project"
)

func newValidateCommand() *cobra.Command {
	var format string
	var files catalog.Files
	cmd := &cobra.Command{
		Use:   "validate",
		Short: "Find every fault in the project's files",
		Long: `Check the catalog, runners, recipes, settings, priorities, prices, thresholds and
changelog in one pass, and name each file that seems meant to be one but is not read.

Warnings leave the exit status at 0. What depends on a machine, such as its GPUs
and programs, is checked by "run --dry-run".`,
		Example: `  infersweep validate
  infersweep validate --config-files configs/amd-master.yaml
  infersweep -C InferenceX validate --format github`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			faults, configs, err := project.Validate(files)
			if err != nil {
				return err
			}
			return printFaults(cmd, format, faults, fmt.Sprintf("no faults in %s", diag.Count(configs, "config")))
		},
	}
	catalogFilesVar(cmd, &files)
	faultFormatVar(cmd, &format)
	return cmd
}
