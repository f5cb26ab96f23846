package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

func newReplayAggregateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "aggregate",
		Short: "Turn the files of a replay into InferenceX's record",
		Long: `Turn the files of a replay, AIPerf's or ours, into a record, as InferenceX's
process_agentic_result.py does.

It reads $RESULT_DIR/aiperf_artifacts (results by default), writes
$RESULT_FILENAME.json in $AGENTIC_OUTPUT_DIR, and prints it. Only RESULT_FILENAME
and KV_OFFLOADING must be set.

  always      RUNNER_TYPE CONC IMAGE MODEL MODEL_PREFIX FRAMEWORK PRECISION DISAGG
              SPEC_DECODING RECIPE_FINGERPRINT ROUTER_METADATA KV_P2P_TRANSFER
  offload     KV_OFFLOAD_BACKEND KV_OFFLOAD_BACKEND_METADATA TOTAL_CPU_DRAM_GB
  one node    TP EP_SIZE DP_ATTENTION PP_SIZE DCP_SIZE PCP_SIZE
  many nodes  IS_MULTINODE, and after each of PREFILL_ and DECODE_: NUM_WORKERS
              TP EP DP_ATTN PP_SIZE DCP_SIZE PCP_SIZE HARDWARE`,
		Example: "  RESULT_FILENAME=point KV_OFFLOADING=none TP=8 CONC=16 infersweep replay aggregate",
		Args:    cobra.NoArgs,
		RunE:    aggregateReplay,
	}
	formatVar(cmd, new(string), "json")
	return cmd
}

func aggregateReplay(cmd *cobra.Command, _ []string) error {
	point, record, err := agentic.Process(os.Getenv)
	if err != nil {
		return err
	}
	for _, warning := range point.Warnings {
		cmd.PrintErrln("warning:", diag.Printable(warning))
	}
	printReplayReasons(cmd.ErrOrStderr(), point)
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", record)
	return err
}

func newReplayValidateCommand() *cobra.Command {
	var threshold float64
	var format string
	cmd := &cobra.Command{
		Use:   "validate DIR",
		Short: "Check that a replay's files may be published",
		Long: `Check the summary of a replay, as InferenceX's validate_agentic_result.py does.
The exit status is 1 if too many requests failed, or if the client stamped the run invalid.`,
		Example: "  infersweep replay validate results/aiperf_artifacts --failed-request-threshold 0.1",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !(threshold >= 0 && threshold <= 1) {
				return wrongCall("--failed-request-threshold must be from 0 to 1")
			}
			failed, completed, err := agentic.Validate(args[0], threshold)
			if err != nil {
				return err
			}
			if format == "json" {
				return printJSON(cmd.OutOrStdout(), map[string]float64{"failed": failed, "completed": completed})
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "valid: %g of %g requests failed\n", failed, completed)
			return err
		},
	}
	cmd.Flags().Float64Var(&threshold, "failed-request-threshold", agentic.MostErrors, "the share of requests that may fail")
	formatVar(cmd, &format, "text", "json")
	return cmd
}
