package curve

import (
	"cmp"
	"strconv"
	"strings"
)

// The benchmark types.
const (
	SingleTurn    = "single_turn"
	AgenticTraces = "agentic_traces"
)

// A Length is a count of tokens. Zero means that the workload fixes none, and
// is null in JSON.
type Length int

// MarshalJSON writes zero as null.
func (n Length) MarshalJSON() ([]byte, error) {
	if n == 0 {
		return []byte("null"), nil
	}
	return strconv.AppendInt(nil, int64(n), 10), nil
}

// String writes whole multiples of 1,024 with a k.
func (n Length) String() string {
	if n > 0 && n%1024 == 0 {
		return strconv.Itoa(int(n/1024)) + "k"
	}
	return strconv.Itoa(int(n))
}

// A Workload is what was asked of the engine.
type Workload struct {
	BenchmarkType string `json:"benchmark_type"`
	ISL           Length `json:"isl"`
	OSL           Length `json:"osl"`
}

// AgenticSequence is the [Workload.Sequence] of agentic traces.
const AgenticSequence = "agentic-traces"

// Sequence names the workload as upstream's links do: 8k/1k, or agentic-traces.
func (w Workload) Sequence() string {
	if w.BenchmarkType == AgenticTraces {
		return AgenticSequence
	}
	return w.ISL.String() + "/" + w.OSL.String()
}

// Compare orders fixed lengths first, the shortest leading.
func (w Workload) Compare(other Workload) int {
	return cmp.Or(cmp.Compare(other.BenchmarkType, w.BenchmarkType), cmp.Compare(w.ISL, other.ISL), cmp.Compare(w.OSL, other.OSL))
}

// A Key is the identity of a curve. Topology is no part of it.
type Key struct {
	Model      string `json:"model"`
	Hardware   string `json:"hardware"`
	Framework  string `json:"framework"`
	Precision  string `json:"precision"`
	SpecMethod string `json:"spec_method"`
	Disagg     bool   `json:"disagg"`
	Workload
	OffloadMode string `json:"offload_mode"`
	Label       string `json:"label,omitempty"`
	Simulated   bool   `json:"simulated"`
}

const noSpeculation = "none"

// Series is upstream's id of a legend entry, such as b200_trt_mtp. Curves that
// differ in precision or label share one.
func (k Key) Series() string {
	if k.SpecMethod == noSpeculation {
		return k.Hardware + "_" + k.Framework
	}
	return k.Hardware + "_" + k.Framework + "_" + k.SpecMethod
}

// Name tells the curve from the others of its model and workload, in words for
// people: "B200 SGLang FP8 MTP". A simulated curve's ends in "(simulated)".
// It holds users' text as they gave it.
func (k Key) Name() string {
	words := []string{
		names().Hardware.display(k.Hardware),
		names().Frameworks.display(k.Framework),
		strings.ToUpper(names().Precisions.display(k.Precision)),
	}
	add := func(when bool, word string) {
		if when {
			words = append(words, word)
		}
	}
	add(k.SpecMethod != noSpeculation, strings.ToUpper(k.SpecMethod))
	add(k.Disagg, "disagg")
	add(k.OffloadMode == "on", "offload")
	add(k.Label != "", "· "+k.Label)
	add(k.Simulated, "(simulated)")
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// Compare orders curves by model, workload and name.
func (k Key) Compare(other Key) int {
	return cmp.Or(
		cmp.Compare(k.Model, other.Model),
		k.Workload.Compare(other.Workload),
		cmp.Compare(k.Name(), other.Name()),
		cmp.Compare(k.Series(), other.Series()),
		cmp.Compare(k.Label, other.Label),
	)
}
