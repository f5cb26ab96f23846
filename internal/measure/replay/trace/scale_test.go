package trace

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// continuedByScan applies the rule of [idleStreams] to every stream in turn.
// states holds each stream's last request before i.
func continuedByScan(t *Tree, prompts [][]int, states []int, i int) int {
	q := t.Requests[i]
	best, bestShared, bestWhole := -1, -1, false
	for _, state := range states {
		last := t.Requests[state]
		shared := commonItems(prompts[state], prompts[i])
		whole := shared == last.Blocks
		stale := q.Start-last.End > staleGap && 2*shared < last.Blocks
		usedLater := slices.ContainsFunc(prompts[i+1:], func(later []int) bool { return commonItems(later, prompts[state]) > shared })
		if last.model != q.model || q.Start < last.End || shared == 0 || stale || usedLater {
			continue
		}
		if whole && !bestWhole || whole == bestWhole && shared > bestShared {
			best, bestShared, bestWhole = state, shared, whole
		}
	}
	return best
}

func TestTheIndexOfIdleStreamsAgreesWithAScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		prompts, calls, start := [][]int{}, []string{}, 0
		for range rapid.IntRange(2, 25).Draw(t, "requests") {
			ids := rapid.SliceOfN(rapid.IntRange(0, 1), 1, 6).Draw(t, "ids")
			if len(prompts) < 2 {
				ids[0] = 0 // so that the first is no call on the side
			}
			start += rapid.SampledFrom([]int{0, 1, 1, 2, 2000}).Draw(t, "pause")
			model := fmt.Sprintf(`{"model":%q,`, rapid.SampledFrom([]string{"a", "a", "a", "b"}).Draw(t, "model"))
			prompts = append(prompts, ids)
			calls = append(calls, strings.Replace(call(float64(start), float64(rapid.IntRange(0, 4).Draw(t, "took")), ids...), "{", model, 1))
		}
		tree := parse(t, session(calls...))
		var states []int
		for i, q := range tree.Requests {
			if want := continuedByScan(tree, prompts, states, i); q.Previous != want {
				t.Fatalf("request %d follows %d, want %d", i, q.Previous, want)
			}
			if q.Previous < 0 {
				states = append(states, i)
			}
			states[q.Stream] = i
		}
	})
}

// longSessions are shapes of a session, each given by its entry i of n.
var longSessions = map[string]func(i, n int) string{
	"unrelated prompts": func(i, _ int) string { return call(float64(i), 0.5, 2*i, 2*i+1) },
	"all at once":       func(i, n int) string { return call(float64(i), float64(n), 0, i+1) },
	"each agent twice":  func(i, n int) string { return call(float64(i), 0.5, 0, 1+i%(n/2)) },
	"a sub-agent a turn": func(i, _ int) string {
		return call(float64(i), 0.5, 0) + "," + subagent("same", float64(i), "1e12", call(float64(i), 0.5, 1))
	},
}

func longSession(entry func(i, n int) string, n int) string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = entry(i, n)
	}
	return session(entries...)
}

// The time for a request should be about the same at both sizes.
func BenchmarkLongSession(b *testing.B) {
	for name, entry := range longSessions {
		for _, n := range []int{3000, 30000} {
			b.Run(fmt.Sprintf("shape=%s/n=%d", name, n), func(b *testing.B) {
				text := longSession(entry, n)
				for b.Loop() {
					if tree := parse(b, text); len(tree.Requests) < n {
						b.Fatalf("got %d requests", len(tree.Requests))
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/entry")
			})
		}
	}
}

func TestThousandsOfAgentsThatWaitForEachOtherAreRefused(t *testing.T) {
	waves := longSession(func(i, n int) string { return call(float64(2*(2*i/n)), 1, 0, i+1) }, 6000)
	if _, err := Open(t.Context(), file(t, "t.json", waves), 0); err == nil || !strings.Contains(err.Error(), "too many requests at once") {
		t.Errorf("got %v", err)
	}
}
