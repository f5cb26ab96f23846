package model

import (
	"cmp"
	"strconv"
)

// A WorkloadKind is a way to load an engine. Its values are upstream's benchmark types.
type WorkloadKind string

// The kinds of workload.
const (
	FixedLength WorkloadKind = "single_turn"
	Replay      WorkloadKind = "agentic_traces"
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
	Kind WorkloadKind `json:"benchmark_type"`
	ISL  Length       `json:"isl"`
	OSL  Length       `json:"osl"`
}

// Lengths returns the workload of prompts and replies of these lengths.
func Lengths(isl, osl int) Workload { return Workload{FixedLength, Length(isl), Length(osl)} }

// AgenticSequence is the [Workload.Sequence] of agentic traces.
const AgenticSequence = "agentic-traces"

// Sequence names the workload as upstream's links do: 8k/1k, or agentic-traces.
func (w Workload) Sequence() string {
	if w.Kind == Replay {
		return AgenticSequence
	}
	return w.ISL.String() + "/" + w.OSL.String()
}

// Compare orders fixed lengths first, the shortest leading.
func (w Workload) Compare(other Workload) int {
	return cmp.Or(cmp.Compare(other.Kind, w.Kind), cmp.Compare(w.ISL, other.ISL), cmp.Compare(w.OSL, other.OSL))
}
