package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/plan/changelog"
)

func newChangelogCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "changelog",
		Short: "Write, check, repair and plan the entries that ask for measurements",
		Long: `The entries that a change adds to perf-changelog.yaml say which configs to measure.
A change runs from --base-ref to --head-ref, or to the working tree.`,
		Example: "  infersweep changelog add\n  infersweep changelog check --base-ref origin/main",
	}
	cmd.AddCommand(newChangelogAddCommand(), newChangelogCheckCommand(), newChangelogFixCommand(), newChangelogPlanCommand())
	return cmd
}

func newChangelogCheckCommand() *cobra.Command {
	var o changelog.Options
	var format string
	cmd := &cobra.Command{
		Use:   "check --base-ref A [--head-ref B] [--pr N]",
		Short: "Find every fault in a change's entries",
		Long: `Check that history is untouched to the byte, that new entries come last with one empty
line before each, that their links are right, and that a plan can be made.`,
		Example: `  infersweep changelog check --base-ref origin/main
  infersweep changelog check --base-ref origin/main --head-ref HEAD --pr 42 --format github`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := needBaseRef(o); err != nil {
				return err
			}
			plan, faults, err := changelog.Check(cmd.Context(), o)
			if list, ok := errors.AsType[diag.List](err); ok {
				return printFaults(cmd, format, list, "")
			} else if err != nil {
				return err
			}
			return printFaults(cmd, format, faults, "the changelog is right: "+planSummary(plan))
		},
	}
	changeFlags(cmd, &o)
	headFlags(cmd, &o)
	linkFlags(cmd, &o)
	cmd.Flags().BoolVar(&o.NoPlaceholder, "no-placeholder", false, "refuse a link that still ends in XXX, as a merge must")
	faultFormatVar(cmd, &format)
	return cmd
}

func newChangelogPlanCommand() *cobra.Command {
	var o changelog.Options
	var format string
	cmd := &cobra.Command{
		Use:   "plan --base-ref A [--head-ref B]",
		Short: "List the rows that a change's entries ask for",
		Long:  "List the rows that a change's entries ask for. The flags and the JSON are those of InferenceX's process_changelog.py.",
		Example: `  infersweep changelog plan --base-ref origin/main --format table
  infersweep changelog plan --base-ref HEAD~1 --head-ref HEAD --trim-conc`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := needBaseRef(o); err != nil {
				return err
			}
			plan, err := changelog.MakePlan(cmd.Context(), o)
			if err != nil {
				return err
			}
			cmd.PrintErr(plan.Warnings.Text())
			if format == "table" {
				_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n%s\n", planTable(plan), planSummary(plan))
				return err
			}
			data, err := plan.MarshalJSON()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(append(data, '\n'))
			}
			return err
		},
	}
	changeFlags(cmd, &o)
	headFlags(cmd, &o)
	cmd.Flags().BoolVar(&o.TrimConc, "trim-conc", false, "keep only the lowest concurrency of each throughput recipe")
	formatVar(cmd, &format, "json", "table")
	return cmd
}

func baseRefVar(cmd *cobra.Command, o *changelog.Options) {
	cmd.Flags().StringVar(&o.BaseRef, "base-ref", "", "the branch or commit that the change is merged into, as a git `REF`")
}

func changeFlags(cmd *cobra.Command, o *changelog.Options) {
	baseRefVar(cmd, o)
	cmd.Flags().StringVar(&o.File, "changelog-file", changelog.FileName, "the changelog's `PATH` in the project")
}

func headFlags(cmd *cobra.Command, o *changelog.Options) {
	cmd.Flags().StringVar(&o.HeadRef, "head-ref", "", "the change's last commit, as a git `REF` (default: the working tree)")
	cmd.Flags().BoolVar(&o.AllEvals, "all-evals", false, "plan the widest selection of evals, and keep throughput")
	cmd.Flags().BoolVar(&o.EvalsOnly, "evals-only", false, "plan no throughput rows")
}

func linkFlags(cmd *cobra.Command, o *changelog.Options) {
	cmd.Flags().Func("pr", "the pull request's `NUMBER`", func(s string) (err error) {
		if o.PR, err = numeral.Plain.Int(strings.TrimPrefix(s, "#")); err != nil || o.PR < 1 {
			return errors.New("give a number from 1 up")
		}
		return nil
	})
	cmd.Flags().StringVar(&o.Repository, "repo", "", "where pull requests live, as a `URL` or GitHub's OWNER/NAME (default: as in old links, else the remote)")
	alias(cmd, "repo", "repository")
}

func needBaseRef(o changelog.Options) error {
	if o.BaseRef == "" {
		return diag.WithFix(wrongCall("--base-ref is required"), "name the branch that the change is merged into, such as origin/main")
	}
	return nil
}

func planSummary(p *changelog.Plan) string {
	entries := fmt.Sprintf("%d new entries", len(p.Entries))
	if len(p.Entries) == 1 {
		entries = "1 new entry"
	}
	return fmt.Sprintf("%s, %s and %s", entries, diag.Count(len(p.Throughput), "throughput row"), diag.Count(len(p.Evals), "eval"))
}

// planTable gives one line to each workload of each config.
func planTable(p *changelog.Plan) string {
	type counts struct{ rows, points, evals, gpus int }
	var order [][2]string
	lines := map[[2]string]counts{}
	for _, r := range p.Rows() {
		key := [2]string{r.Key, r.Workload()}
		line, seen := lines[key]
		if !seen {
			order = append(order, key)
		}
		line.gpus = max(line.gpus, r.GPUs())
		if r.EvalOnly {
			line.evals++
		} else {
			line.rows, line.points = line.rows+1, line.points+len(r.Conc)
		}
		lines[key] = line
	}
	t := newTable(table.Row{"config", "workload", "rows", "points", "evals", "most GPUs"}, 3, 4, 5, 6)
	for _, key := range order {
		line := lines[key]
		t.AppendRow(table.Row{diag.Printable(key[0]), key[1], line.rows, line.points, line.evals, line.gpus})
	}
	return t.Render()
}
