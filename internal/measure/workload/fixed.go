package workload

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// Fixed sends requests or conversations: made-up prompts of set lengths, or those of a file.
type Fixed struct{ load.Spec }

// Traits implements [Workload].
func (f *Fixed) Traits() Traits {
	p := f.Prompts
	t := Traits{
		Key: fixedKey, Axis: Concurrency, Probe: f.Spec,
		Common:  Common{Model: f.Model, ServedModel: f.ServedModel, Tokenizer: p.Tokenizer, Salt: p.Salt},
		Warmups: f.Warmups, Requests: f.Count, Duration: f.Duration, Searches: f.Search,
	}
	if f.Rate > 0 {
		t.Axis = RequestRate
	}
	if p.Dataset != "" {
		t.NeedsEmptyCache, t.Files, t.RateFromData = p.OwnText(), []string{p.Dataset}, p.LogSpeed > 0
	}
	t.Curve = curveOf(p)
	if p.Named() {
		t.Curve = f.NamedCurve()
	}
	t.Curve = f.Curve(t.Curve)
	t.CountsWords = p.Tokenizer == prompts.NoTokenizer && !p.OwnText()
	t.LongestRequest = p.Longest()
	return t
}

// curveOf names made-up prompts by their longest lengths, as upstream does. For a
// wider range than upstream's that would mislead, so it takes the means.
func curveOf(p prompts.Spec) model.Workload {
	if p.RangeRatio >= prompts.UpstreamRangeRatio {
		return model.Lengths(p.InputLen+p.PrefixLen, p.OutputLen)
	}
	mean := func(longest int) int { return int(math.Round(float64(longest) * (1 + p.RangeRatio) / 2)) }
	return model.Lengths(mean(p.InputLen)+p.PrefixLen, mean(p.OutputLen))
}

// Check builds one prompt, which shows that the tokenizer, the chat template and
// the dataset work.
func (f *Fixed) Check(ctx context.Context, c Checker) error {
	spec := f.Spec
	if spec.HasLog() { // which planning has read, and whose prompts are made up
		spec.Count, spec.Prompts.Dataset, spec.Prompts.Traffic = 1, "", prompts.Traffic{}
	}
	if spec.Count == 0 && spec.Duration == 0 && spec.Prompts.Dataset == "" { // one of upstream's scripts sends the load
		return nil
	}
	spec.Count, spec.Warmups, spec.Concurrency, spec.Prompts.Salt = 1, 0, 1, ""
	_, err := c.Once(fmt.Sprint("prompts ", spec.Model, spec.Backend, spec.Prompts), func() (string, error) {
		plan, err := c.Preparer.Prepare(ctx, spec)
		if err != nil {
			return "", diag.WithFix(err, "%s (a recipe sets these flags under bench, and may write tokenizer: none)", diag.Fix(err))
		}
		return "", plan.Close()
	})
	return err
}

// With implements [Workload].
func (f *Fixed) With(c Common) Workload {
	changed := *f
	changed.Model, changed.ServedModel = c.Model, c.ServedModel
	changed.Prompts.Tokenizer, changed.Prompts.Salt = c.Tokenizer, c.Salt
	return &changed
}

// Shortened leaves a fifth of the requests, but two waves at least, and half the warm-up.
func (f *Fixed) Shortened() Workload {
	if f.HasLog() { // whose start is not like the rest
		return new(*f)
	}
	if f.ExactRate {
		return f.shortenedOpenLoop()
	}
	short := *f
	short.Duration /= 5
	short.Count = min(f.Count, max(f.Count/5, 2*f.Concurrency))
	short.Warmups = (f.Warmups + 1) / 2
	return &short
}

// SameAs allows for the salt, the pin and the stop rule that a run gives each point.
func (f *Fixed) SameAs(resolved Workload) bool {
	common := resolved.Traits().Common
	common.Salt = f.Prompts.Salt
	return sameJSON(StoppingWithin(f.unpinned(resolved.Traits()), 0), resolved.With(common))
}

