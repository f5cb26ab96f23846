package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// refusedFlags are those of `vllm bench serve` that bench cannot honour.
var refusedFlags = []struct{ names, why, fix string }{
	{
		"ramp-up-strategy ramp-up-start-rps ramp-up-end-rps",
		"figures over a changing rate hold for no rate", "list the rates, as in --request-rate 2,4,8, or use --search",
	},
	{"probe-request-rate", "a point has one kind of request", "run a second bench beside this one"},
	{"insecure", "certificates are always verified", "name the server's certificate or its authority in SSL_CERT_FILE"},
	{"append-result", "a result file holds one point", "add --label NAME, and each call leaves a run that 'infersweep serve' shows"},
	{"request-id-prefix", "requests carry no ids", "mark them all with --header NAME=VALUE"},
	{
		"plot-timeline timeline-itl-thresholds plot-dataset-stats",
		"bench draws nothing", "use 'infersweep serve', or the record of each request that --save-result writes",
	},
	{
		"chat-template-kwargs", "a template is applied here with its defaults",
		`let the server apply it, with --backend openai-chat --extra-body '{"chat_template_kwargs": {...}}'`,
	},
	{"no-reranker", "the input length is always that of a query and one document", "leave it out"},
	{"no-oversample", "--num-prompts is always met", "leave out --num-prompts and the word serve, and the file is sent once"},
	{"disable-shuffle", "a file of prompts is sent in its order, and ShareGPT in that of --seed", "leave it out"},
	{
		"self-timed no-self-timed timed-trace-chunk-hash-size timed-trace-sec-multiplier timed-trace-label-timestamp " +
			"timed-trace-label-input-length timed-trace-label-output-length timed-trace-label-hash-ids",
		"the data set timed_trace is not read", "replay times and lengths with --dataset-name log, or use 'infersweep replay'",
	},
	{
		"prefix-repetition-prefix-len prefix-repetition-suffix-len prefix-repetition-num-prefixes prefix-repetition-output-len",
		"the data set prefix_repetition is not made", "share one prefix with --random-prefix-len or --shared-prefix",
	},
	{
		"no-stream hf-name enable-multimodal-chat custom-ensure-client-side-data spec-bench-output-len spec-bench-category " +
			"blazedit-min-distance blazedit-max-distance asr-max-audio-len-sec asr-min-audio-len-sec bfcl-categories " +
			"speed-bench-dataset-subset speed-bench-output-len speed-bench-category",
		"it belongs to a data set that is not read", "give the prompts as JSON Lines with --dataset-path",
	},
}

// declareRefused lets each refused flag stand with or without a value, so that
// the call gets as far as the reason.
func declareRefused(f *pflag.FlagSet) {
	for _, refused := range refusedFlags {
		for name := range strings.FieldsSeq(refused.names) {
			f.String(name, "", "")
			f.Lookup(name).NoOptDefVal = "true"
		}
	}
}

func refuseFlags(f *pflag.FlagSet) error {
	for _, refused := range refusedFlags {
		names := strings.Fields(refused.names)
		if i := slices.IndexFunc(names, f.Changed); i >= 0 {
			return diag.WithFix(fmt.Errorf("vLLM's --%s is not supported: %s", names[i], refused.why), "%s", refused.fix)
		}
	}
	if f.Lookup("lora-assignment").Value.String() != "random" {
		return diag.WithFix(errors.New("only --lora-assignment random is supported"), "leave it out")
	}
	return nil
}
