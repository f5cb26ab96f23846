package cli

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/tokenizer"
	"github.com/infersweep/infersweep/internal/sim"
)

type simOptions struct {
	sim.Config
	listen, log, tokenizer string
	faults                 []string
	effects                []string
	bootNoise, clock       string
}

func newSimCommand() *cobra.Command {
	o := simOptions{Config: sim.Defaults(), listen: "127.0.0.1:8000"}
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Serve a simulated, OpenAI-compatible engine",
		Long: `Serve an engine that computes nothing and only keeps time.

It models continuous batching, prefill, a bounded KV cache with prefix reuse and
preemption, tensor parallelism and speculation. With --ttft or --tpot it answers
on a fixed schedule instead. A token is a word, unless --tokenizer is given. Every result
from it is labelled simulated.`,
		Example: `  infersweep sim --tp 2 --draft-tokens 3
  infersweep sim --listen 127.0.0.1:0 --ttft 200ms --tpot 20ms --log true-times.jsonl
  infersweep sim --fault error-every=10
  infersweep sim --boot-noise 2% --effect KERNEL=slow,FUSION=0:-10%`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.Var(listenAddress{&o.listen}, "listen", "where to listen; port 0 picks a free one")
	f.StringVar(&o.Model, "model", o.Model, "the model's name")
	f.StringVar(&o.tokenizer, "tokenizer", "", "count prompts with this tokenizer: a folder or Hub `MODEL`")
	f.IntVar(&o.MaxModelLen, "max-model-len", 0, "most tokens of prompt and reply together; 0 is no limit")
	timeVar(cmd, &o.BootTime, "boot-time", 0, "time until the engine is healthy")
	f.IntVar(&o.TP, "tp", o.TP, "GPUs that share each step")
	timeVar(cmd, &o.WeightTime, "weight-time", o.WeightTime, "cost of a step on one GPU")
	timeVar(cmd, &o.DecodeTime, "decode-time", o.DecodeTime, "cost of each sequence in a step")
	timeVar(cmd, &o.PrefillTime, "prefill-time", o.PrefillTime, "cost of each prompt token")
	timeVar(cmd, &o.SyncTime, "sync-time", o.SyncTime, "cost of a step for each doubling of --tp")
	f.IntVar(&o.MaxBatch, "max-batch", o.MaxBatch, "most sequences in a step")
	f.IntVar(&o.MaxStepTokens, "max-step-tokens", o.MaxStepTokens, "most prompt tokens in a step")
	f.IntVar(&o.KVTokens, "kv-tokens", o.KVTokens, "capacity of the KV cache on each GPU; 0 is no limit")
	f.BoolVar(&o.NoPrefixCache, "no-prefix-cache", false, "never reuse a prompt's prefix")
	f.IntVar(&o.DraftTokens, "draft-tokens", 0, "tokens speculated in a step")
	f.Float64Var(&o.AcceptanceLength, "acceptance-length", o.AcceptanceLength, "mean tokens that a speculative step yields")
	f.IntVar(&o.StreamInterval, "stream-interval", o.StreamInterval, "tokens in each event after the first")
	timeVar(cmd, &o.TTFT, "ttft", 0, "fixed schedule: time to the first token")
	timeVar(cmd, &o.TPOT, "tpot", 0, "fixed schedule: time between tokens")
	f.StringVar(&o.log, "log", "", "write each request's true times to `FILE`, as JSON lines")
	f.StringArrayVar(&o.effects, "effect", nil, "change the speed by `[NAME=VALUE,...:]CHANGE%`, if those variables have those values (repeatable)")
	f.StringVar(&o.bootNoise, "boot-noise", "0%", "draw the speed afresh at each boot, with this standard deviation, such as 2%")
	f.StringVar(&o.clock, "clock", "100%", "run the GPUs at this share of their speed, and report them as throttled")
	f.StringVar(&o.ProfileDir, "profile-dir", "", "serve /start_profile and /stop_profile, and write the steps between them to `DIR`")
	f.StringArrayVar(&o.faults, "fault", nil, "misbehave: exit-at-boot, never-ready, crash-after=N, hang-after=N,\nreject-every=N, error-every=N, cut-every=N or short-every=N; in evals, drift=N,\nno-logprobs, ignore-schema, tools-unparsed, tools-finish-stop, tools-all-strings,\ntools-lose-piece, tools-same-index or tools-first-only (repeatable)")
	cmd.AddCommand(newSimRouterCommand())
	return cmd
}

func (o *simOptions) plant() error {
	for _, effect := range o.effects {
		if err := o.ApplyEffect(effect, os.Getenv); err != nil {
			return wrongCall("--effect: %w", err)
		}
	}
	noise, err := sim.ParsePercent(o.bootNoise)
	if err != nil || noise < 0 || noise > 1 {
		return wrongCall("--boot-noise takes a percentage from 0%% to 100%%, not %q", o.bootNoise)
	}
	o.Clock, err = sim.ParsePercent(o.clock)
	if err != nil {
		return wrongCall("--clock: %w", err)
	}
	o.ScaleSpeed(math.Exp(noise * rand.NormFloat64()))
	return nil
}

func (o *simOptions) run(cmd *cobra.Command) error {
	for _, fault := range o.faults {
		if err := o.Faults.Set(fault); err != nil {
			return wrongCall("--fault: %w", err)
		}
	}
	if o.tokenizer != "" {
		tok, err := tokenizer.Load(cmd.Context(), o.tokenizer)
		if err != nil {
			return err
		}
		o.Tokenize = func(text string) []int32 { return tok.Encode(nil, text) }
	}
	if err := o.plant(); err != nil {
		return err
	}
	if o.log != "" {
		file, err := os.Create(o.log)
		if err != nil {
			return err
		}
		defer file.Close()
		o.Log = file
	}
	server, err := sim.New(o.Config)
	if err != nil {
		return wrongCall("%w", err)
	}
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return diag.WithFix(err, "name another address with --listen; port 0 picks a free one")
	}
	fmt.Fprintf(cmd.OutOrStdout(), "http://%s\n", listener.Addr())
	cmd.PrintErrf("simulated engine: loading model %q\n", o.Model)
	return server.Serve(cmd.Context(), listener)
}