// Command has a flag for all that a recipe's bench section can set.
func (f *Fixed) Command(baseURL string) []string {
	p := f.Prompts
	c := commandLine{"infersweep", "bench", "--base-url", baseURL, "--model", f.Model}
	c.add("--served-model-name", f.ServedModel)
	c.add("--backend", f.Backend)
	c.add("--tokenizer", p.Tokenizer)
	c.addPrompts(p)
	c.addUnlessZero("--shared-prefix", p.SharedPrefix)
	c.addUnlessZero("--random-batch-size", p.BatchSize)
	c.addUnlessZero("--images", p.Images)
	c.add("--image-size", p.ImageSize)
	c.add("--use-chat-template", p.ChatTemplate)
	c.add("--dsv4", p.DSV4)
	c.add("--salt", p.Salt)
	c.addLoad(asTyped(f.Spec))
	c.add("--ignore-eos", f.IgnoreEOS)
	c.add("--ignore-eos=false", !f.IgnoreEOS && !p.OwnText())
	c.add("--extra-body", f.ExtraBody)
	return c
}

// Prepare implements [Workload].
func (f *Fixed) Prepare(ctx context.Context, o Options) (Plan, error) {
	if f.Search {
		return f.prepareSearch(ctx, o)
	}
	spec := f.On(o.Server)
	spec.RateOnlySlows = o.FromRecipe && f.Rate > 0 && !f.ExactRate // as in srt-slurm's recipes
	spec.Launched = o.Launched
	spec.IdleTimeout = cmp.Or(o.IdleTimeout, spec.IdleTimeout)
	spec.Prompts.Salt += o.Salt
	if o.Letters && f.Traits().CountsWords {
		spec.Prompts.Letters = true
	}
	plan, err := o.Preparer.Prepare(ctx, spec)
	if err != nil {
		return nil, err
	}
	return fixedPlan{plan, f, o}, nil
}

type fixedPlan struct {
	plan     *load.Plan
	workload *Fixed
	options  Options
}

func (p fixedPlan) Run(ctx context.Context, t Target) (Measurement, error) {
	onWarm, stopWatching := t.watch(ctx)
	p.plan.OnWarm = onWarm
	m, err := p.plan.Run(ctx, t.Server, t.Progress)
	readings := stopWatching()
	if err != nil {
		return nil, err
	}
	t.Server.Meter.Explain(&m.Check)
	if m.StoppedTooSoon && ctx.Err() == nil {
		return p.runInFull(ctx, t)
	}
	if p.needsLonger(m) && ctx.Err() == nil {
		return p.runLonger(ctx, t, m)
	}
	return &FixedMeasurement{Measurement: m, readings: readings, fromRecipe: p.options.FromRecipe}, nil
}

func (p fixedPlan) Close() {
	_ = p.plan.Close() // it holds a nameless temporary file at most
}

// A FixedMeasurement is the [Measurement] of a [Fixed] workload.
type FixedMeasurement struct {
	*load.Measurement
	readings   telemetry.Readings
	fromRecipe bool
	search     *Search // that ended with it, if any
}

// Incomplete implements [Measurement].
func (m *FixedMeasurement) Incomplete() bool {
	return m.Interrupted || m.Failed > 0 || m.Verdict == model.Failed
}

// Window implements [Measurement].
func (m *FixedMeasurement) Window() telemetry.Window {
	return telemetry.Window{Start: m.StartUnix, End: m.StartUnix + m.Duration.Seconds(), Unsent: m.unsent()}
}

// benchFlag matches the flags that a point's fix may name, and a recipe has in another form.
var benchFlag = regexp.MustCompile(`--(duration|request-rate|extra-body|num-prompts|tokenizer|random-|shared-prefix|drop-fields|turns)`)

// Record implements [Measurement].
func (m *FixedMeasurement) Record(id model.Identity, fault *model.Reason) (model.Point, error) {
	failWith(&m.Check, fault)
	record, err := m.Raw().Point(id)
	m.addSearch(&record)
	for name, value := range m.TurnMetrics() {
		record.Metrics.Set(name, value)
	}
	for i, reason := range record.Reasons {
		if m.fromRecipe && fault == nil && benchFlag.MatchString(reason.Fix) {
			record.Reasons[i].Fix += " (in a recipe, bench's flags are fields under bench, and the lengths are the config's isl and osl)"
		}
	}
	return record, err
}

// Save implements [Measurement].
func (m *FixedMeasurement) Save(dir string, record *model.Point) error {
	if err := runfolder.WriteEngineSamples(runfolder.EngineSamplesPath(dir), m.readings.Samples); err != nil {
		return err
	}
	return m.Measurement.Save(dir, *record)
}
