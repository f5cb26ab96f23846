package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/series"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// benchOptions is the call, and the flags that must be parsed into it.
type benchOptions struct {
	series.Call
	billing                                   billingOptions
	vllm                                      vllmOptions
	host, tokenizerMode, extraBody            string
	families, percentiles, format             string
	port                                      uint16
	logprobs                                  int
	concurrencies, goodput, metadata, headers []string
	quiet                                     bool
	metricsURLs                               []string
}

func (o *benchOptions) declare(cmd *cobra.Command) {
	f, s := cmd.Flags(), &o.Spec
	f.SortFlags = false
	serverVars(cmd, &o.Server.BaseURL, &s.Model)
	f.StringVar(&o.host, "host", "127.0.0.1", "the server's host, without --base-url")
	f.Uint16Var(&o.port, "port", 8000, "the server's `PORT`, without --base-url")
	f.StringVar(&s.Backend, "backend", "", "the API: openai-chat, openai-responses, anthropic-messages, openai-embeddings or rerank;\nvllm, openai, sglang, lmdeploy or scalellm for completions (default vllm)")
	f.StringVar(&s.Endpoint, "endpoint", "", "the route's `PATH` (default: the backend's, such as /v1/completions)")
	f.StringVar(&s.ServedModel, "served-model-name", "", "the model's name in requests (default --model)")
	requestVars(cmd, &o.headers, &o.extraBody)
	metricsVar(cmd, &o.metricsURLs)
	o.declareWorkload(cmd)

	wordsVar(cmd, &o.concurrencies, "max-concurrency", "most open requests; several values, as in 1,4,16, give a curve")
	alias(cmd, "max-concurrency", "conc")
	listVar(cmd, &o.Rates, "request-rate", math.Inf(1), numeral.RequestRate.Float, "requests a second of an open loop; several, as in 2,4,8, give a curve; inf is a closed loop")
	f.Float64Var(&s.Burstiness, "burstiness", 1, "shape of an open loop's gaps: 1 is Poisson, less is burstier")
	f.IntVar(&s.Count, "num-prompts", 1000, "requests to measure")
	f.IntVar(&s.Warmups, "num-warmups", 0, "requests to send first, unmeasured")
	f.Var(secondsFlag{&s.Duration}, "duration", "stop sending after this long, as in 90 or 5m")
	s.IdleTimeout = load.DefaultIdleTimeout
	f.Var(secondsFlag{&s.IdleTimeout}, "idle-timeout", "fail a request that is silent for this long")
	wordsVar(cmd, &o.goodput, "goodput", "limits in ms that a good request meets, as in ttft:500 tpot:30 e2el:9000")
	f.BoolVar(&s.Search, "search", false, "find the highest concurrency that meets --goodput, or with --request-rate the highest rate")
	f.Float64Var(&s.Attainment, "attainment", model.DefaultAttainment, "the `SHARE` of requests that must meet --goodput")
	f.BoolVar(&s.Profile, "profile", false, "run the server's profiler around the measured requests")
	o.declareVLLM(cmd)
	o.declareResults(cmd)

	// Upstream's script accepts these, and they change nothing here.
	for _, name := range []string{"trust-remote-code", "use-beam-search"} {
		f.Bool(name, false, "")
		f.Lookup(name).Hidden = true
	}
	for _, name := range []string{"sonnet-input-len", "sonnet-output-len", "sonnet-prefix-len", "hf-subset", "hf-split", "hf-output-len"} {
		f.String(name, "", "")
		f.Lookup(name).Hidden = true
	}
	choiceVar(cmd, &o.tokenizerMode, "tokenizer-mode", "", "auto", "hf", "slow", "mistral", "custom", "deepseek_v4")
	f.Lookup("tokenizer-mode").Hidden = true
}

func (o *benchOptions) declareWorkload(cmd *cobra.Command) {
	f, s, p := cmd.Flags(), &o.Spec, &o.Spec.Prompts
	f.StringVar(&p.Tokenizer, "tokenizer", "", "a folder or Hub model; none sends common words and takes the server's counts (default --model)")
	o.declareData(cmd)
	listVar(cmd, &o.InputLens, "random-input-len", 1024, numeral.Tokens.Int, "most tokens in a prompt; several, as in 1k,8k, give a curve each")
	listVar(cmd, &o.OutputLens, "random-output-len", 128, numeral.Tokens.Int, "most tokens in a reply; several give a curve for each input length")
	f.Float64Var(&p.RangeRatio, "random-range-ratio", 1, "the shortest length as a `SHARE` of the longest")
	f.IntVar(&p.PrefixLen, "random-prefix-len", 0, "tokens of a common prefix, on top of the input length")
	f.Float64Var(&p.SharedPrefix, "shared-prefix", 0, "the `SHARE` of each prompt that is a common prefix, checked against the server's cache")
	f.IntVar(&p.BatchSize, "random-batch-size", 0, "texts to embed, or documents to rank, in a request; --num-prompts counts each (default 1)")
	f.IntVar(&p.Images, "images", 0, "made-up images in each chat, no two alike")
	f.StringVar(&p.ImageSize, "image-size", "", "their `WIDTHxHEIGHT`, or a weighted mix as in 256x256:3,1280x720:1 (default 512x512)")
	f.IntVar(&p.Workers, "random-num-workers", 0, "prompts built at once; 0 chooses")
	f.Uint32Var(&p.Seed, "seed", 0, "`SEED` of lengths, prompts and arrivals; given, it makes every call send the same prompts")
	f.StringVar(&p.Salt, "salt", "", "any `TEXT`: changes the prompts and keeps their lengths")
	f.BoolVar(&p.ChatTemplate, "use-chat-template", false, "wrap each prompt in the tokenizer's chat template")
	f.BoolVar(&p.DSV4, "dsv4", false, "with --use-chat-template, use DeepSeek-V4's form")
	f.BoolVar(&s.IgnoreEOS, "ignore-eos", false, "generate the full output length (default true for made-up prompts, unless upstream would accept the call)")
	f.IntVar(&s.BestOf, "best-of", 1, "passed to the server")
	f.IntVar(&o.logprobs, "logprobs", 0, "passed to the server")
	wordsVar(cmd, &s.LoRAModules, "lora-modules", "model names, of which each request takes one at random")
}

