package cli

import (
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/experiment/trial"
	"github.com/infersweep/infersweep/internal/report/metric"
)

// experimentOptions are the flags that make a run an experiment.
type experimentOptions struct {
	experiment.Request
	vary []string
	goal experiment.Goal
	// asked is set if any of them was given.
	asked bool
}

func (e *experimentOptions) declare(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringArrayVar(&e.vary, "vary", nil, "measure each value of `NAME=A,B`, where NAME is a row's field, env.VARIABLE or arg.FLAG (repeatable)")
	f.IntVar(&e.Repeat, "repeat", 0, "boot each variant `N` times, in turn, and take the intervals from those boots")
	f.Float64Var(&e.goal.Interactivity, "interactivity", 0, "goal: the `TOKENS` a second that each user must get")
	f.Var(secondsValue{&e.goal.MaxTTFT}, "max-ttft", "goal: the longest time to the first token, such as 2s")
	optionalChoiceVar(cmd, &e.goal.Percentile, "percentile", "goal: the percentile of both limits (default: the median, or p90 for agentic traces)", metric.Percentiles...)
	choiceVar(cmd, &e.goal.Maximize, "maximize", "goal: what the winner has the most of; request-rate is the highest that meets the recipe's goodput, for each GPU",
		trial.Throughput.Name, trial.OutputThroughput.Name, trial.Interactivity.Name, trial.RequestRate.Name)
	f.Var(secondsFlag{&e.Budget}, "budget", "the most GPU time of --adaptive or --spot-check, such as 8h; with --vary alone, search the variants for the goal within it")
}

func (e *experimentOptions) parse(cmd *cobra.Command) (err error) {
	given := func(names ...string) bool { return slices.ContainsFunc(names, cmd.Flags().Changed) }
	if given("interactivity", "max-ttft", "percentile", "maximize", "budget") {
		e.Goal = &e.goal
	}
	switch e.asked = e.Goal != nil || given("vary", "repeat"); {
	case !e.asked:
		return nil
	case given("resume"):
		return wrongCall("--resume goes on with the experiment as it was planned")
	case given("base-ref", "evals-only", "canary"):
		return wrongCall("an experiment takes no --base-ref, --evals-only or --canary")
	case given("repeat") && (e.Repeat < 1 || e.Repeat > experiment.MaxRepeat):
		return wrongCall("--repeat must be from 1 to %d", experiment.MaxRepeat)
	case e.Budget > 0 && e.vary == nil:
		return wrongCall("--budget searches the variants, so it needs --vary, or else --adaptive or --spot-check")
	}
	if err := e.checkLimits(cmd); err != nil {
		return err
	}
	e.Evals, _ = cmd.Flags().GetBool("evals") // run declares it
	if e.Axes, err = experiment.ParseAxes(e.vary); err != nil {
		return wrongCall("%w", err)
	}
	return nil
}

func (e *experimentOptions) checkLimits(cmd *cobra.Command) error {
	positive := func(name string, v float64) bool { return !cmd.Flags().Changed(name) || v > 0 && !math.IsInf(v, 0) }
	if !positive("interactivity", e.goal.Interactivity) || !positive("max-ttft", e.goal.MaxTTFT) {
		return wrongCall("--interactivity and --max-ttft must be above 0")
	}
	return nil
}
