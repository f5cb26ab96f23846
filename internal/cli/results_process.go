package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
	"github.com/infersweep/infersweep/internal/upstream/artifact"
)

func newResultsProcessCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "process",
		Short: "Turn a raw file and a power log into a record",
		Long: `Turn a raw file and a power log into a record, as InferenceX's process_result.py does.

With R for $RESULT_FILENAME, it reads R.json, writes agg_R.json and
power_validation_R.json, and prints the record. It is set by the environment;
variables in brackets are optional.

  always      RESULT_FILENAME RUNNER_TYPE FRAMEWORK PRECISION SPEC_DECODING
              MODEL_PREFIX IMAGE ISL OSL DISAGG [IS_MULTINODE RECIPE_FINGERPRINT
              ROUTER_METADATA KV_P2P_TRANSFER REQUIRE_POWER]
  one node    TP EP_SIZE DP_ATTENTION [PP_SIZE DCP_SIZE PCP_SIZE GPU_METRICS_CSV]
  many nodes  after each of PREFILL_ and DECODE_: GPUS NUM_WORKERS TP EP DP_ATTN
              [PP_SIZE DCP_SIZE PCP_SIZE HARDWARE]; and
              [POWER_ARTIFACT_DIR POWER_RESULT_ROOT POWER_PRODUCER_SHA]

For an agentic job (SCENARIO_TYPE=agentic-coding, or KV_OFFLOADING without ISL)
it does what "infersweep replay aggregate" does.`,
		Example: `  RESULT_FILENAME=run RUNNER_TYPE=h200 FRAMEWORK=vllm PRECISION=fp8 SPEC_DECODING=none \
    MODEL_PREFIX=dsr1 IMAGE=vllm/vllm-openai:v0.11.0 ISL=1024 OSL=1024 DISAGG=false \
    TP=8 EP_SIZE=1 DP_ATTENTION=false infersweep results process`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if agentic.IsJob(os.Getenv) {
				return aggregateReplay(cmd, nil)
			}
			p, err := artifact.Process(os.LookupEnv)
			if err != nil {
				return err
			}
			for _, warning := range p.Warnings {
				cmd.PrintErrln("warning:", diag.Printable(warning))
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", p.JSON)
			return cmp.Or(err, p.Failure)
		},
	}
	formatVar(cmd, new(string), "json")
	return cmd
}
