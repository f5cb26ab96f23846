package series

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
)

// The small defaults of a call that upstream would have refused.
const (
	defaultConcurrency             = 4
	defaultInput, defaultOutput    = 256, 64
	promptsPerSlot, warmupsPerSlot = 10, 2 // as in upstream's sweeps
	// An open loop sends defaultSeconds' worth of requests, or more if its replies are long.
	defaultSeconds = 10
	defaultCeiling = 1024
)

// How long a call waits for what it can do without.
const tokenizerWait, modelsWait = 15 * time.Second, 3 * time.Second

// pin reads the call's file, if it has one, and says how it will be sent.
func (c *Call) pin(observer Observer) error {
	s := &c.Spec
	s.Rate = orOnly(c.Rates, s.Rate)[0]
	if s.HasLog() && !c.Given("num-prompts") {
		s.Count = 0
	}
	pinned, facts, err := s.Pinned()
	if err != nil {
		return err
	}
	*s = pinned
	if s.Prompts.OwnText() && c.Given("random-input-len") {
		facts = append(facts, "the file's prompts at their own lengths, so --random-input-len has no effect")
	}
	if s.Prompts.Pin.OwnLengths && c.Given("random-output-len") {
		facts = append(facts, "the reply lengths that every line gives, so --random-output-len has no effect (--drop-fields)")
	}
	for _, fact := range facts {
		observer.Assumed(diag.Printable(fact))
	}
	return nil
}

// assume fills in what the call left open, and says each choice.
func (c *Call) assume(ctx context.Context, observer Observer) error {
	assumed := func(flag, format string, args ...any) {
		observer.Assumed(diag.Printable(fmt.Sprintf(format, args...)) + " (" + flag + ")")
	}
	if proxy := c.Server.Proxy(); proxy != "" {
		assumed("NO_PROXY", "the environment's proxy %s, whose delay is in every figure", proxy)
	}
	c.Spec = c.Spec.On(c.Server)
	s := &c.Spec
	if s.Model = cmp.Or(s.Model, s.ServedModel); s.Model == "" {
		model, said, err := c.Server.AssumeModel(ctx, s.Endpoint)
		if err != nil {
			return err
		}
		s.Model = model
		assumed("--model", "%s", said)
	}
	if err := c.assumeTokenizer(ctx, assumed, observer.Loading); err != nil {
		return err
	}
	c.assumeLoad(assumed)
	if !c.Given("model") && s.Prompts.Dataset == "" && s.Prompts.Mix == "" {
		if !c.Given("random-input-len") && s.Prompts.InputDist == "" {
			s.Prompts.InputLen, c.InputLens = defaultInput, nil
			assumed("--random-input-len", "prompts of %d tokens", defaultInput)
		}
		if s.Prompts.OutputDist == "" && !c.Given("random-output-len") && !s.API().Pools() {
			s.Prompts.OutputLen, c.OutputLens = defaultOutput, nil
			assumed("--random-output-len", "replies of %d tokens", defaultOutput)
		}
	}
	c.assumePrompts(assumed)
	if c.Several() || c.Deployment.described() {
		s.Report.Families = nil // a curve needs them all
	}
	return c.Deployment.assume(assumed)
}

// assumePrompts makes all prompts fresh, and those that we make up full in
// length, unless they are to be upstream's.
func (c *Call) assumePrompts(assumed announcer) {
	s := &c.Spec
	own := s.Prompts.OwnText()
	madeUp := !own && (!c.upstreamCall() || s.Prompts.Named())
	// A second call should not find the first one's prompts in the server's cache.
	if !c.Given("salt") && !c.Given("seed") && (madeUp || own || c.Several()) {
		s.Prompts.Salt = strings.ToLower(rand.Text()[:8])
		assumed("--salt "+s.Prompts.Salt, "prompts that no cache has seen")
	}
	if madeUp && !c.Given("ignore-eos") && s.TakesIgnoreEOS() {
		s.IgnoreEOS, c.assumedFullLength = true, true
		assumed("--ignore-eos=false", "replies of the full length")
	}
}

// An announcer tells the user of a choice, and of the flag that changes it.
type announcer func(flag, format string, args ...any)

