package model

import (
	"cmp"
	"strconv"
	"strings"
)

// A WorkloadKind is a way to load an engine. Its values are upstream's benchmark types.
type WorkloadKind string

// The kinds of workload.
const (
	FixedLength WorkloadKind = "single_turn"
	Replay      WorkloadKind = "agentic_traces"
	// Named is ours: the user's own data, which [Workload.Data] names.
	Named WorkloadKind = "named"
)

// An API is the kind of request. The zero value is every route that generates text.
type API string

// The APIs that generate no text. Their points have no TTFT, TPOT or interactivity.
const (
	Embeddings API = "embeddings"
	Rerank     API = "rerank"
)

// Data identifies the content of a named workload, such as a data set or a request log.
type Data struct {
	// Name is for people, as in "sharegpt".
	Name string `json:"name"`
	// Digest is a hash, in hex, of all that decides the requests: the content of files and
	// the rules of selection, but no path, seed, count or rate.
	Digest string `json:"digest"`
}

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

// A Workload is what was asked of the engine. Points of different workloads never
// share a curve, except that limits do not part closed loops.
type Workload struct {
	Kind WorkloadKind `json:"benchmark_type"`
	ISL  Length       `json:"isl"`
	OSL  Length       `json:"osl"`

	// The keys from here on are ours.

	API     API     `json:"api,omitempty"`
	Data    Data    `json:"data,omitzero"`
	Traffic Traffic `json:"traffic,omitzero"`
}

// Lengths returns the workload of prompts and replies of these lengths.
func Lengths(isl, osl int) Workload {
	return Workload{Kind: FixedLength, ISL: Length(isl), OSL: Length(osl)}
}

// NamedWorkload returns the workload of the user's own data. See [Data].
func NamedWorkload(name, digest string) Workload {
	return Workload{Kind: Named, Data: Data{name, digest}}
}

// AgenticSequence is the [Workload.Sequence] of agentic traces.
const AgenticSequence = "agentic-traces"

// WorkloadOf is the reverse of [Workload.Sequence] for upstream's workloads. It returns
// the zero value for any other text.
func WorkloadOf(sequence string) Workload {
	if sequence == AgenticSequence {
		return Workload{Kind: Replay}
	}
	if isl, osl, ok := ParseLengths(sequence); ok {
		return Lengths(isl, osl)
	}
	return Workload{}
}

// HasLengths reports whether the workload fixes ISL and OSL. Otherwise the
// lengths come from its data, and are no part of a curve's name.
func (w Workload) HasLengths() bool { return w.Kind != Replay && w.Kind != Named }

// Generates reports whether the replies are streams of text.
func (w Workload) Generates() bool { return w.API == "" }

// ByInteractivity reports whether the workload's curves are read along interactivity, as
// closed loops that generate text are.
func (w Workload) ByInteractivity() bool { return w.Generates() && !w.Traffic.OpenLoop }

// IsUpstreams reports whether upstream's tools could have measured the workload, and so
// would read its points rightly.
func (w Workload) IsUpstreams() bool { return w.Kind != Named && w.ByInteractivity() }

// shortDigest is how many digits of a digest a sequence shows.
const shortDigest = 8

// Sequence is the name by which a workload is selected. Upstream's are as in its links:
// 8k/1k and agentic-traces. Ours are as in sharegpt-1a2b3c4d, embeddings-512 and
// 8k/1k@rate-ttft500.
func (w Workload) Sequence() string {
	text := w.Requests()
	switch w.Kind {
	case Replay:
		text = AgenticSequence
	case Named:
		text += "-" + w.Data.Digest[:min(shortDigest, len(w.Data.Digest))]
	}
	return text + w.Traffic.suffix()
}

// Requests names what is sent, and leaves out how it arrives: 8k/1k, agentic, sharegpt
// or embeddings-512.
func (w Workload) Requests() string {
	text := w.ISL.String()
	switch {
	case w.Kind == Replay:
		text = "agentic"
	case w.Kind == Named:
		text = w.Data.Name
	case w.Generates():
		text += "/" + w.OSL.String()
	}
	if !w.Generates() {
		return string(w.API) + "-" + text
	}
	return text
}

// Title names the workload in a line of text: 8k/1k, or "sharegpt by rate (90% within TTFT 500 ms)".
func (w Workload) Title() string {
	t := w.Traffic
	if !t.OpenLoop {
		return w.Requests()
	}
	var terms []string
	if t.Burstiness != 1 && t.Burstiness != 0 {
		terms = append(terms, "burstiness "+decimal(t.Burstiness))
	}
	if t.Limits.Any() {
		terms = append(terms, t.Limits.String())
	}
	if len(terms) == 0 {
		return w.Requests() + " by rate"
	}
	return w.Requests() + " by rate (" + strings.Join(terms, "; ") + ")"
}

// Titles names each of some workloads. Those that would share a title go by their sequences.
func Titles(workloads []Workload) map[Workload]string {
	titles, shared := map[Workload]string{}, map[string]int{}
	for _, w := range workloads {
		if titles[w] == "" {
			titles[w] = w.Title()
			shared[w.Title()]++
		}
	}
	for w, title := range titles {
		if shared[title] > 1 {
			titles[w] = w.Sequence()
		}
	}
	return titles
}

// UsualPercentile is the one at which latencies are read unless another is asked
// for: "median" or "p90".
func (w Workload) UsualPercentile() string {
	if w.Kind == Replay {
		return "p90"
	}
	return "median"
}

// Compare orders text before other APIs, and fixed lengths first, the shortest leading.
func (w Workload) Compare(other Workload) int {
	if w == other {
		return 0
	}
	return cmp.Or(
		cmp.Compare(w.API, other.API), cmp.Compare(other.Kind, w.Kind),
		cmp.Compare(w.ISL, other.ISL), cmp.Compare(w.OSL, other.OSL),
		cmp.Compare(w.Sequence(), other.Sequence()),
	)
}
