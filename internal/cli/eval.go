package cli

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

func newEvalCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "eval",
		Short:   "Measure accuracy, hold it against floors, and compare it",
		Example: "  infersweep eval gsm8k --base-url http://localhost:8000 --model my-model",
	}
	cmd.AddCommand(newEvalGSM8KCommand(), newEvalFidelityCommand(), newEvalToolsCommand(), newEvalExternalCommand(), newEvalGateCommand(), newEvalCompareCommand())
	return cmd
}

type evalOptions struct {
	eval.Options
	billing                 billingOptions
	data, extraBody, format string
	headers                 []string
}

// declare adds the flags that all tasks share. One whose replies have a fixed length has no maxTokens.
func (o *evalOptions) declare(cmd *cobra.Command, maxTokens int) {
	f := cmd.Flags()
	f.SortFlags = false
	serverVars(cmd, &o.Server.BaseURL, &o.Model)
	f.StringVar(&o.Dir, "out", "", "write the files to `DIR` (default: a new folder under .infersweep/evals)")
	f.IntVar(&o.Limit, "limit", 0, "ask only the first `N` questions; such a run never passes the gate")
	f.IntVar(&o.Conc, "conc", eval.DefaultConc, "requests in flight")
	if maxTokens > 0 {
		f.IntVar(&o.MaxTokens, "max-tokens", maxTokens, "most tokens in a reply")
	}
	formatVar(cmd, &o.format, "text", "json")
}

// declareRequests adds the flags of the built-in tasks.
func (o *evalOptions) declareRequests(cmd *cobra.Command) {
	requestVars(cmd, &o.headers, &o.extraBody)
	cmd.Flags().IntVar(&o.Attempts, "attempts", eval.DefaultAttempts, "tries for each question")
	timeVar(cmd, &o.Timeout, "timeout", eval.DefaultTimeout, "longest wait for one reply")
	o.billing.declare(cmd)
}

// complete checks the call, and from there on the eval counts as started: mark
// is the file that says so.
func (o *evalOptions) complete(cmd *cobra.Command, mark string) error {
	if o.Server.BaseURL == "" {
		return wrongCall("--base-url is required")
	}
	for _, flag := range []string{"limit", "conc", "max-tokens", "attempts"} {
		if n, _ := cmd.Flags().GetInt(flag); n < 1 && cmd.Flags().Changed(flag) {
			return wrongCall("--%s must be at least 1", flag)
		}
	}
	var err error
	if o.Server.Header, err = requestHeader(o.headers); err != nil {
		return asWrongCall(err)
	}
	if err := o.Server.Validate(); err != nil {
		return asWrongCall(err)
	}
	o.Dir = cmp.Or(o.Dir, filepath.Join(".infersweep", "evals", time.Now().Format(eval.TimeFormat)))
	if err := eval.MarkStarted(o.Dir, mark); err != nil {
		return err
	}
	if o.Model == "" {
		name, said, err := o.Server.AssumeModel(cmd.Context(), "")
		if err != nil {
			return err
		}
		o.Model = name
		cmd.PrintErrf("assuming %s (--model)\n", said)
	}
	return nil
}

func newEvalGSM8KCommand() *cobra.Command {
	var o evalOptions
	cmd := &cobra.Command{
		Use:   eval.GSM8K,
		Short: "Ask an endpoint the 1,319 questions of GSM8K",
		Long: `Ask an endpoint the 1,319 questions of GSM8K, with five solved examples each.

Prompts, verdicts, scores and files are those of lm-evaluation-harness with
InferenceX's task file. The data set is downloaded once, unless --data names it.
OPENAI_API_KEY is sent as a bearer token.
The exit status is 1 if any question got no reply; --resume then asks the rest.`,
		Example: `  infersweep eval gsm8k --base-url http://localhost:8000
  infersweep eval gsm8k --base-url http://localhost:8000 --model my-model --data gsm8k --limit 50 --out smoke`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.runGSM8K(cmd) },
	}
	o.declare(cmd, eval.DefaultMaxTokens)
	f := cmd.Flags()
	f.StringVar(&o.data, "data", "", "read test.jsonl and train.jsonl, gzipped or not, from `DIR`")
	o.declareRequests(cmd)
	f.BoolVar(&o.Resume, "resume", false, "keep the replies of the unfinished eval in --out")
	return cmd
}

