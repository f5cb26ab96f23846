package cli

import "github.com/spf13/cobra"

func newResultsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "results",
		Short:   "Work with result records",
		Example: "  infersweep results collect results bmk",
	}
	cmd.AddCommand(
		newResultsProcessCommand(),
		newResultsCollectCommand(),
	)
	return cmd
}
