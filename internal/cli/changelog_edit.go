package cli

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func newChangelogAddCommand() *cobra.Command {
	var o changelog.Options
	var e changelog.Entry
	var out editOutput
	cmd := &cobra.Command{
		Use:   "add [KEY...]",
		Short: "Write an entry for the configs that have changed",
		Long: `Append an entry that passes 'changelog check'. With no KEY, it names the configs whose catalog
entry or recipe differs from the base and that no new entry names yet. The base is by default
the main branch.`,
		Example: `  infersweep changelog add
  infersweep changelog add 'qwen3.5-*' -m "Measure again with the new harness" --pr 42`,
		RunE: func(cmd *cobra.Command, keys []string) error {
			if len(keys) > 0 {
				e.ConfigKeys = keys
			}
			scenarios, err := parseScenarios(e.ScenarioType)
			if err != nil {
				return err
			}
			for i, scenario := range scenarios {
				e.ScenarioType[i] = string(scenario)
			}
			if err := checkEntryFlags(cmd, e); err != nil {
				return err
			}
			added, err := changelog.Add(cmd.Context(), o, e)
			if err != nil {
				return err
			}
			text := "every changed config has an entry already: " + planSummary(added.Plan) + "\n"
			if added.Entry != nil {
				text = fmt.Sprintf("%s\n%s %s: %s\n", added.Entry.Text(), out.verb("added to", "would add to"), added.File, planSummary(added.Plan))
			}
			return out.finish(cmd, added.Edit, added, text)
		},
	}
	changeFlags(cmd, &o)
	linkFlags(cmd, &o)
	f := cmd.Flags()
	f.StringArrayVarP(&e.Description, "description", "m", nil, "one line of `TEXT` about the change (repeatable) (default: what differs)")
	f.StringArrayVar(&e.ScenarioType, "scenario-type", nil, "plan only this `SCENARIO`, such as fixed-seq-len (repeatable)")
	f.BoolVar(&e.EvalsOnly, "evals-only", false, "ask for evals and no throughput rows")
	f.BoolVar(&e.AllEvals, "all-evals", false, "ask for the widest selection of evals and no throughput rows")
	f.BoolVar(&e.NoEvals, "no-evals", false, "ask for throughput rows and no evals")
	f.BoolVar(&e.AppendOnly, "append-only", false, "ask only for the points that the change adds to existing curves")
	f.IntVar(&e.EvalMinPrefillEP, "eval-min-prefill-ep", 0, "drop multi-node evals whose prefill ep is below `N`")
	out.flags(cmd)
	return cmd
}

func checkEntryFlags(cmd *cobra.Command, e changelog.Entry) error {
	if cmd.Flags().Changed("eval-min-prefill-ep") && e.EvalMinPrefillEP < 1 {
		return wrongCall("--eval-min-prefill-ep must be 1 or more")
	}
	if err := e.Validate(); err != nil {
		return wrongCall("%v", err)
	}
	return nil
}

func newChangelogFixCommand() *cobra.Command {
	var o changelog.Options
	var driver bool
	var out editOutput
	cmd := &cobra.Command{
		Use:   "fix --base-ref A [--pr N]",
		Short: "Repair the changelog of the working tree",
		Long: `Write the base's changelog byte for byte, and the new entries after it. This repairs trimmed or
deleted history, an entry in the wrong place, indents, separators, line ends, links and a merge
conflict. If anything that a person wrote would be lost, the file is left as it is.`,
		Example: `  infersweep changelog fix --base-ref origin/main --pr 42

  # Let git resolve the changelog's conflicts:
  git config merge.changelog.driver 'infersweep changelog fix --merge-driver --changelog-file %P %O %A %B'
  echo 'perf-changelog.yaml merge=changelog' >> .git/info/attributes`,
		Args: func(cmd *cobra.Command, args []string) error {
			if driver {
				return cobra.ExactArgs(3)(cmd, args)
			}
			return cmp.Or(cobra.NoArgs(cmd, args), needBaseRef(o))
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if driver {
				edit, err := changelog.Merge(cmd.Context(), o, args[0], args[1], args[2])
				if err != nil {
					return err
				}
				return out.finish(cmd, edit, edit, "")
			}
			edit, err := changelog.Fix(cmd.Context(), o)
			if err != nil {
				return err
			}
			text := "nothing to repair in " + edit.File + "\n"
			if edit.Changed {
				text = out.verb("wrote ", "would write ") + edit.File + "\n"
			}
			return out.finish(cmd, edit, edit, text)
		},
	}
	changeFlags(cmd, &o)
	linkFlags(cmd, &o)
	cmd.Flags().BoolVar(&driver, "merge-driver", false, "merge the files ANCESTOR OURS THEIRS into OURS, as git asks a merge driver to")
	out.flags(cmd)
	return cmd
}

// editOutput is what the commands that write the changelog share.
type editOutput struct {
	format string
	dryRun bool
}

func (o *editOutput) flags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "say what would change, and write nothing")
	formatVar(cmd, &o.format, "text", "json")
}

func (o *editOutput) verb(done, would string) string {
	if o.dryRun {
		return would
	}
	return done
}

// finish writes the edit, and prints value as JSON or else the repairs and text.
func (o *editOutput) finish(cmd *cobra.Command, edit changelog.Edit, value any, text string) (err error) {
	if edit.Changed && !o.dryRun {
		if err := runfolder.Rewrite(edit.File, []byte(edit.Text)); err != nil {
			return err
		}
	}
	if o.format == "json" {
		err = printJSON(cmd.OutOrStdout(), value)
	} else {
		repairs := ""
		for _, f := range edit.Repaired {
			repairs += fmt.Sprintf("%s: %s: %s [%s]\n", f.Place, o.verb("repaired", "would repair"), diag.Printable(f.Message), f.Rule)
		}
		_, err = io.WriteString(cmd.OutOrStdout(), repairs+text)
		cmd.PrintErr(edit.Faults.Text())
	}
	if err == nil && edit.Faults.Err() != nil {
		return errReported
	}
	return err
}