func (o *benchOptions) declareResults(cmd *cobra.Command) {
	f, d := cmd.Flags(), &o.Deployment
	o.RunsDir = runfolder.RunsDir
	deploymentVars(cmd, d)
	f.Float64Var(&d.USDPerGPUHour, "gpu-hour-price", 0, "`DOLLARS` for one GPU for an hour (default: an estimate, if the --hardware is known)")
	o.billing.declare(cmd)
	f.StringVar(&o.families, "percentile-metrics", "ttft,tpot,itl,e2el", "the latencies to report")
	f.StringVar(&o.percentiles, "metric-percentiles", "90,99,99.9", "the percentiles to report")
	f.BoolVar(&o.SaveResult, "save-result", false, "write the result file, and a record of each request beside it")
	f.BoolVar(&o.Spec.Report.Detailed, "save-detailed", false, "add each request's times and text to the result")
	f.StringVar(&o.ResultDir, "result-dir", "", "the result file's `DIR`")
	f.StringVar(&o.ResultFile, "result-filename", "", "the result file's `NAME`")
	wordsVar(cmd, &o.metadata, "metadata", "KEY=VALUE pairs to add to the result")
	f.BoolVar(&o.quiet, "quiet", false, "show no progress")
	alias(cmd, "quiet", "disable-tqdm")
	formatVar(cmd, &o.format, "text", "json")
}

// parse completes the call from the flags that hold text.
func (o *benchOptions) parse() (err error) {
	s := &o.Spec
	switch {
	case !(s.Burstiness > 0):
		return errors.New("--request-rate and --burstiness must be positive numbers")
	case len(o.Rates) == 1 && math.IsInf(o.Rates[0], 1):
		o.Rates = nil
	}
	s.Prompts.InputLen, s.Prompts.OutputLen = o.InputLens[0], o.OutputLens[0]
	if !o.Given("attainment") {
		s.Attainment = 0
	}
	if o.Given("logprobs") {
		s.Logprobs = &o.logprobs
	}
	if err := parseExtraBody(o.extraBody, &s.ExtraBody); err != nil {
		return err
	}
	for _, pair := range o.metadata {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || strings.TrimSpace(key) == "" {
			return fmt.Errorf("--metadata %q is not KEY=VALUE", pair)
		}
		key, value = strings.TrimSpace(key), strings.TrimSpace(value)
		if secret.Is(key, value) {
			value = secret.Mark
		}
		s.Metadata.Set(key, value)
	}
	return cmp.Or(o.parseAPI(), o.parseData(), o.parseLists())
}

// parseAPI reads the flags whose meaning depends on the route.
func (o *benchOptions) parseAPI() (err error) {
	if !o.Given("base-url") {
		o.Server.BaseURL = "http://" + net.JoinHostPort(o.host, strconv.Itoa(int(o.port)))
	}
	o.Spec = o.Spec.On(o.Server)
	o.Spec.Count = o.Spec.Requests(o.Spec.Count)
	api := o.Spec.API()
	o.Server.Header, err = endpoint.HeaderFor(api, o.headers)
	o.Server = o.Server.For(api)
	return cmp.Or(err, o.Server.CheckAPI(api), o.addSampling())
}

func (o *benchOptions) parseLists() (err error) {
	items := func(words ...string) []string {
		return strings.Fields(strings.ReplaceAll(strings.Join(words, " "), ",", " "))
	}
	report := &o.Spec.Report
	report.Families = items(o.families)
	for _, item := range numeral.Split(o.concurrencies...) {
		n, err := numeral.Plain.Int(item)
		if err != nil {
			return fmt.Errorf("--max-concurrency %q is not a whole number", item)
		}
		o.Concurrencies = append(o.Concurrencies, n)
	}
	if o.Given("max-concurrency") && len(o.Concurrencies) == 0 {
		return errors.New("--max-concurrency is empty")
	}
	for _, item := range items(o.percentiles) {
		p, err := numeral.Plain.Float(item)
		if err != nil {
			return fmt.Errorf("--metric-percentiles %q is not a number", item)
		}
		report.Percentiles = append(report.Percentiles, p)
	}
	report.GoodputMS, err = load.ParseGoodput(o.goodput)
	return err
}
