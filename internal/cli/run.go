package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

type runOptions struct {
	request          project.Request
	sweep            sweep.Options
	scenarios, concs []string
	resume, format   string
	dryRun           bool
	experiment       experimentOptions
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

With --vary it is an experiment, in which each variant has a curve of its own.
One whose engine fails is listed as infeasible, which is no failure of the run.`,
		Example: `  infersweep run
  infersweep run 'qwen3.5-*-sglang' --conc 4 64 --dry-run
  infersweep run --base-ref origin/main --canary --fail-fast
  infersweep run my-config --vary arg.max-num-seqs=64,256 --vary env.NCCL_ALGO=Ring,Tree --repeat 3
  infersweep run my-config --vary tp=2,4,8 --vary arg.block-size=16,32,64 --interactivity 50 --budget 8h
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
	f.StringVar(&o.request.Replays.Trace, "trace", "", "the `FILE` that agentic rows replay (default: the recipe's)")
	f.BoolVar(&o.request.Replays.Fast, "agentx-fast", false, "give agentic rows one warm-up request and 20 minutes; such points compare with no others")
	f.BoolVar(&o.dryRun, "dry-run", false, "show the launches, their cost and every known fault, and start nothing")
	f.StringVar(&o.resume, "resume", "", "measure what run `ID` lacks, with the recipes as they are now, and attach to its jobs on a cluster; ID may be \"latest\"")
	f.BoolVar(&o.sweep.Canary, "canary", false, "start the other jobs only once the smallest has measured a point")
	f.BoolVar(&o.sweep.FailFast, "fail-fast", false, "cancel the other jobs when one fails")
	f.IntVar(&o.sweep.Retries, "retries", 2, "further tries of a job after a fault of its machine")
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
	if err := o.experiment.parse(cmd); err != nil {
		return err
	} else if o.experiment.asked {
		return o.startExperiment(cmd)
	}
	if o.resume == "" {
		err := o.start(cmd)
		if err == nil && !o.dryRun {
			suggestServe(cmd)
		}
		return err
	}
	s, err := project.OpenRun(o.resume)
	if err != nil {
		return err
	}
	o.sweep.Machine = sweep.ThisMachine(cmd.Context())
	if err := o.prepareResume(cmd, s); err != nil {
		return err
	}
	return o.resumeRun(cmd, s)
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
	case o.resume != "" && (selects || r.BaseRef != "" || o.dryRun || r.Hold || r.Replays != sweep.ReplayInputs{} || r.Timeouts.Boot+r.Timeouts.Point > 0):
		return wrongCall("--resume goes on with what the run was asked for; it takes only --canary, --fail-fast, --retries and --format")
	}
	return o.checkEvalFlags(cmd)
}

func (o *runOptions) plan(cmd *cobra.Command) (*sweep.Plan, error) {
	p, err := project.Open()
	if err != nil {
		return nil, err
	}
	plan, err := p.Plan(cmd.Context(), o.request, o.sweep.Machine)
	if err != nil {
		return nil, err
	}
	project.Remember(cmd.Context(), plan, o.request)
	return plan, nil
}

// fetchPlan prints a plan's faults, and gets all that its jobs need.
func fetchPlan(cmd *cobra.Command, plan *sweep.Plan) error {
	cmd.PrintErr(plan.Faults.Brief(mostAlike, "--dry-run shows all"))
	faults, err := plan.Fetch(cmd.Context(), func(what string) { cmd.PrintErrln(diag.Printable(what)) })
	cmd.PrintErr(faults.Brief(mostAlike, "--dry-run shows all but those of images"))
	if err != nil {
		return err
	}
	if runnable, refused := plan.Points(); runnable == 0 && refused > 0 {
		return errors.New("no point can run, so nothing was started")
	}
	return plan.FetchEvalData(cmd.Context(), announceDownload(cmd))
}

// start plans a new run, and carries it out unless it is a dry one.
func (o *runOptions) start(cmd *cobra.Command) error {
	o.sweep.Machine = sweep.ThisMachine(cmd.Context())
	plan, err := o.plan(cmd)
	if err != nil {
		return err
	}
	if o.dryRun {
		if err := plan.DryFetch(cmd.Context(), func(what string) { cmd.PrintErrln(diag.Printable(what)) }); err != nil {
			return err
		}
		return printPlan(cmd, o.format, plan, project.ReadHistory().Cost(plan))
	}
	plan.RefreshImages(cmd.Context(), func(what string) { cmd.PrintErrln(diag.Printable(what)) })
	if err := fetchPlan(cmd, plan); err != nil {
		return err
	}
	if runnable, _ := plan.Points(); runnable == 0 {
		cmd.PrintErrln("The change asks for no point to be measured.")
		return nil
	}
	asked := append([]string{cmd.Name()}, o.request.Keys...)
	if o.request.BaseRef != "" {
		asked = append(asked, "--base-ref", o.request.BaseRef)
	}
	s, err := project.NewRun(cmd.Context(), plan, asked)
	if err != nil {
		return err
	}
	return o.drive(cmd, s)
}

func (o *runOptions) drive(cmd *cobra.Command, s *sweep.Sweep) error {
	before, err := s.Report()
	if err != nil {
		return err
	}
	view := newRunView(cmd.ErrOrStderr(), before)
	o.sweep.Observe = view.update
	forget := announceEnding(cmd, view, before.ID)
	err = s.Run(cmd.Context(), o.sweep)
	forget()
	view.close()
	if err != nil {
		return err
	}
	report, err := s.Report()
	if err != nil {
		return err
	}
	if err := errors.Join(printReport(cmd, o.format, report), indexRun(cmd, s)); err != nil {
		return err
	}
	if report.State == runfolder.StateDone && (report.Evals == nil || report.Evals.Passed) {
		return nil
	}
	if report.Resumable() {
		cmd.PrintErrf("Measure what is missing with: %s run --resume %d\n", invocation(cmd), report.ID)
	}
	return errReported
}

// announceEnding answers Ctrl-C, until forget is called.
func announceEnding(cmd *cobra.Command, view *runView, id int64) (forget func() bool) {
	return context.AfterFunc(cmd.Context(), func() {
		view.say(fmt.Sprintf("Ending the jobs. Another Ctrl-C leaves at once; then end those on a cluster with: %s runs cancel %d", invocation(cmd), id))
	})
}

func suggestServe(cmd *cobra.Command) {
	cmd.PrintErrf("See the curves with: %s serve\n", invocation(cmd))
}
