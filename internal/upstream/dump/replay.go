package dump

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
)

func (f Row) isReplay() bool {
	return strings.HasPrefix(f.text("scenario_type"), "agentic") || f.text("benchmark_type") == string(model.Replay)
}

// replayLabel matches what [agentic.Replay.Label] gives.
var replayLabel = regexp.MustCompile(`\breplay [0-9a-f]{6}\b`)

// addReplay reads the keys that only a replay's row has.
func (f Row) addReplay(r *Result) {
	p := &r.Point
	p.Workload = model.Workload{Kind: model.Replay}
	f.addReplayFigures(p.Metrics)
	p.KVOffloading = cmp.Or(f.text("kv_offloading"), f.object("metrics").text("kv_offloading"))
	mode := strings.ToLower(cmp.Or(f.text("offload_mode"), p.KVOffloading, f.text("offloading")))
	r.Offloads = !slices.Contains([]string{"", "none", "off"}, mode)

	var ignored error // a bad count reads as zero
	r.Requests, r.Succeeded = f.whole(&ignored, model.TotalRequests), f.whole(&ignored, model.SuccessfulRequests)
	p.MethodVersion = cmp.Or(f.object("replay").whole(&ignored, "method_version"), p.MethodVersion)

	// Clients time requests differently, so a label keeps each from AIPerf's curves.
	r.Client = strings.ToLower(f.text("client"))
	if r.Client != "" && r.Client != agentic.AIPerf && !strings.Contains(p.Label, r.Client) && !replayLabel.MatchString(p.Label) {
		p.Label = strings.TrimPrefix(p.Label+" · "+r.Client, " · ")
	}
}

// addReplayFigures flattens the nested form, and derives each interactivity
// from the same statistic of the time between tokens, so that p90 is the slow tail.
func (f Row) addReplayFigures(figures map[string]float64) {
	take := func(from Row, key, as string) {
		if n, ok := number(from[key]); ok {
			figures[as] = n
		}
	}
	stats := func(from Row, name string) {
		for _, stat := range []string{"mean", "p75", "p90", "p95", "p99", "p99.9", "std"} {
			take(from, stat, model.MetricName(stat, name))
		}
		take(from, "p50", model.MetricName("median", name))
	}
	requests := f.object("request_metrics")
	for name := range requests.object("latency") {
		stats(requests.object("latency", name), name)
	}
	stats(requests.object("qps"), "qps")
	stats(requests.object("tokens", "input"), "input_tokens")
	stats(requests.object("tokens", "output_actual"), "output_tokens_actual")
	stats(requests.object("tokens", "output_expected"), "output_tokens_expected")
	for kind, prefix := range map[string]string{"total": "", "input": "input_", "output": "output_"} {
		take(requests.object("throughput", "per_gpu"), kind+"_tput_tps", prefix+model.TotalThroughput)
		take(requests.object("throughput", kind), "tokens_per_second", kind+"_tput_tps")
	}
	take(requests.object("throughput"), "duration_seconds", "duration_seconds")
	take(requests.object("cache"), "theoretical_cache_hit_rate", "theoretical_cache_hit_rate")
	cache := f.object("server_metrics", "cache")
	for key := range cache {
		if strings.HasSuffix(key, "_cache_hit_rate") {
			take(cache, key, "server_"+key)
		}
	}
	deriveInteractivity(figures)
}

func deriveInteractivity(figures map[string]float64) {
	const whole = "_full_response_itl"
	hasWhole := false
	for key := range figures {
		hasWhole = hasWhole || strings.HasSuffix(key, whole)
	}
	for _, stat := range []string{"mean", "median", "p75", "p90", "p95", "p99", "p99.9", "std"} {
		if itl, ok := figures[stat+whole]; ok {
			figures[model.MetricName(stat, model.ITL)] = itl
		} else if hasWhole {
			delete(figures, model.MetricName(stat, model.ITL)) // one point never mixes the two measures
		}
		if stat != "std" {
			figures[model.MetricName(stat, model.Interactivity)] = 1 / figures[model.MetricName(stat, model.ITL)]
		}
	}
	maps.DeleteFunc(figures, func(key string, v float64) bool {
		return strings.HasSuffix(key, "_"+model.Interactivity) && (v < 0 || math.IsInf(v, 0))
	})
}
