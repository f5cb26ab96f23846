package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// serveWord, after bench, gives a call the meanings of `vllm bench serve` where
// they differ from those of upstream's client.
const serveWord = "serve"

const customLenFlag = "custom-output-len"

// vllmOptions holds the flags that bench has from `vllm bench serve`.
type vllmOptions struct {
	serve                           bool
	skipTokenizer, skipChatTemplate bool
	customLen                       int
	readyWait                       time.Duration
	sampling                        map[string]*float64 // by flag
	images                          vllmImages
}

// samplingFlags are each sent as the field of that name.
var samplingFlags = []string{"temperature", "top-p", "top-k", "min-p", "frequency-penalty", "presence-penalty", "repetition-penalty"}

// noSampling holds the sampling flags that an API has no field for, and that
// engines drop there in silence.
var noSampling = map[stream.API][]string{
	stream.Responses:  {"min-p"},
	stream.Messages:   {"min-p", "frequency-penalty", "presence-penalty", "repetition-penalty"},
	stream.Embeddings: samplingFlags,
	stream.Rerank:     samplingFlags,
}

func (o *benchOptions) declareVLLM(cmd *cobra.Command) {
	f, v := cmd.Flags(), &o.vllm
	v.sampling = map[string]*float64{}
	for _, name := range samplingFlags {
		v.sampling[name] = f.Float64(name, 0, "passed to the server")
	}
	f.Lookup("temperature").Usage += " (default 0; with serve, the server's own)"
	f.Var(secondsFlag{&v.readyWait}, "ready-check-timeout-sec", "wait this long for the server to list its model")

	hidden := pflag.NewFlagSet("vllm", pflag.ContinueOnError)
	hidden.BoolVar(&v.skipTokenizer, "skip-tokenizer-init", false, "")
	hidden.BoolVar(&v.skipChatTemplate, "skip-chat-template", false, "")
	hidden.IntVar(&v.customLen, customLenFlag, 256, "")
	hidden.String("lora-assignment", "random", "")
	for _, name := range []string{"input-len", "output-len", "endpoint-type"} {
		hidden.String(name, "", "")
	}
	v.images.declare(hidden)
	declareRefused(hidden)
	hidden.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	f.AddFlagSet(hidden)

	rest := f.GetNormalizeFunc()
	f.SetNormalizeFunc(func(f *pflag.FlagSet, given string) pflag.NormalizedName {
		return rest(f, strings.ReplaceAll(given, "_", "-")) // as vLLM's parser does
	})
}

// readArgs takes the word serve, and the further words of a --header, which in
// vLLM has several.
func (o *benchOptions) readArgs(cmd *cobra.Command, args []string) error {
	if err := refuseFlags(cmd.Flags()); err != nil {
		return asWrongCall(err)
	}
	if len(args) > 0 && args[0] == serveWord {
		o.vllm.serve, args = true, args[1:]
	}
	for len(args) > 0 && len(o.headers) > 0 && strings.Contains(args[0], "=") {
		o.headers, args = append(o.headers, args[0]), args[1:]
	}
	return cobra.NoArgs(cmd, args)
}

// translate sets the flags of ours that say what vLLM's do. It comes before parse.
func (o *benchOptions) translate(cmd *cobra.Command) error {
	f, v := cmd.Flags(), &o.vllm
	var err error
	set := func(name, value string) { err = cmp.Or(err, f.Set(name, value)) }
	outputLen := "random-output-len"
	switch o.Spec.Prompts.Format() {
	case prompts.ShareGPT:
		outputLen = "sharegpt-output-len"
	case prompts.Custom:
		outputLen = customLenFlag
	}
	for _, names := range [][2]string{{"input-len", "random-input-len"}, {"output-len", outputLen}, {"endpoint-type", "backend"}} {
		if f.Changed(names[0]) {
			set(names[1], f.Lookup(names[0]).Value.String())
		}
	}
	if v.skipTokenizer {
		set("tokenizer", prompts.NoTokenizer)
	}
	err = cmp.Or(err, o.translateDataset(f), o.translateCustomLen(f))
	if v.serve {
		o.Spec.ServerSampling = true
		for name, value := range o.serveDefaults() {
			if !f.Changed(name) {
				set(name, value)
			}
		}
	}
	return cmp.Or(err, o.translateRangeRatio(cmd))
}

