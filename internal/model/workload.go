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

// A namedKind is a kind of workload that goes by a name, since it fixes no lengths.
type namedKind struct {
	sequence, title string
	// percentile is the one at which its latencies are usually read.
	percentile string
}

var namedKinds = map[WorkloadKind]namedKind{
	Replay: {sequence: AgenticSequence, title: "agentic", percentile: "p90"},
}

// WorkloadOf is the reverse of [Workload.Sequence]. It returns the zero value
// for any other text.
func WorkloadOf(sequence string) Workload {
	for kind, named := range namedKinds {
		if named.sequence == sequence {
			return Workload{Kind: kind}
		}
	}
	if isl, osl, ok := ParseLengths(sequence); ok {
		return Lengths(isl, osl)
	}
	return Workload{}
}

// HasLengths reports whether the workload fixes ISL and OSL. Otherwise the
// lengths come from its data, and are no part of a curve's name.
func (w Workload) HasLengths() bool {
	_, named := namedKinds[w.Kind]
	return !named
}

// Sequence names the workload as upstream's links do: 8k/1k, or agentic-traces.
func (w Workload) Sequence() string {
	return cmp.Or(namedKinds[w.Kind].sequence, w.ISL.String()+"/"+w.OSL.String())
}

// Title names the workload in a line of text: 8k/1k, or agentic.
func (w Workload) Title() string { return cmp.Or(namedKinds[w.Kind].title, w.Sequence()) }

// UsualPercentile is the one at which latencies are read unless another is asked
// for: "median" or "p90".
func (w Workload) UsualPercentile() string { return cmp.Or(namedKinds[w.Kind].percentile, "median") }

// Compare orders fixed lengths first, the shortest leading.
func (w Workload) Compare(other Workload) int {
	return cmp.Or(cmp.Compare(other.Kind, w.Kind), cmp.Compare(w.ISL, other.ISL), cmp.Compare(w.OSL, other.OSL))
}
