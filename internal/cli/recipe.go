package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

func newRecipeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "recipe",
		Short:   "Make recipes from upstream's launch scripts",
		Example: "  infersweep -C InferenceX recipe import",
	}
	cmd.AddCommand(newRecipeImportCommand())
	return cmd
}

func newRecipeImportCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "import [KEY...]",
		Short: "Turn upstream's launch scripts into recipes",
		Long: `Write recipes/KEY.yaml from the script that launches a config in a checkout of
InferenceX, so that infersweep's client measures it and its points share boots.

The script is read, and never run. A recipe is written only if its launch,
environment and load equal the script's for every row of the config. Otherwise
the line that cannot be carried over is named. No recipe is ever replaced.

A KEY may be a pattern. The exit status is 1 if a config that you named was not
imported. With no KEY, every config that a script launches is tried, and those
that keep their scripts are warnings.`,
		Example: `  infersweep -C InferenceX recipe import
  infersweep -C InferenceX recipe import 'dsr1-*-sglang'`,
		RunE: func(cmd *cobra.Command, keys []string) error {
			imports, err := project.ImportRecipes(keys)
			if err != nil {
				return err
			}
			if format == "json" {
				err = printJSON(cmd.OutOrStdout(), imports)
			} else {
				printImports(cmd, imports)
			}
			if err == nil && imports.Faults.Err() != nil {
				return errReported
			}
			return err
		},
	}
	formatVar(cmd, &format, "text", "json")
	return cmd
}

func printImports(cmd *cobra.Command, imports *project.Imports) {
	w := cmd.OutOrStdout()
	for _, d := range imports.Written {
		fmt.Fprintf(w, "%s: %s in %s", diag.Printable(d.File), diag.Count(d.Points, "point"), diag.Count(d.Boots, "boot"))
		if d.FewestBoots < d.Boots {
			fmt.Fprintf(w, "; max_conc in place of conc would make that %d, with another launch than the script's", d.FewestBoots)
		}
		fmt.Fprintln(w)
	}
	cmd.PrintErr(imports.Faults.Text())
	fmt.Fprintf(w, "Imported %d of %s.\n", len(imports.Written), diag.Count(len(imports.Written)+len(imports.Faults), "config"))
}

// suggestImport names the configs of a plan that would gain from recipe import.
func suggestImport(cmd *cobra.Command, plan *sweep.Plan) {
	drafts, untried := project.Importable(plan)
	for _, d := range drafts {
		cmd.PrintErrf("note: %s runs upstream's script and client, with a boot for each point. After 'infersweep recipe import %[1]s' it gets intervals and verdicts, and takes %s for its %s.\n",
			diag.Printable(d.Key), diag.Count(d.Boots, "boot"), diag.Count(d.Points, "point"))
	}
	if untried > 0 {
		cmd.PrintErrf("note: the same may hold for %s with a script. 'infersweep recipe import' tries them all.\n", diag.Count(untried, "more config"))
	}
}