// completeRequests is complete for a built-in task.
func (o *evalOptions) completeRequests(cmd *cobra.Command, mark string) error {
	if o.Resume && o.Dir == "" {
		return wrongCall("--resume needs the --out of the unfinished eval")
	}
	if o.Timeout <= 0 {
		return wrongCall("--timeout must be above zero")
	}
	if err := parseExtraBody(o.extraBody, &o.ExtraBody); err != nil {
		return asWrongCall(err)
	}
	if err := cmp.Or(eval.CheckExtraBody(o.ExtraBody), o.billing.complete(cmd, true)); err != nil {
		return asWrongCall(err)
	}
	return o.complete(cmd, mark)
}

func (o *evalOptions) runGSM8K(cmd *cobra.Command) error {
	if err := o.completeRequests(cmd, lmeval.JournalFile); err != nil {
		return err
	}
	spec := eval.Spec{Name: eval.GSM8K, Data: o.data}
	dir, err := spec.FetchData(cmd.Context(), announceDownload(cmd))
	if err != nil {
		return err
	}
	spec.Data = dir
	// Most of the heap is the data set, which stays, and the default would double it.
	defer debug.SetGCPercent(debug.SetGCPercent(10))
	tasks, err := o.ask(cmd, spec)
	if incomplete, ok := errors.AsType[*eval.IncompleteError](err); ok && incomplete.Answered > 0 {
		resume := shell.Line(nil, []string{"--resume", "--out", o.Dir})
		return diag.WithFix(err, "%sthe replies so far are kept: to ask the rest with the same settings, add %s", strings.TrimPrefix(diag.Fix(err)+"; ", "; "), resume)
	} else if err != nil {
		return err
	}
	return o.print(cmd.OutOrStdout(), tasks)
}

// ask runs a built-in task, and shows how far it is.
func (o *evalOptions) ask(cmd *cobra.Command, spec eval.Spec) ([]model.TaskResult, error) {
	task, err := spec.Task()
	if err != nil {
		return nil, err
	}
	progress := evalProgress{w: cmd.ErrOrStderr(), redraw: isTerminal(cmd.ErrOrStderr())}
	o.Progress = progress.show
	var files []lmeval.File
	say := func(line string) { cmd.PrintErrln(line) }
	err = o.billing.metered(cmd, &o.Server, say, func(ctx context.Context) (err error) {
		defer progress.end()
		files, err = task.Run(ctx, o.Options)
		return err
	})
	return eval.Tasks(files), err
}

func newEvalExternalCommand() *cobra.Command {
	var o evalOptions
	cmd := &cobra.Command{
		Use:   "external [flags] -- COMMAND [ARG...]",
		Short: "Run a task of your own that writes lm-eval's results file",
		Long: `Run a command that evaluates an endpoint, and take in what it leaves.

The command gets EVAL_BASE_URL, EVAL_CHAT_URL, EVAL_MODEL, EVAL_MAX_TOKENS,
EVAL_CONCURRENT_REQUESTS, EVAL_LIMIT and OPENAI_API_KEY. It must write
results*.json, in the shape of lm-evaluation-harness, somewhere under
$EVAL_RESULT_DIR.`,
		Example: "  infersweep eval external --base-url http://localhost:8000 --model my-model -- ./evals/gpqa.sh",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.complete(cmd, lmeval.CommandFile); err != nil {
				return err
			}
			o.Output = cmd.ErrOrStderr()
			files, err := eval.Command(args).Run(cmd.Context(), o.Options)
			if err != nil {
				return err
			}
			return o.print(cmd.OutOrStdout(), eval.Tasks(files))
		},
	}
	o.declare(cmd, eval.DefaultMaxTokens)
	return cmd
}
