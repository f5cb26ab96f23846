// Package result defines what a run leaves behind, and is all that the code
// which measures and the code which reports have in common.
//
// The raw file is the load generator's account of one point, in the format of
// upstream's benchmark_serving.py. The record adds what was measured, and turns
// the figures into seconds and tokens a second a GPU, as upstream's
// process_result.py does. Upstream's keys keep their names, types and values;
// ours stand beside them. A value that is missing is absent, never zero.
//
// The run folder is the truth, and a database is only an index of it. Its
// files appear whole or not at all, and changes of state are appended to
// events.jsonl.
package result

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/base/topology"
)

// A Record is one point: the content of result.json, and an item of
// agg_bmk.json. In JSON it is one flat object.
type Record struct {
	Identity
	// Metrics holds every figure by upstream's name, in upstream's order. A
	// failed point has counts at most, and no speeds.
	Metrics pyjson.Object `json:"-"`
	Check
	Launch *Launch `json:"launch,omitempty"`
	Node   string  `json:"node,omitempty"`
	// Phases holds the seconds that each phase took, by its name.
	Phases        map[string]float64 `json:"phases,omitempty"`
	ImageDigest   string             `json:"image_digest,omitempty"`
	ModelRevision string             `json:"model_revision,omitempty"`
	EngineVersion string             `json:"engine_version,omitempty"`
	// MethodVersion is the version of the load generator's method. It is absent
	// from upstream's records, and from ours of version 1.
	MethodVersion int `json:"method_version,omitempty"`
	// Packed is set when other jobs shared the machine.
	Packed bool `json:"packed,omitempty"`
	// EngineMetrics holds what the engine itself reported for this point.
	EngineMetrics map[string]float64 `json:"engine_metrics,omitempty"`
	// PowerReasons says why a point has no power figures. It has no bearing on
	// the verdict.
	PowerReasons []Reason `json:"power_reasons,omitempty"`
	// Agentic holds the keys that only a trace replay has, nested as upstream
	// nests them. It is nil for any other point.
	Agentic pyjson.Object `json:"-"`
}

// Metric returns the figure with this name.
func (r Record) Metric(name string) (float64, bool) { return r.Metrics.Number(name) }

// counts are the raw file's keys that a record keeps as they are. Upstream
// drops them, so that a point which lost requests looks clean.
var counts = []string{"num_prompts", "completed", "duration", "total_input_tokens", "total_output_tokens"}

var latencyKey = regexp.MustCompile(`^(mean|median|std|p[0-9.]+)_(ttft|tpot|itl|e2el)_ms$`)

