package metrics

import (
	"slices"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
)

// wantReasons checks the verdict of both bench and replay.
func wantReasons(t *testing.T, name string, trace *Trace, want string) {
	t.Helper()
	for _, r := range []*Report{Analyze(trace, Options{}), SelfCheck(trace)} {
		if got := codes(r.Reasons); got != want {
			t.Errorf("%s: the reasons are %v, want %q", name, r.Reasons, want)
		}
	}
}

func TestAHeldStartIsToldFromAHiccup(t *testing.T) {
	held := func(d time.Duration) func(*Request) { return func(r *Request) { r.Audit.Held = d } }
	for _, tc := range []struct {
		name     string
		requests int
		edit     func(*Trace)
		want     string
	}{
		{"a short hold of every reply", 200, all(held(30 * milli)), "held-stream"},
		{"a long hold of a third", 200, first(70, held(100*milli)), "held-stream"},
		{"a long hold of the only wave", 4, first(4, held(100*milli)), "held-stream"},
		{"a short hold of the only wave", 4, first(4, held(30*milli)), ""},
		{"one wave of many", 200, first(4, held(100*milli)), ""},
		{"a few milliseconds", 200, all(held(8 * milli)), ""},
		{"our own pauses", 200, func(t *Trace) { all(held(30 * milli))(t); inEachWave(170*milli, 201*milli)(t) }, ""},
	} {
		trace := closedLoop(tc.requests, 4, stock)
		tc.edit(trace)
		wantReasons(t, tc.name, trace, tc.want)
	}
}

func TestAPointIsOfTheModelThatWasAskedFor(t *testing.T) {
	type names = []string
	asks := func(listed ...string) *endpoint.Naming {
		return &endpoint.Naming{Asked: "org/llama-8b", Listed: listed}
	}
	for _, tc := range []struct {
		name            string
		naming          *endpoint.Naming
		replied, served names
		want            string
	}{
		{"another model", asks("qwen"), names{"qwen"}, names{"qwen"}, "other-model"},
		{"a server that repeats any name", asks("qwen"), names{"org/llama-8b"}, names{"qwen"}, "other-model"},
		{"no list", asks(), names{"qwen"}, names{"qwen"}, "other-model"},
		{"a fallback", asks("org/llama-8b"), names{"org/llama-8b", "qwen"}, names{"org/llama-8b", "qwen"}, "several-models"},
		{"a snapshot", asks("qwen"), names{"llama-8b-2025-01-01"}, names{"llama-8b-2025-01-01"}, ""},
		{"a file", asks("/x/Llama-8B-Q8_0.gguf"), names{""}, names{"/x/Llama-8B-Q8_0.gguf"}, ""},
		{"an alias that the server lists", asks("org/llama-8b", "prod"), names{"prod"}, names{"prod"}, ""},
		{"no name anywhere", asks(), names{""}, nil, ""},
		{"a deployment", &endpoint.Naming{Asked: "prod", Deployment: true}, names{"gpt-4o"}, names{"gpt-4o"}, ""},
		{"an engine that we launched", nil, names{"qwen"}, names{"qwen"}, ""},
	} {
		trace := closedLoop(40, 4, stock)
		trace.Naming = tc.naming
		for i, q := range trace.Requests {
			q.Model = tc.replied[i%len(tc.replied)]
		}
		wantReasons(t, tc.name, trace, tc.want)
		if got := SelfCheck(trace).ServedModels; !slices.Equal(got, tc.served) {
			t.Errorf("%s: served %q, want %q", tc.name, got, tc.served)
		}
	}
}
