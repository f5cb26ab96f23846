package trace

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

type traceFacts struct {
	ID        string `json:"id"`
	Main      int    `json:"main_requests"`
	Requests  int    `json:"requests"`
	Input     int    `json:"input_tokens"`
	Output    int    `json:"output_tokens"`
	Context   int    `json:"peak_context"`
	Blocks    int    `json:"blocks"`
	Hits      int    `json:"hit_blocks"`
	Subagents []subagentFacts
}

type subagentFacts struct {
	ID       string `json:"agent_id"`
	Requests int    `json:"requests"`
	Spawn    int    `json:"spawn_after_turn"`
	Join     *int   `json:"join_turn"`
}

type expectedFacts struct {
	Agentic  []traceFacts
	Mooncake struct {
		traceFacts
		LastMS   float64 `json:"last_ms"`
		Distinct int     `json:"distinct_timestamps"`
		MaxInput float64 `json:"max_input"`
	}
	Layouts map[string][]struct {
		Messages string
		Asked    int     `json:"max_tokens"`
		Delay    float64 `json:"delay_s"`
	}
}

func sharedTraces(t *testing.T, name string) (*Corpus, expectedFacts) {
	t.Helper()
	var want expectedFacts
	if err := runfolder.ReadJSON(testbed.Shared(t, "vectors", "agentic", "trace-facts.json"), &want); err != nil {
		t.Fatal(err)
	}
	return mustOpen(t, testbed.Shared(t, "data", "traces", name)), want
}

func observe(tree *Tree) traceFacts {
	f := traceFacts{ID: tree.ID, Requests: len(tree.Requests), Subagents: []subagentFacts{}}
	for _, q := range tree.Requests {
		f.Input, f.Output, f.Context = f.Input+q.In, f.Output+q.Out, max(f.Context, q.In+q.Out)
		f.Blocks, f.Hits = f.Blocks+q.Blocks, f.Hits+q.Hits
		if q.Stream == 0 {
			f.Main++
		} else if s := tree.Streams[q.Stream]; q.Turn == 0 {
			sub := subagentFacts{ID: strings.TrimPrefix(s.ID, tree.ID+"::sa:"), Requests: tree.Requests[s.Last].Turn + 1, Spawn: tree.Requests[q.Anchor].Turn}
			if i := slices.IndexFunc(tree.Requests, func(r Request) bool { return slices.Contains(r.Waits, s.Last) }); i >= 0 {
				sub.Join = &tree.Requests[i].Turn
			}
			f.Subagents = append(f.Subagents, sub)
		}
	}
	return f
}

// layout writes a prompt as role letters and tokens, such as "s10816 u533".
func layout(tree *Tree, i int) string {
	var parts []string
	for _, m := range tree.Messages(i) {
		parts = append(parts, fmt.Sprintf("%.1s%d", m.Role, len(m.IDs)*tree.BlockSize+m.Tail))
	}
	return strings.Join(parts, " ")
}

func TestRecordedSessionsHaveTheirKnownFacts(t *testing.T) {
	corpus, want := sharedTraces(t, "agentic.jsonl.gz")
	var got []traceFacts
	turns := 0
	for i := range corpus.Len() {
		tree := mustLoad(t, corpus, i)
		got = append(got, observe(tree))
		for turn, w := range want.Layouts[tree.ID] {
			_, asked := tree.Lengths(turn, 0)
			if delay := tree.Requests[turn].Delay; layout(tree, turn) != w.Messages || asked != w.Asked || math.Abs(delay-w.Delay) > 1e-5 {
				t.Errorf("%s, turn %d: got %q, %d tokens after %g s; want %+v", tree.ID, turn, layout(tree, turn), asked, delay, w)
			}
			turns++
		}
	}
	if diff := cmp.Diff(want.Agentic, got); diff != "" || turns != 32 {
		t.Errorf("%d layouts; facts (-want +got):\n%s", turns, diff)
	}
	if d := corpus.Describe(0); d.Format != Weka || d.Requests != 393 || d.Context != 139014 || math.Round(1000*d.HitRate) != 929 {
		t.Errorf("got %+v", d)
	}
	alone := mustLoad(t, mustOpen(t, testbed.Shared(t, "data", "traces", "trace_0546.json")), 0)
	if diff := cmp.Diff(want.Agentic[14], observe(alone)); diff != "" {
		t.Errorf("a trace in a file of its own (-want +got):\n%s", diff)
	}
}

func TestTheMooncakeSliceHasItsKnownFacts(t *testing.T) {
	corpus, facts := sharedTraces(t, "mooncake-conversation-2000.jsonl.gz")
	d, want, tree := corpus.Describe(0), facts.Mooncake, mustLoad(t, corpus, 0)
	times := map[float64]bool{}
	for i, q := range tree.Requests {
		times[q.Delay] = true
		if layout(tree, i) != fmt.Sprint("u", q.In) {
			t.Fatalf("request %d of %d tokens is %s", i, q.In, layout(tree, i))
		}
	}
	if d.Format != Mooncake || d.Requests != want.Requests || int(d.Input.Total) != want.Input || int(d.Output.Total) != want.Output ||
		d.Input.Max != want.MaxInput || d.Blocks != want.Blocks || d.HitBlocks != want.Hits || 1000*d.Span.Max != want.LastMS || len(times) != want.Distinct {
		t.Errorf("got %+v at %d times, want %+v", d, len(times), want)
	}
}
