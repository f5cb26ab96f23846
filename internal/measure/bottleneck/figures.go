package bottleneck

import (
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
)

// figures are what the rules may ask about. One that is not known is absent.
type figures map[string]float64

// shownNames are the figures that a point keeps.
var shownNames = []string{
	"workers", "samples", "mean_running", "peak_running", "mean_waiting", "peak_waiting", "mean_kv_usage", "peak_kv_usage",
	"kv_capacity_tokens", "preemptions", "cache_hit_rate", "acceptance_length", "draft_acceptance", "busiest_share",
	"prefill_busy_share", "decode_busy_share", "stalled_share", "throttled_share", "throttled_clock_mhz",
}

// roleNames are those that the whole deployment has for each role, after the role's name.
var roleNames = []string{"workers", "busy_share", "queued_share", "requests_held", "full_batch_share", "peak_running", "batch_limit"}

// otherNames are the rest.
var otherNames = []string{
	"completed", "generated_tokens", "mean_prompt_tokens", "prompt_per_generated", "prompt_tokens_per_step", "median_gap_ms",
	"prefill_seconds_share", "most_prefill_share", "kv_blocked_share", "steady_batch_share", "peak_requests", "throttle_samples",
}

// set leaves out a value that is no finite number.
func (f figures) set(name string, value float64) {
	if !math.IsNaN(value) && !math.IsInf(value, 0) {
		f[name] = value
	}
}

// get returns NaN for a figure that is not known.
func (f figures) get(name string) float64 {
	if value, known := f[name]; known {
		return value
	}
	return math.NaN()
}

// variables returns every figure, for an expression.
func (f figures) variables() map[string]any {
	all := map[string]any{}
	for _, name := range slices.Concat(shownNames, roleNames, otherNames) {
		all[name] = f.get(name)
	}
	for _, name := range roleNames {
		for _, role := range []string{model.RolePrefill, model.RoleDecode} {
			all[role+"_"+name] = f.get(role + "_" + name)
		}
	}
	return all
}

func (f figures) shown() map[string]float64 {
	kept := figures{}
	for _, name := range shownNames {
		kept.set(name, f.get(name))
	}
	return kept
}

func (f figures) addRole(role string, own figures) {
	if role == "" {
		f.set("batch_limit", own.get("batch_limit"))
		return
	}
	for _, name := range roleNames {
		f.set(role+"_"+name, own.get(name))
	}
}

// clientFigures are what the requests say.
func (e Evidence) clientFigures() figures {
	measured := figures(e.Point.Metrics)
	completed, in, out := measured.get(model.Completed), measured.get(model.MeanInputTokens), measured.get(model.MeanOutputTokens)
	f := figures{}
	f.set("completed", completed)
	f.set("generated_tokens", completed*out)
	f.set("mean_prompt_tokens", in)
	f.set("prompt_per_generated", in*(1-e.Engine.Figures[model.CacheHitSeries])/out)
	// Its time to the first token is the most that a prompt can have taken to prefill.
	f.set("prefill_seconds_share", completed*measured.get(model.MedianTTFT)/(e.Window.End-e.Window.Start))

	// Gaps that are near zero or in doubt were made on the way, and not by the engine.
	// A replay's figures of this name are each request's mean.
	const shortestStep = 0.0005
	usual, mean := measured.get(model.MetricName("median", model.ITL)), measured.get(model.MetricName("mean", model.ITL))
	if e.Point.Verdict == model.Valid && e.Point.Kind != model.Replay && usual >= shortestStep {
		f.set("median_gap_ms", 1000*usual)
		f.set("stalled_share", max(0, 1-usual/mean))
	}
	return f
}

func (f figures) addThrottling(t telemetry.Throttling) {
	if t.Samples == 0 {
		return
	}
	f["throttle_samples"] = float64(t.Samples)
	f["throttled_share"] = float64(t.Slowed) / float64(t.Samples)
	if t.ClockMHz > 0 {
		f["throttled_clock_mhz"] = t.ClockMHz
	}
}
