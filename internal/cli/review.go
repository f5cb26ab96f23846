package cli

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/gate/checks"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/project"
)

type reviewOptions struct {
	review.Options
	change                          changelog.Options
	runs                            []string
	runCommit, description, signOff string
	all, template, strict, verbose  bool
	format                          string
}

func newReviewCommand() *cobra.Command {
	var o reviewOptions
	cmd := &cobra.Command{
		Use:   "review --base-ref A [--head-ref B] [--pr N] [--run ID]",
		Short: "Say whether a change may merge, before or after its sweep",
		Long: `Run the merge gate's checks on a change, from the merge base of --base-ref to --head-ref
or the working tree. The policy is the base's, and nothing in the change is executed.

The verdict is pass, fail, or human where only a person can answer a question.
The exit status is 1 for fail and, with --strict, for human.`,
		Example: `  infersweep review --base-ref origin/main
  infersweep review --base-ref origin/main --run 1798278393402817 --format markdown
  infersweep review --all`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	flags := cmd.Flags()
	baseRefVar(cmd, &o.change)
	headFlags(cmd, &o.change)
	linkFlags(cmd, &o.change)
	dateVar(cmd, &o.Date, "hold last days against this `DAY` (default: that of the later commit; today for the working tree)")
	flags.StringArrayVar(&o.runs, "run", nil, "judge this sweep too: a run's `ID`, its folder, or InferenceX's artifacts (repeatable)")
	flags.StringVar(&o.runCommit, "run-commit", "", "the git `REF` that artifacts were measured at (default: as they say)")
	dbVar(cmd, &o.Store)
	flags.StringVar(&o.Recipes, "recipes", "", "compare vLLM configs with the checkout of vllm-project/recipes at `DIR`")
	flags.StringVar(&o.description, "description", "", "read the pull request's text from `FILE`")
	flags.StringVar(&o.signOff, "sign-off", "", "read a filled-in checklist from `FILE`")
	flags.BoolVar(&o.all, "all", false, "audit every config, and no change")
	flags.BoolVar(&o.template, "template", false, "only print the base's checklist, to fill in")
	flags.BoolVar(&o.strict, "strict", false, "exit 1 on an open question too")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "show the evidence for each pass")
	formatVar(cmd, &o.format, "text", "json", "markdown")
	for _, other := range []string{"run", "template", "sign-off", "description", "pr"} {
		cmd.MarkFlagsMutuallyExclusive("all", other)
	}
	return cmd
}

func (o *reviewOptions) run(cmd *cobra.Command) error {
	out := cmd.OutOrStdout()
	if o.template {
		text, err := checks.Template(cmd.Context(), "", cmp.Or(o.change.BaseRef, "HEAD"))
		if err == nil {
			_, err = io.WriteString(out, text)
		}
		return err
	}
	judge := checks.Review
	if o.all {
		judge = checks.Audit
	} else if err := needBaseRef(o.change); err != nil {
		return err
	}
	if err := o.complete(); err != nil {
		return err
	}
	r, err := judge(cmd.Context(), o.Options)
	if err != nil {
		return err
	}
	switch o.format {
	case "json":
		err = printJSON(out, r)
	case "markdown":
		_, err = io.WriteString(out, r.Markdown())
	default:
		_, err = io.WriteString(out, r.Text(o.verbose))
	}
	if err == nil && (r.Verdict == review.Fail || r.Verdict == review.Human && o.strict) {
		return errReported
	}
	return err
}

// complete fills the review's options from the flags.
func (o *reviewOptions) complete() error {
	c := o.change
	o.BaseRef, o.HeadRef, o.PR, o.Repository, o.AllEvals, o.EvalsOnly = c.BaseRef, c.HeadRef, c.PR, c.Repository, c.AllEvals, c.EvalsOnly
	if o.description != "" {
		text, err := os.ReadFile(o.description)
		if err != nil {
			return err
		}
		o.Description = textfile.Text(text)
	}
	if o.signOff != "" {
		text, err := os.ReadFile(o.signOff)
		if err != nil {
			return err
		}
		o.SignOff = &review.SignOff{Text: textfile.Text(text)}
	}
	for _, run := range o.runs {
		if run == "" {
			return wrongCall("--run needs a run's id or a folder")
		}
		o.Runs = append(o.Runs, review.Run{Dir: project.RunPath(run), Commit: o.runCommit})
	}
	if len(o.runs) == 0 && (o.runCommit != "" || o.Store != "") {
		return wrongCall("--run-commit and --db need --run")
	} else if len(o.runs) == 0 || o.Store != "" {
		return nil
	}
	// A project that has no store yet has nothing to compare with.
	location, err := project.StoreAt("")
	if _, absent := os.Stat(location); strings.Contains(location, "://") || !errors.Is(absent, fs.ErrNotExist) {
		o.Store = location
	}
	return err
}
