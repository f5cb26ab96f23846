package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/experiment"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

type runOptions struct {
	request          project.Request
	sweep            sweep.Options
	scenarios, concs []string
	resume, format   string
	dryRun           bool
	spotCheck        bool
	experiment       experimentOptions
	adaptive         adaptiveOptions
}

func newRunCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run [KEY...]",
		Short: "Measure configs, and print their curves",
		Long: `Measure the configs that the keys or patterns name, the plan of a change, or all.

Each job boots one engine and measures its points; rows with the same launch
share a job. A job that fails is explained, and the others go on. Ctrl-C ends
every process that the run started and keeps the finished points. The exit
status is 1 unless every point was measured, none failed, and every eval passed.

With --adaptive it chooses each point from those before it, and takes a fraction
of the GPU time. It finds each curve's frontier or, given limits, the measured
point with the most throughput within them.

With --vary it is an experiment, in which each variant has a curve of its own.
One whose engine fails is listed as infeasible, which is no failure of the run.`,
		Example: `  infersweep run
  infersweep run 'qwen3.5-*-sglang' --conc 4 64 --dry-run
  infersweep run --base-ref origin/main --canary --fail-fast
  infersweep run my-config --vary arg.max-num-seqs=64,256 --vary env.NCCL_ALGO=Ring,Tree --repeat 3
  infersweep run my-config --vary tp=2,4,8 --vary arg.block-size=16,32,64 --interactivity 50 --budget 8h
  infersweep run my-config --adaptive --interactivity 50 --max-ttft 2s
  infersweep run --spot-check --budget 8h
  infersweep run --resume latest`,
		RunE: o.run,
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.request.BaseRef, "base-ref", "", "run the plan of the changelog entries added since `REF`")
	wordsVar(cmd, &o.concs, "conc", "keep only these concurrencies")
	wordsVar(cmd, &o.request.SeqLens, "seq-lens", "keep only these lengths, such as 8k1k or 128_32")
	wordsVar(cmd, &o.scenarios, "scenario-type", "keep only these scenarios: fixed-seq-len, agentic-coding")
	runEvalVars(cmd, &o.request.Evals)
	o.experiment.declare(cmd)
	o.adaptive.declare(cmd)
	f.BoolVar(&o.spotCheck, "spot-check", false, "measure one point of each official curve, and the whole curve only if that has moved; exit status 1 on a confirmed drop")
	f.StringVar(&o.request.Replays.Trace, "trace", "", "the `FILE` that agentic rows replay (default: the recipe's)")
	f.BoolVar(&o.request.Replays.Fast, "agentx-fast", false, "give agentic rows one warm-up request and 20 minutes; such points compare with no others")
	f.BoolVar(&o.dryRun, "dry-run", false, "show the launches, their cost and every known fault, and start nothing")
	f.StringVar(&o.resume, "resume", "", "measure what run `ID` lacks, with the recipes as they are now (an experiment keeps its own), and attach to its jobs on a cluster; ID may be \"latest\"")
	f.BoolVar(&o.sweep.Canary, "canary", false, "start the other jobs only once the smallest has measured a point")
	f.BoolVar(&o.sweep.FailFast, "fail-fast", false, "cancel the other jobs when one fails")
	f.IntVar(&o.sweep.Retries, "retries", 2, "further tries of a job after a fault of its machine")
	f.BoolVar(&o.request.Profile, "profile", false, "after a job's last point, keep the engine's own profile of a few steps under each point's load, for Perfetto")
	f.BoolVar(&o.request.Hold, "hold", false, "keep an engine that fails but lives up for debugging, until Ctrl-C")
	timeVar(cmd, &o.request.Timeouts.Boot, "boot-timeout", 0, "deadline for an engine's boot (default: the recipe's)")
	timeVar(cmd, &o.request.Timeouts.Point, "point-timeout", 0, "deadline for each point (default: the recipe's)")
	formatVar(cmd, &o.format, "table", "json")
	return cmd
}

func (o *runOptions) run(cmd *cobra.Command, keys []string) error {
	if err := o.parse(cmd, keys); err != nil {
		return err
	}
	if o.spotCheck {
		return o.runSpotCheck(cmd)
	}
	if o.adaptive.asked {
		return o.runAdaptive(cmd)
	}
	if err := o.experiment.parse(cmd); err != nil {
		return err
	}
	if o.dryRun {
		return o.preview(cmd)
	}
	var out *project.Outcome
	var err error
	switch ctx, options := cmd.Context(), shownOn(cmd, o.sweep); {
	case o.resume != "":
		out, err = project.Resume(ctx, o.resume, options)
	case o.experiment.asked:
		out, err = project.StartExperiment(ctx, o.request, o.experiment.Request, options)
	default:
		out, err = project.Start(ctx, o.request, options)
	}
	if err := printOutcome(cmd, o.format, out, err); err != nil {
		return err
	}
	if o.resume == "" || out.Summary != nil {
		suggestServe(cmd)
	}
	return nil
}

