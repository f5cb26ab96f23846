package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/answer"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
)

func newResultsBestCommand() *cobra.Command {
	var scope scopeOptions
	var q answer.Question
	var format string
	var save saveOption
	cmd := &cobra.Command{
		Use:   "best",
		Short: "Rank the curves by cost, throughput, energy or request rate at the speed that you need",
		Long: `Rank the latest curves of one model and workload, and show how to launch the
winner, its eval scores, and whether its lead is beyond the noise.

With --interactivity a curve is read there if it has close points on both sides.
Otherwise, and with --measured, it gives its best point within the limits. With
--users or --demand, cost is the bill for whole replicas, and each curve gives the
deployment with the lowest. A config that fails an eval is not ranked, nor are
simulated curves with real ones.

A workload that was measured by rate is ranked by the highest request rate for
each GPU that was sustained within its goodput limits, with its cost. Embeddings
and rerank are ranked by texts a second for each GPU.

Hosted APIs are listed apart, with the load at which GPUs become cheaper.

The exit status is 1 if no curve can be ranked.`,
		Example: `  infersweep results best --interactivity 50
  infersweep results best --model dsr1 --sequence 8k/1k --interactivity 50 --max-ttft 2s --users 2000
  infersweep results best --by throughput --tokens output --measured --price h200=2.10
  infersweep results best --by rate --sequence sharegpt
  infersweep results best --run 1767225600000123 --interactivity 50 --measured --save`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var ranking answer.Ranking
			err := scope.read(cmd, func(r *store.Reader, prices hardware.Table) (err error) {
				ranking, err = answer.Best(cmd.Context(), r, scope.Scope, q, prices)
				return err
			})
			if err != nil {
				return err
			}
			saved, saveErr := save.save(cmd, ranking)
			defer reportSaved(cmd, saved)
			switch {
			case len(ranking.Ranked)+len(ranking.LeftOut)+len(ranking.APIs) == 0:
				return errNoCurves
			case format == "json":
				if err := printJSON(cmd.OutOrStdout(), savedRanking{ranking, saved}); err != nil {
					return err
				}
			default:
				printRanking(cmd.OutOrStdout(), ranking)
			}
			return cmp.Or(saveErr, explainRanking(cmd, scope.Scope, ranking))
		},
	}
	cmd.Flags().SortFlags = false
	questionVars(cmd, &q)
	scope.declare(cmd, "the one measured last")
	save.declare(cmd)
	formatVar(cmd, &format, "table", "json")
	return cmd
}

func questionVars(cmd *cobra.Command, q *answer.Question) {
	f := cmd.Flags()
	f.Float64Var(&q.Interactivity, "interactivity", 0, "the `TOKENS` a second that each user must get")
	f.Var(secondsValue{&q.MaxTTFT}, "max-ttft", "leave out the points that take longer to the first token, such as 2s or 500ms")
	f.Var(secondsValue{&q.MaxLatency}, "max-latency", "leave out the points that take longer to the end of a reply, such as 10s")
	optionalChoiceVar(cmd, &q.Percentile, "percentile", "the percentile of these limits (default: the median, or p90 for agentic traces)", metric.Percentiles...)
	optionalChoiceVar(cmd, &q.By, "by", "what to rank by (default: cost or, with no prices, throughput; rate or texts where the workload has them); plain energy is provisioned", answer.Orders...)
	choiceVar(cmd, &q.Tokens, "tokens", "the tokens to count; total is input plus output", answer.TokenKinds...)
	choiceVar(cmd, &q.Tier, "tier", "how the GPUs are paid for", hardware.Tiers...)
	f.BoolVar(&q.Measured, "measured", false, "rank measured points only, with no interpolation")
	f.BoolVar(&q.Simulated, "simulated", false, "rank the simulated curves, and not the real ones")
	f.Float64Var(&q.Demand, "demand", 0, "rank by the GPUs' monthly bill for this many `TOKENS` a second")
	f.Float64Var(&q.Users, "users", 0, "rank by the GPUs' monthly bill for `N` users who all receive tokens at once")
	f.Float64Var(&q.Megawatts, "megawatts", 0, "give the fleet that this many `MW` would power")
	f.Float64Var(&q.MaxCost, "max-cost", 0, "give the highest interactivity within these `DOLLARS` a million tokens")
}
