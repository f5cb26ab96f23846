package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/bottleneck"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/load/series"
	"github.com/infersweep/infersweep/internal/measure/replay"
	"github.com/infersweep/infersweep/internal/measure/replay/trace"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

type replayOptions struct {
	replay.Spec
	baseURL, extraBody, out, format string
	headers, metricsURLs            []string
	describe, quiet                 bool
	deployment                      series.Deployment
	billing                         billingOptions
}

func newReplayCommand() *cobra.Command {
	o := replayOptions{Spec: replay.Defaults(), baseURL: "http://127.0.0.1:8000", deployment: series.Deployment{GPUs: 1, Hardware: "unknown", Framework: "endpoint", Precision: "unknown"}}
	cmd := &cobra.Command{
		Use:   "replay",
		Short: "Replay recorded agent sessions against an OpenAI-compatible endpoint",
		Long: `Replay recorded sessions of coding agents: long growing prompts, pauses and
sub-agents. This is the load that judges prefix caches, KV offload and routers.

It reads Weka and Mooncake traces, plain or gzipped. It plays --conc sessions
at once. A run starts in mid-session, warms the cache, and measures for
--duration; --once instead plays every trace from its start. OPENAI_API_KEY is
sent as a bearer token. The exit status is 1 if the point failed, or on Ctrl-C.`,
		Example: `  infersweep replay --trace traces.jsonl.gz --describe
  infersweep replay --trace traces.jsonl.gz --base-url http://localhost:8000 --model Qwen/Qwen3-32B --conc 16 --out point
  infersweep replay --trace traces/ --base-url http://localhost:8000 --tokenizer none --once --time-scale 0.01 --block-size 8`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.declare(cmd)
	cmd.AddCommand(newReplayAggregateCommand(), newReplayValidateCommand())
	return cmd
}

func (o *replayOptions) declare(cmd *cobra.Command) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&o.Trace, "trace", "", "the traces: a `FILE`, a folder, or "+trace.HubPrefix+"ORG/NAME/FILE")
	f.IntVar(&o.TraceBlockSize, "trace-block-size", 0, "tokens that one of the trace's ids stands for (default: found from the trace)")
	f.BoolVar(&o.describe, "describe", false, "summarise the traces, and send nothing")
	serverVars(cmd, &o.baseURL, &o.Model)
	f.StringVar(&o.Tokenizer, "tokenizer", "", "a folder, a file or a Hub model; none fills with common words (default: the model's)")
	f.BoolVar(&o.Letters, "letters", false, "with --tokenizer none, fill with letters, for a model that splits common words")
	f.IntVar(&o.Sessions, "conc", o.Sessions, "sessions that play at once, each with its sub-agents")
	alias(cmd, "conc", "concurrency")
	f.BoolVar(&o.Once, "once", false, "play each trace once from its start, with no warm-up and by default no time limit")
	f.Var(secondsFlag{&o.Duration}, "duration", "start requests for this long, as in 900 or 20m")
	f.Var(secondsFlag{&o.Grace}, "grace-period", "then wait this long for the open ones")
	f.IntVar(&o.Warmups, "warmup-requests", o.Warmups, "unmeasured requests for each session, after priming")
	f.Var(secondsFlag{&o.WarmupLimit}, "warmup-timeout", "fail if the warm-up takes longer")
	f.Var(secondsFlag{&o.IdleTimeout}, "idle-timeout", "fail a request that is silent for this long")
	f.Float64Var(&o.MostErrors, "failed-request-threshold", o.MostErrors, "the share of requests that may fail")
	f.Int64Var(&o.Seed, "seed", o.Seed, "chooses the starting points and the filler")
	f.Float64Var(&o.TimeScale, "time-scale", o.TimeScale, "multiply every pause by this; 0 removes them")
	f.IntVar(&o.BlockSize, "block-size", 0, "tokens for each block, in place of the recorded; replies scale alike")
	f.IntVar(&o.MaxContext, "max-context-length", 0, "leave out the sessions, or Mooncake requests, that need more tokens")
	f.StringArrayVar(&o.SessionHeaders, "session-header", nil, "send the session's id as header `NAME` too, for a router (repeatable)")
	requestVars(cmd, &o.headers, &o.extraBody)
	metricsVar(cmd, &o.metricsURLs)
	deploymentVars(cmd, &o.deployment)
	o.billing.declare(cmd)
	f.StringVar(&o.out, "out", "", "save the record and a line for each request in `DIR`")
	f.BoolVar(&o.quiet, "quiet", false, "show no progress")
	formatVar(cmd, &o.format, "text", "json")
}

