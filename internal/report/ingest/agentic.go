package ingest

import (
	"cmp"
	"maps"
	"math"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
)

func (f fields) agentic() bool {
	return strings.HasPrefix(f.text("scenario_type"), "agentic") || f.text("benchmark_type") == string(model.Replay)
}

// offload returns "on" or "off", and the kind of offloading if the row names it.
func (f fields) offload() (mode, kind string) {
	kind = cmp.Or(f.text("kv_offloading"), f.object("metrics").text("kv_offloading"))
	switch strings.ToLower(cmp.Or(f.text("offload_mode"), kind, f.text("offloading"))) {
	case "", "none", "off":
		return "off", kind
	}
	return "on", kind
}

// addAgenticFigures flattens the nested form, and derives each interactivity
// from the same statistic of the time between tokens, so that p90 is the slow tail.
func (f fields) addAgenticFigures(figures map[string]float64) {
	take := func(from fields, key, as string) {
		if n, ok := number(from[key]); ok {
			figures[as] = n
		}
	}
	stats := func(from fields, name string) {
		for _, stat := range []string{"mean", "p75", "p90", "p95", "p99", "p99.9", "std"} {
			take(from, stat, stat+"_"+name)
		}
		take(from, "p50", "median_"+name)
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
		take(requests.object("throughput", "per_gpu"), kind+"_tput_tps", prefix+"tput_per_gpu")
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
			figures[stat+"_itl"] = itl
		} else if hasWhole {
			delete(figures, stat+"_itl") // one point never mixes the two measures
		}
		if stat != "std" {
			figures[stat+"_intvty"] = 1 / figures[stat+"_itl"]
		}
	}
	maps.DeleteFunc(figures, func(key string, v float64) bool {
		return strings.HasSuffix(key, "_intvty") && (v < 0 || math.IsInf(v, 0))
	})
}