func (o *runOptions) preview(cmd *cobra.Command) (err error) {
	var dry *project.DryRun
	if o.experiment.asked {
		dry, err = project.PreviewExperiment(cmd.Context(), o.request, o.experiment.Request, terminalView{cmd})
	} else {
		dry, err = project.Preview(cmd.Context(), o.request, terminalView{cmd})
	}
	if err != nil {
		return err
	}
	err = printPlan(cmd, o.format, dry.Plan, dry.Cost)
	if dry.Outline != "" {
		cmd.PrintErrf("The experiment: %s.\n", dry.Outline)
	}
	return err
}

func (o *runOptions) parse(cmd *cobra.Command, keys []string) (err error) {
	r := &o.request
	r.Keys = keys
	if r.Concs, err = parseConcs(o.concs); err != nil {
		return diag.WithFix(err, "put config keys before it")
	}
	for _, word := range o.scenarios {
		if word != string(catalog.Fixed) && word != string(catalog.Agentic) {
			return wrongCall("--scenario-type takes %s and %s, not %q", catalog.Fixed, catalog.Agentic, word)
		}
		r.Scenarios = append(r.Scenarios, catalog.Scenario(word))
	}
	selects := len(keys)+len(r.Concs)+len(r.SeqLens)+len(r.Scenarios) > 0
	switch {
	case o.sweep.Retries < 0 || min(r.Timeouts.Boot, r.Timeouts.Point) < 0:
		return wrongCall("--retries and the timeouts cannot be negative")
	case cmd.Flags().Changed("resume") && o.resume == "", cmd.Flags().Changed("base-ref") && r.BaseRef == "":
		return wrongCall("--resume and --base-ref cannot be empty")
	case r.BaseRef != "" && selects:
		return wrongCall("--base-ref runs exactly the change's plan, so it takes no keys or filters")
	case o.resume != "" && (selects || r.BaseRef != "" || o.dryRun || r.Hold || r.Profile || r.Replays != sweep.ReplayInputs{} || r.Timeouts.Boot+r.Timeouts.Point > 0):
		return wrongCall("--resume goes on with what the run was asked for; it takes only --canary, --fail-fast, --retries and --format")
	}
	return o.checkEvalFlags(cmd)
}

// printOutcome prints how a run of any kind ended, and gives the exit status.
func printOutcome(cmd *cobra.Command, format string, out *project.Outcome, runErr error) error {
	switch {
	case errors.Is(runErr, run.ErrNoPoints):
		cmd.PrintErrln("The change asks for no point to be measured.")
		return nil
	case errors.Is(runErr, project.ErrCanary):
		return wrongCall("%w", runErr)
	case out == nil:
		return runErr
	case out.Search != nil:
		return endSearch(cmd, format, out, runErr)
	case out.SpotCheck != nil:
		return endSpotCheck(cmd, format, out, runErr)
	}
	report := out.Report
	var err error
	switch {
	case out.Explanation != nil:
		cmd.PrintErrln()
		err = printExplanation(cmd.OutOrStdout(), format, out.Explanation)
	case out.Summary != nil:
		err = printRun(cmd, format, report)
	default:
		err = printReport(cmd, format, report)
	}
	explainSkipped(cmd, out.Skipped)
	if err != nil {
		return errors.Join(err, runErr)
	}
	switch isExperiment := out.Summary != nil || out.Explanation != nil; {
	case report.State == runfolder.StateDone && (report.Evals == nil || report.Evals.Passed):
		if out.Summary != nil && runErr == nil {
			suggestSave(cmd, report.ID, out.Summary)
		}
		return runErr
	case isExperiment && !errors.Is(runErr, experiment.ErrNoneFeasible):
		cmd.PrintErrf("Go on with: %s run --resume %d\n", invocation(cmd), report.ID)
	case !isExperiment && report.Resumable():
		cmd.PrintErrf("Measure what is missing with: %s run --resume %d\n", invocation(cmd), report.ID)
	}
	return cmp.Or(runErr, errReported)
}

func suggestServe(cmd *cobra.Command) {
	cmd.PrintErrf("See the curves with: %s serve\n", invocation(cmd))
}