// NewRecord derives a point's record from its raw file. A raw file with no
// verdict is upstream's, and counts as valid.
func NewRecord(id Identity, raw pyjson.Object) (Record, error) {
	r := Record{Identity: id, Check: Check{Verdict: Valid}}
	if id.GPUs < 1 {
		return r, fmt.Errorf("a point needs at least 1 GPU, not %d", id.GPUs)
	}
	prefill, decode := id.Workers()
	if id.Multinode && (prefill.GPUs < 1 || decode.GPUs < 0 || prefill.GPUs+decode.GPUs != id.GPUs) {
		return r, fmt.Errorf("%d prefill and %d decode GPUs do not make a deployment of %d", prefill.GPUs, decode.GPUs, id.GPUs)
	}
	if err := pyjson.Convert(pick(raw, "verdict", "reasons", "notes", "simulated", "served_models", "intervals"), &r.Check); err != nil {
		return r, fmt.Errorf("read the raw file's verdict: %w", err)
	}
	version, _ := raw.Number("method_version")
	r.MethodVersion = int(version)
	rawIntervals := r.Intervals
	r.Intervals = map[string]Interval{}
	derive := func(from, to string, f func(float64) float64) {
		v, ok := RawNumber(raw, from)
		if !ok || math.IsInf(f(v), 0) {
			return
		}
		r.Metrics.Set(to, f(v))
		if in, ok := rawIntervals[from]; ok {
			if a, b := f(in[0]), f(in[1]); a >= 0 && b >= 0 && !math.IsInf(a+b, 0) {
				r.Intervals[to] = Interval{min(a, b), max(a, b)}
			}
		}
	}

	total, _ := RawNumber(raw, "total_token_throughput")
	if total <= 0 && r.Verdict != Failed {
		r.Mark(Failed, Reason{Code: "no-throughput", Message: "the raw file reports no tokens"})
	}
	if r.Verdict != Failed {
		over := func(gpus int) func(float64) float64 {
			return func(v float64) float64 { return v / float64(gpus) }
		}
		split := func(suffix string, inputGPUs, outputGPUs int) {
			derive("output_throughput", "output_tput_"+suffix, over(outputGPUs))
			derive("output_throughput", "input_tput_"+suffix, func(output float64) float64 { return over(inputGPUs)(total - output) })
			delete(r.Intervals, "input_tput_"+suffix) // it would be the output's spread
		}
		derive("total_token_throughput", "tput_per_gpu", over(id.GPUs))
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
	r.Metrics = append(r.Metrics, pick(raw, counts...)...)
	if completed, _ := RawNumber(raw, "completed"); completed > 0 && r.Verdict != Failed {
		perRequest := func(tokens float64) float64 { return tokens / completed }
		derive("total_input_tokens", "mean_input_tokens", perRequest)
		derive("total_output_tokens", "mean_output_tokens", perRequest)
	}
	return r, nil
}

// RawNumber returns a finite number of a raw file, which upstream lets be a
// string too.
func RawNumber(raw pyjson.Object, key string) (float64, bool) {
	v, _ := raw.Get(key)
	text, ok := v.(string)
	if !ok {
		return pyjson.Number(v)
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, false
	}
	return n, true
}

var singleNodeKeys = []string{"tp", "pp", "dcp_size", "pcp_size", "ep", "dp_attention"}

// plainRecord is a Record without its JSON methods.
type plainRecord Record

// MarshalJSON writes the identity, the metrics and the check as one object.
func (r Record) MarshalJSON() ([]byte, error) {
	var fields pyjson.Object
	if err := pyjson.Convert(plainRecord(r), &fields); err != nil {
		return nil, err
	}
	if r.Multinode {
		fields = fields.Without(singleNodeKeys...)
	}
	flat := make(pyjson.Object, 0, len(fields)+len(r.Metrics))
	for _, m := range fields {
		if m.Key == "verdict" {
			flat = append(flat, r.Metrics...)
		}
		flat = append(flat, m)
	}
	for _, m := range r.Agentic {
		flat.Set(m.Key, m.Value)
	}
	return flat.MarshalJSON()
}

// UnmarshalJSON takes every number that is not part of the identity as a metric.
// It counts the GPUs of upstream's records, which do not state them.
func (r *Record) UnmarshalJSON(data []byte) error {
	var all, identity pyjson.Object
	if err := all.UnmarshalJSON(data); err != nil {
		return err
	}
	for i, m := range all {
		if strings.HasSuffix(m.Key, "dp_attention") { // upstream keeps it as it was typed
			all[i].Value = strconv.FormatBool(strings.EqualFold(fmt.Sprint(m.Value), "true"))
		}
	}
	*r = Record{}
	if err := pyjson.Convert(all, (*plainRecord)(r)); err != nil {
		return err
	}
	r.Agentic = agenticPart(all, r.Multinode)
	if prefill, decode := r.Workers(); r.GPUs == 0 && r.Multinode {
		r.GPUs = prefill.GPUs + decode.GPUs
	} else if r.GPUs == 0 {
		r.GPUs = topology.GPUs(r.TP, r.PP, r.PCPSize)
	}
	if err := pyjson.Convert(r.Identity, &identity); err != nil {
		return err
	}
	for _, m := range all {
		_, isIdentity := identity.Get(m.Key)
		if _, isNumber := pyjson.Number(m.Value); isNumber && !isIdentity && m.Key != "method_version" {
			r.Metrics = append(r.Metrics, m)
		}
	}
	return nil
}

func pick(o pyjson.Object, keys ...string) pyjson.Object {
	var picked pyjson.Object
	for _, key := range keys {
		if v, ok := o.Get(key); ok {
			picked.Set(key, v)
		}
	}
	return picked
}