func (c *Call) assumeTokenizer(ctx context.Context, assumed announcer, loading func(name string)) error {
	const none = "no tokenizer: the server counts the tokens"
	p := &c.Spec.Prompts
	if p.Tokenizer == "" && !p.ChatTemplate && (!c.Given("model") || c.simulated(ctx)) {
		p.Tokenizer = prompts.NoTokenizer
		assumed("--tokenizer", none)
	}
	if p.Tokenizer == prompts.NoTokenizer {
		return nil
	}
	needed := p.Tokenizer != "" || p.ChatTemplate || c.upstreamCall() && !c.Spec.API().Pools() // many encoders have a kind that we do not read
	p.Tokenizer = cmp.Or(p.Tokenizer, c.Spec.Model)
	limited := ctx
	if !needed {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeoutCause(ctx, tokenizerWait, fmt.Errorf("it took over %v", tokenizerWait))
		defer cancel()
	}
	loading(p.Tokenizer)
	_, err := c.preparer.Tokenizer(limited, p.Tokenizer)
	switch {
	case err == nil || ctx.Err() != nil:
		return err
	case needed && !p.ChatTemplate && !strings.Contains(diag.Fix(err), "--tokenizer none"):
		return diag.WithFix(err, "%s; or count by the server with --tokenizer none", cmp.Or(diag.Fix(err), "name another with --tokenizer"))
	case needed:
		return err
	}
	p.Tokenizer = prompts.NoTokenizer
	assumed("--tokenizer", "%s, since the model's could not be loaded: %v", none, err)
	return nil
}

// simulated reports whether the model is only a name that a simulated engine
// answers to, and so nothing to look for on the Hub.
func (c *Call) simulated(ctx context.Context) bool {
	if _, err := os.Stat(c.Spec.Model); err == nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, modelsWait)
	defer cancel()
	models, err := c.Server.Models(ctx, c.Spec.Endpoint)
	return err == nil && models[0].Simulated()
}

func (c *Call) assumeLoad(assumed announcer) {
	s := &c.Spec
	if s.HasLog() { // which has its own times and count
		return
	}
	counted := c.Given("num-prompts")
	// A lone point keeps upstream's arrival times, if it could have its prompts too.
	asUpstream := c.Given("seed") || c.upstreamCall() && !s.Prompts.Named()
	s.ExactRate = s.Rate > 0 && (c.Several() || !asUpstream)
	switch {
	case s.Search && s.Rate == 0 && len(c.Concurrencies) == 0:
		c.Concurrencies = []int{defaultCeiling}
		assumed("--max-concurrency", "a concurrency of at most %d", defaultCeiling)
	case !c.upstreamCall() && len(c.Concurrencies) == 0 && !c.Given("request-rate") && (!counted || !c.Given("model") || s.Duration > 0):
		c.Concurrencies = []int{defaultConcurrency}
		if counted {
			c.Concurrencies[0] = min(defaultConcurrency, s.Count)
		}
		assumed("--max-concurrency", "a concurrency of %d", c.Concurrencies[0])
	}
	switch {
	case counted:
		if s.Search && s.Rate == 0 {
			c.Concurrencies[0] = min(c.Concurrencies[0], s.Count)
		}
	case s.Duration > 0 || s.Prompts.Format() == prompts.Custom && !c.Several():
		s.Count = 0
	case s.Rate > 0 && (c.Several() || !c.upstreamCall()):
		s.Sizing = load.Sizing{Duration: defaultSeconds * time.Second, Fewest: metrics.FewestOpen}
		assumed("--num-prompts, --duration", "about %d seconds of requests, or more if the replies are long", defaultSeconds)
	case c.Several() || !c.upstreamCall():
		c.scaleCount, c.scaleWarmups = true, !c.Given("num-warmups")
		assumed("--num-prompts", "%d requests for each unit of concurrency", promptsPerSlot)
		if c.scaleWarmups {
			assumed("--num-warmups", "%d warm-ups for each unit of concurrency", warmupsPerSlot)
		}
	}
}

// pointSpec returns the call's point at this load, with the lengths of s.
func (c *Call) pointSpec(s load.Spec, concurrency int, rate float64) load.Spec {
	s = s.AtRate(rate)
	s.Concurrency, s.Search = concurrency, false
	if c.scaleCount {
		s.Count = promptsPerSlot * max(concurrency, 1)
	}
	if c.scaleWarmups {
		s.Warmups = warmupsPerSlot * concurrency
	}
	if c.refusesIgnoreEOS {
		s.ExtraBody = append(slices.Clone(s.ExtraBody), ordered.Member{Key: "ignore_eos"})
	}
	if c.Several() {
		s.Prompts.Salt += "/" + c.pointName(s)
	}
	return s
}

// pointName names a point's folder, such as "conc-8", "rate-2.5-conc-8" or "in-1024-out-128-conc-8".
func (c *Call) pointName(s load.Spec) string {
	var parts []string
	if c.severalLengths() && s.Prompts.InputDist == "" {
		parts = append(parts, fmt.Sprintf("in-%d", s.Prompts.InputLen))
	}
	if c.severalLengths() && s.Prompts.OutputDist == "" {
		parts = append(parts, fmt.Sprintf("out-%d", s.Prompts.OutputLen))
	}
	if s.Rate > 0 {
		parts = append(parts, fmt.Sprintf("rate-%g", s.Rate))
	}
	if s.Concurrency > 0 {
		parts = append(parts, fmt.Sprintf("conc-%d", s.Concurrency))
	}
	return cmp.Or(strings.Join(parts, "-"), "all-at-once")
}
