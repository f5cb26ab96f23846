package resultjson

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

// counts are the raw file's keys that a record keeps as they are. Upstream
// drops them, so that a point which lost requests looks clean.
var counts = []string{model.Planned, model.Completed, model.Duration, model.TotalInputTokens, model.TotalOutputTokens}

var latencyKey = regexp.MustCompile(`^(mean|median|std|p[0-9.]+)_(ttft|tpot|itl|e2el)_ms$`)

// FromRaw derives a point from its raw file. A raw file with no
// verdict is upstream's, and counts as valid.
func FromRaw(id model.Identity, raw ordered.Object) (model.Point, error) {
	check := model.Check{Verdict: model.Valid}
	if err := ordered.Convert(raw.Only("verdict", "reasons", "notes", "simulated", "served_models", "intervals"), &check); err != nil {
		return model.Point{Identity: id}, fmt.Errorf("read the raw file's verdict: %w", err)
	}
	return derivePoint(id, check, raw)
}

func checkGPUs(t model.Topology) error {
	if t.GPUs < 1 {
		return fmt.Errorf("a point needs at least 1 GPU, not %d", t.GPUs)
	}
	prefill, decode := t.Prefill.GPUs, t.Decode.GPUs
	if t.Multinode && (prefill < 1 || decode < 0 || prefill+decode != t.GPUs) {
		return fmt.Errorf("%d prefill and %d decode GPUs do not make a deployment of %d", prefill, decode, t.GPUs)
	}
	return nil
}

// derivePoint turns the numbers of a raw file, and the intervals in check, into
// those of a record.
func derivePoint(id model.Identity, check model.Check, raw ordered.Object) (model.Point, error) {
	r := model.Point{Identity: id, Check: check}
	if err := checkGPUs(id.Topology); err != nil {
		return r, err
	}
	prefill, decode := id.Prefill, id.Decode
	version, _ := raw.Number("method_version")
	r.MethodVersion = int(version)
	rawIntervals := r.Intervals
	r.Intervals = map[string]model.Interval{}
	derive := func(from, to string, f func(float64) float64) {
		v, ok := RawNumber(raw, from)
		if !ok || math.IsInf(f(v), 0) {
			return
		}
		r.Metrics.Set(to, f(v))
		if in, ok := rawIntervals[from]; ok {
			if a, b := f(in[0]), f(in[1]); a >= 0 && b >= 0 && !math.IsInf(a+b, 0) {
				r.Intervals[to] = model.Interval{min(a, b), max(a, b)}
			}
		}
	}

	total, _ := RawNumber(raw, "total_token_throughput")
	if total <= 0 && r.Verdict != model.Failed {
		r.Mark(model.Failed, model.Reason{Code: "no-throughput", Message: "the raw file reports no tokens"})
	}
	if r.Verdict != model.Failed {
		over := func(gpus int) func(float64) float64 {
			return func(v float64) float64 { return v / float64(gpus) }
		}
		split := func(suffix string, inputGPUs, outputGPUs int) {
			derive("output_throughput", "output_tput_"+suffix, over(outputGPUs))
			derive("output_throughput", "input_tput_"+suffix, func(output float64) float64 { return over(inputGPUs)(total - output) })
			delete(r.Intervals, "input_tput_"+suffix) // it would be the output's spread
		}
		derive("total_token_throughput", model.TotalThroughput, over(id.GPUs))
		if decode.GPUs > 0 {
			// Upstream divides by one role's GPUs, which no other topology compares with.
			split("per_gpu", prefill.GPUs, decode.GPUs)
			split("per_total_gpu", id.GPUs, id.GPUs)
		} else {
			split("per_gpu", id.GPUs, id.GPUs)
		}
		for _, m := range raw {
			if !latencyKey.MatchString(m.Key) {
				continue
			}
			name := strings.TrimSuffix(m.Key, "_ms")
			derive(m.Key, name, func(ms float64) float64 { return ms / 1000 })
			if stat, ok := strings.CutSuffix(name, "_tpot"); ok {
				derive(m.Key, stat+"_intvty", func(ms float64) float64 { return 1000 / ms })
			}
		}
	}
	for _, name := range counts {
		if n, ok := RawNumber(raw, name); ok {
			r.Metrics.Set(name, n)
		}
	}
	if completed, _ := RawNumber(raw, "completed"); completed > 0 && r.Verdict != model.Failed {
		perRequest := func(tokens float64) float64 { return tokens / completed }
		derive("total_input_tokens", model.MeanInputTokens, perRequest)
		derive("total_output_tokens", model.MeanOutputTokens, perRequest)
	}
	return r, nil
}

// RawNumber returns a finite number of a raw file, which upstream lets be a
// string too.
func RawNumber(raw ordered.Object, key string) (float64, bool) {
	v, _ := raw.Get(key)
	text, ok := v.(string)
	if !ok {
		return ordered.Number(v)
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, false
	}
	return n, true
}
