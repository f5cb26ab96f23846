package cli

import "github.com/spf13/cobra"

func newResultsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "results",
		Short:   "Rank, compare and export results",
		Example: "  infersweep results best --interactivity 50\n  infersweep results compare",
	}
	cmd.AddCommand(
		newResultsBestCommand(),
		newResultsCompareCommand(),
		newResultsExportCommand(),
		newResultsProcessCommand(),
		newResultsCollectCommand(),
	)
	return cmd
}