// translateDataset reads the names of vLLM's made-up data, which only it has.
func (o *benchOptions) translateDataset(f *pflag.FlagSet) error {
	s, name := &o.Spec, o.Spec.Prompts.DatasetName
	switch {
	case name != "random-mm" && o.vllm.images.given(f):
		return diag.WithFix(errors.New("the --random-mm flags need --dataset-name random-mm"), "add it, or use --images and --image-size")
	case name != "random-mm" && name != "random-rerank":
		return nil
	case s.Prompts.Dataset != "":
		return fmt.Errorf("--dataset-name %s makes up its prompts, and takes no --dataset-path", name)
	case name == "random-rerank" && s.On(o.Server).API() != stream.Rerank:
		return diag.WithFix(errors.New("--dataset-name random-rerank is for a rerank"), "add --backend rerank")
	}
	o.vllm.serve, s.Prompts.DatasetName = true, prompts.Random
	if name == "random-mm" {
		return o.vllm.images.into(&s.Prompts)
	}
	return nil
}

// translateCustomLen gives every line of a file one length of reply, as vLLM does
// unless that length is -1.
func (o *benchOptions) translateCustomLen(f *pflag.FlagSet) error {
	p, given := &o.Spec.Prompts, f.Changed(customLenFlag)
	switch {
	case given && p.Format() != prompts.Custom:
		return fmt.Errorf("--%s needs --dataset-name custom", customLenFlag)
	case o.vllm.customLen == -1:
	case given || o.vllm.serve && p.Format() == prompts.Custom && !f.Changed("random-output-len"):
		p.DropFields = append(p.DropFields, "output_tokens", endpoint.MaxTokens, endpoint.MaxCompletionTokens)
		return f.Set("random-output-len", strconv.Itoa(o.vllm.customLen))
	}
	return nil
}

// serveDefaults returns the flags that vLLM's client takes as given.
func (o *benchOptions) serveDefaults() map[string]string {
	s := o.Spec
	if s.HasLog() { // which vLLM does not read
		return nil
	}
	defaults := map[string]string{"dataset-name": s.Prompts.Format(), "request-rate": "inf"}
	if s.Duration == 0 && !s.Search {
		defaults["num-prompts"] = strconv.Itoa(s.Count)
	}
	switch {
	case !s.Prompts.Named():
		defaults["random-input-len"], defaults["random-output-len"] = strconv.Itoa(o.InputLens[0]), strconv.Itoa(o.OutputLens[0])
		defaults["ignore-eos"] = "true"
	case s.Prompts.Format() == prompts.Custom && s.Prompts.Turns < 2:
		defaults["use-chat-template"] = strconv.FormatBool(!o.vllm.skipChatTemplate && s.On(o.Server).API() == stream.Completions)
	}
	return defaults
}

// translateRangeRatio reads the one flag that the two clients mean differently.
// In vLLM's, lengths lie this share below and above the stated ones.
func (o *benchOptions) translateRangeRatio(cmd *cobra.Command) error {
	ratio := &o.Spec.Prompts.RangeRatio
	switch r := *ratio; {
	case !o.Given("random-range-ratio"):
	case r == 0: // only vLLM's allows it
		*ratio = 1
	case !o.vllm.serve:
		if r < 1 && slices.ContainsFunc(append([]string{"input-len", "output-len"}, samplingFlags...), o.Given) {
			cmd.PrintErrf("note: lengths run from %.4g%% of the stated ones up to them; 'infersweep bench serve' reads --random-range-ratio as vLLM does\n", 100*r)
		}
	case !(r > 0 && r < 1):
		return fmt.Errorf("--random-range-ratio is %v, and with serve must be from 0 up to, but not, 1", r)
	default:
		*ratio = (1 - r) / (1 + r)
		for _, lengths := range [][]int{o.InputLens, o.OutputLens} {
			for i, n := range lengths {
				lengths[i] = int(math.Ceil(float64(n) * (1 + r)))
			}
		}
	}
	return nil
}

// addSampling puts the sampling flags into the extra body, whose own fields win.
func (o *benchOptions) addSampling() error {
	api := o.Spec.API()
	var fields ordered.Object
	for _, name := range samplingFlags {
		field, value := strings.ReplaceAll(name, "-", "_"), *o.vllm.sampling[name]
		switch {
		case !o.Given(name):
		case slices.Contains(noSampling[api], name):
			return diag.WithFix(fmt.Errorf("the route of %s has no %s", api, field), "leave out --%s", name)
		case math.IsInf(value, 0) || math.IsNaN(value):
			return fmt.Errorf("--%s must be a finite number", name)
		case name != "top-k":
			fields.Set(field, value)
		case value != float64(int32(value)):
			return errors.New("--top-k must be a whole number")
		default:
			fields.Set(field, int(value))
		}
	}
	for _, field := range o.Spec.ExtraBody {
		fields.Set(field.Key, field.Value)
	}
	o.Spec.ExtraBody = fields
	return nil
}
