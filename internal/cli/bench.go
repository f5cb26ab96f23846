package cli

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load/series"
	"github.com/infersweep/infersweep/internal/measure/replay"
)

func newBenchCommand() *cobra.Command {
	var o benchOptions
	cmd := &cobra.Command{
		Use:   "bench [serve]",
		Short: "Measure the latency and throughput of an OpenAI-compatible endpoint",
		Long: `Send a load to an OpenAI-compatible endpoint, and report latency, throughput
and how far they can be trusted.

It takes the flags of InferenceX's benchmark_serving.py and writes its result
file. With only --base-url it asks the server for its model, sends a small load
and says what it assumed. OPENAI_API_KEY is sent as a bearer token; the
messages route prefers ANTHROPIC_API_KEY.

A call of 'vllm bench serve' works as 'infersweep bench serve', with vLLM's
defaults and its meaning of --random-range-ratio.

Lists of concurrencies, rates or lengths, a search or a described deployment
leave a run that 'infersweep serve' shows.
With --input-price and --output-price the endpoint is a hosted API. The most that
the call can cost is stated first, and held to --max-spend.
The exit status is 1 if a point failed.`,
		Example: `  infersweep bench --base-url http://localhost:8000
  infersweep bench --base-url http://localhost:8000 --max-concurrency 1,4,16,64 --ignore-eos --gpus 8 --hardware h200
  infersweep bench --base-url http://localhost:8000 --request-rate 2,4,8 --random-input-len 1k,8k --goodput ttft:500
  infersweep bench --base-url http://localhost:8000 --search --goodput ttft:500 tpot:30
  infersweep bench --base-url http://localhost:8000 --backend openai-embeddings --random-batch-size 16
  infersweep bench --base-url http://localhost:8000 --images 2 --image-size 1280x720
  infersweep bench --model Qwen/Qwen3-8B --dataset-name random --random-input-len 8192 --random-output-len 1024 \
    --random-range-ratio 0.8 --max-concurrency 64 --num-prompts 640 --num-warmups 128 --ignore-eos --save-result`,
		Args: o.readArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	o.declare(cmd)
	return cmd
}

// read makes a valid call of the flags.
func (o *benchOptions) read(cmd *cobra.Command) error {
	o.Given = cmd.Flags().Changed
	if err := o.translate(cmd); err != nil {
		return err
	}
	if err := o.parse(); err != nil {
		return err
	}
	if err := o.Validate(); err != nil {
		return err
	}
	if err := o.billing.complete(cmd, !o.Spec.API().Pools()); err != nil {
		return err
	}
	return cmp.Or(o.Deployment.HostAt(o.billing.Prices, o.Server, o.Given), o.findMetrics())
}

func (o *benchOptions) run(cmd *cobra.Command) error {
	if err := o.read(cmd); err != nil {
		return asWrongCall(err)
	}
	if o.vllm.readyWait > 0 {
		if err := o.Server.AwaitReady(cmd.Context(), o.vllm.readyWait); err != nil {
			return err
		}
	}
	if !o.SaveResult && (o.ResultDir != "" || o.ResultFile != "") {
		cmd.PrintErrln("warning: no result file will be written without --save-result")
	}
	view := newBenchProgress(cmd.ErrOrStderr(), o.quiet, o.Several())
	var outcome *series.Outcome
	err := o.billing.metered(cmd, &o.Server, view.say, func(ctx context.Context) (err error) {
		outcome, err = o.Run(ctx, view)
		return err
	})
	view.clear()
	if len(outcome.Points) == 0 {
		return err
	}
	if printErr := o.print(cmd, outcome); err == nil {
		err = printErr
	}
	if err == nil && outcome.Failed() {
		return errReported
	}
	return err
}

// findMetrics names the same routes as a replay reads.
func (o *benchOptions) findMetrics() error {
	target, err := replay.NewTarget(o.Server, o.metricsURLs)
	o.Metrics = o.billing.watched(target.Metrics, o.metricsURLs)
	return err
}

func (o *benchOptions) print(cmd *cobra.Command, outcome *series.Outcome) error {
	var err error
	switch w := cmd.OutOrStdout(); {
	case o.format == "json":
		err = printBenchJSON(w, outcome, o.Several())
	case o.Several():
		printBenchCurve(w, outcome)
	default:
		printBenchPoint(w, outcome.Points[0])
	}
	for _, p := range outcome.Points {
		printBenchReasons(cmd.ErrOrStderr(), p)
		printLimit(cmd.ErrOrStderr(), p.Name+simulatedTag(p.Simulated), p.Diagnosis, invocation(cmd))
	}
	for _, p := range outcome.Points {
		if p.ResultPath != "" {
			cmd.PrintErrf("saved %s\n", diag.Printable(p.ResultPath))
		}
	}
	if outcome.Folder != nil {
		cmd.PrintErrf("saved the run in %s; 'infersweep serve' shows it\n", outcome.Folder.Dir)
	}
	return err
}

// printBenchJSON prints the raw file of a single point, or the raw files of several.
func printBenchJSON(w io.Writer, outcome *series.Outcome, several bool) error {
	var points []ordered.Object
	for _, p := range outcome.Points {
		raw, err := p.Raw().Object()
		if err != nil {
			return err
		}
		points = append(points, raw)
	}
	all := points[0]
	if several {
		all = ordered.Object{{Key: "points", Value: points}}
	}
	if outcome.Search != nil {
		all.Set("search", outcome.Search)
	}
	if f := outcome.Folder; f != nil {
		all.Set("run_id", f.Run.ID)
		all.Set("run_dir", f.Dir)
	}
	return printJSON(w, all)
}