func (o *replayOptions) parse(cmd *cobra.Command) (replay.Target, error) {
	if o.Once && !cmd.Flags().Changed("duration") {
		o.Duration = 0
	}
	if err := parseExtraBody(o.extraBody, &o.ExtraBody); err != nil {
		return replay.Target{}, err
	}
	if o.deployment.GPUs < 1 {
		return replay.Target{}, errors.New("--gpus must be at least 1")
	}
	if o.Letters && o.Tokenizer != prompts.NoTokenizer {
		return replay.Target{}, errors.New("--letters needs --tokenizer none")
	}
	header, err := requestHeader(o.headers)
	server := endpoint.Server{BaseURL: o.baseURL, Header: header}
	if err := cmp.Or(err, o.Validate(), server.Validate(), o.billing.complete(cmd, true)); err != nil {
		return replay.Target{}, err
	}
	target, err := replay.NewTarget(server, o.metricsURLs)
	target.Metrics = o.billing.watched(target.Metrics, o.metricsURLs)
	return target, cmp.Or(err, o.deployment.HostAt(o.billing.Prices, server, cmd.Flags().Changed))
}

func (o *replayOptions) run(cmd *cobra.Command) error {
	target, err := o.parse(cmd)
	if err != nil {
		return asWrongCall(err)
	}
	if o.describe {
		return o.runDescribe(cmd)
	}
	view := newBenchProgress(cmd.ErrOrStderr(), o.quiet, false)
	defer view.clear()
	return o.billing.metered(cmd, &target.Server, view.say, func(ctx context.Context) error {
		loop := workload.Loop{Options: workload.Options{Server: target.Server, Assumed: view.Assumed}}
		defer loop.Close()
		return loop.Run(ctx, &replayDriver{replayOptions: o, cmd: cmd, target: target, view: view})
	})
}

// A replayDriver is the [workload.Driver] of the command's one point.
type replayDriver struct {
	*replayOptions
	cmd    *cobra.Command
	target replay.Target
	view   *benchProgress
	done   bool
}

func (o *replayDriver) Next() (workload.Workload, error) {
	if o.done {
		return nil, nil
	}
	return &workload.Replay{Spec: o.Spec}, nil
}

func (o *replayDriver) Start(context.Context) (workload.Target, error) {
	if o.out != "" { // before an hour is spent
		if err := os.MkdirAll(o.out, 0o755); err != nil {
			return workload.Target{}, err
		}
	}
	o.view.point = "replay"
	return workload.Target{Server: o.target.Server, Metrics: o.target.Metrics, Progress: o.view.Progress}, nil
}

func (o *replayDriver) Finish(_ context.Context, result workload.Result) error {
	o.done = true
	o.view.clear()
	if result.Err != nil {
		return result.Err
	}
	m := result.Measurement.(*workload.ReplayMeasurement)
	record, err := m.Record(o.deployment.Identity(m.Model, o.Sessions), nil)
	if err != nil {
		return err
	}
	record.Diagnosis = bottleneck.Diagnose(bottleneck.Evidence{Point: record, Window: m.Window(), Engine: m.Readings()})
	cmd, point := o.cmd, m.Figures
	if o.format == "json" {
		err = printJSON(cmd.OutOrStdout(), resultjson.Record{Point: record})
	} else {
		printReplayPoint(cmd.OutOrStdout(), point, m.TraceFormat, record.Diagnosis)
		printReplayCost(cmd.OutOrStdout(), record)
	}
	printReplayReasons(cmd.ErrOrStderr(), point)
	printLimit(cmd.ErrOrStderr(), "replay"+simulatedTag(record.Simulated), record.Diagnosis, invocation(cmd))
	if o.out != "" {
		if err := m.Save(o.out, &record); err != nil {
			return err
		}
		cmd.PrintErrf("saved %s\n", diag.Printable(runfolder.RecordPath(o.out)))
	}
	if err == nil && (point.Verdict == model.Failed || m.Interrupted) {
		return errReported
	}
	return err
}

func (o *replayOptions) runDescribe(cmd *cobra.Command) error {
	corpus, err := o.Open(cmd.Context())
	if err != nil {
		return err
	}
	defer corpus.Close()
	d := corpus.Describe(o.BlockSize)
	if o.format == "json" {
		return printJSON(cmd.OutOrStdout(), d)
	}
	_, err = fmt.Fprint(cmd.OutOrStdout(), traceText(d))
	return err
}
