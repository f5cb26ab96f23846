package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/upstream/artifact"
)

func newResultsCollectCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "collect DIR NAME",
		Short: "Gather the records under a folder into agg_NAME.json",
		Long: `Gather the records of all *.json files under DIR into one sorted array, agg_NAME.json,
as InferenceX's collect_results.py does. Other JSON files, copies and failed
points are named and left out. If a file is broken, nothing is written.

Evals under DIR go to agg_eval_NAME.json, as with collect_eval_results.py.`,
		Example: "  infersweep results collect results bmk\n  infersweep results collect eval_results all",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "" || args[1] == "" || strings.ContainsRune(args[1], filepath.Separator) {
				return wrongCall("give a folder, and then a plain name such as bmk")
			}
			c, err := artifact.CollectAll(args[0], args[1])
			if err != nil {
				return err
			}
			if format == "json" {
				return printJSON(cmd.OutOrStdout(), c)
			}
			cmd.PrintErr(c.Warnings.Text())
			printCollectedEvals(cmd.OutOrStdout(), c)
			if c.File == "" {
				return nil
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "wrote %s to %s\n", diag.Count(c.Records, "record"), c.File)
			return err
		},
	}
	formatVar(cmd, &format, "text", "json")
	return cmd
}
