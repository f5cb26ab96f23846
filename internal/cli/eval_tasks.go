package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/measure/eval"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

func newEvalFidelityCommand() *cobra.Command {
	var o evalOptions
	var reference []string
	cmd := &cobra.Command{
		Use:   eval.Fidelity,
		Short: "Say whether an endpoint gives the same answers as a reference",
		Long: `Record an endpoint's greedy tokens and their top log-probabilities, and compare
them with the recordings of a reference config: same, differs or undecided.

32 model-written prompts are asked in a batch and then one at a time. Record the
reference twice, with a restart between, so that the noise floor covers boots too.
Without --reference it only records. With it, the exit status is 1 unless the
verdict is same. It is also 1 if the server gives no log-probabilities.`,
		Example: `  infersweep eval fidelity --base-url http://localhost:8000 --out bf16-1
  infersweep eval fidelity --base-url http://localhost:8000 --out fp8 --reference bf16-1 --reference bf16-2`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.runFidelity(cmd, reference) },
	}
	o.declare(cmd, 0)
	cmd.Flags().StringArrayVar(&reference, "reference", nil, "compare with the recording in `DIR`, an earlier --out or a run (repeatable, once for each boot)")
	o.declareRequests(cmd)
	return cmd
}

func (o *evalOptions) runFidelity(cmd *cobra.Command, reference []string) error {
	if o.Conc < eval.LeastBatch {
		return wrongCall("--conc must be at least %d, since the first pass is a batch", eval.LeastBatch)
	}
	for i, path := range reference {
		reference[i] = project.RunPath(path)
	}
	recordings, err := eval.FindRecordings(reference, "")
	if err != nil {
		return err
	}
	if o.Dir != "" && slices.ContainsFunc(recordings, o.wouldReplace) {
		return wrongCall("--out would replace a recording of the reference")
	}
	if err := o.completeRequests(cmd, lmeval.CommandFile); err != nil {
		return err
	}
	tasks, err := o.ask(cmd, eval.Spec{Name: eval.Fidelity, Recordings: recordings})
	if err != nil {
		return err
	}
	f := tasks[0].Fidelity
	recorded := f.LacksOnlyReference()
	if recorded {
		f.Reason.Fix = "to compare another config with this one, add --reference " + o.Dir
	}
	if err := o.print(cmd.OutOrStdout(), tasks); err != nil {
		return err
	}
	if f.Verdict != model.FidelitySame && !recorded {
		return errReported
	}
	return nil
}

func (o *evalOptions) wouldReplace(recording string) bool {
	own, ownErr := os.Stat(eval.RecordingIn(o.Dir))
	other, otherErr := os.Stat(recording)
	return ownErr == nil && otherErr == nil && os.SameFile(own, other)
}

func newEvalToolsCommand() *cobra.Command {
	var o evalOptions
	cmd := &cobra.Command{
		Use:   eval.Tools,
		Short: "Check an endpoint's tool calls and structured output",
		Long: `Ask 24 model-written cases, whole and streamed, and check the function, the
arguments, the finish reason, and that both ways give the same result.

A miss that may be the model's only lowers the score, which "eval gate" holds
against its floor. The exit status is 1 for a fault of the server, such as
arguments that are not JSON or a stream that loses a call.`,
		Example: "  infersweep eval tools --base-url http://localhost:8000",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.runTools(cmd) },
	}
	o.declare(cmd, eval.DefaultToolsMaxTokens)
	o.declareRequests(cmd)
	return cmd
}

func (o *evalOptions) runTools(cmd *cobra.Command) error {
	if err := o.completeRequests(cmd, lmeval.CommandFile); err != nil {
		return err
	}
	tasks, err := o.ask(cmd, eval.Spec{Name: eval.Tools})
	if err != nil {
		return err
	}
	if err := o.print(cmd.OutOrStdout(), tasks); err != nil {
		return err
	}
	if len(tasks[0].Failures()) > 0 {
		return errReported
	}
	return nil
}
