package trace

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

func parse(t fataler, text string) *Tree {
	t.Helper()
	tree, err := parseWeka(document{text: []byte(text)}, 0)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return tree
}

// call is a request of one token more than its blocks of 4.
func call(start, took float64, ids ...int) string {
	list, _ := json.Marshal(ids)
	return fmt.Sprintf(`{"type":"n","t":%g,"api_time":%g,"in":%d,"out":4,"hash_ids":%s}`, start, took, 4*len(ids)+1, list)
}

func subagent(id string, start float64, durationMS string, requests ...string) string {
	return fmt.Sprintf(`{"type":"subagent","agent_id":%q,"t":%g,"duration_ms":%s,"requests":[%s]}`, id, start, durationMS, strings.Join(requests, ","))
}

func session(entries ...string) string {
	return `{"id":"t","block_size":4,"requests":[` + strings.Join(entries, ",") + `]}`
}

var (
	family = session(subagent("early", 0, "null", call(0, 1, 90)), call(0, 2, 1),
		subagent("a", 3, "null", call(0, 1, 10), call(4, 1, 10, 11)), subagent("b", 3, "60000", call(4, 1, 20)),
		call(7, 1, 1, 2), call(9, 1, 1, 2, 3))
	interleaved = session(call(0, 1, 1, 2), call(2, 5, 1, 7), call(3, 1, 1, 2, 3), call(8, 1, 1, 7, 8), call(10, 1, 1, 2, 3, 4))
)

// links writes each request as its stream, what it hangs on, and what it waits for.
func links(tree *Tree) (all []string) {
	for _, q := range tree.Requests {
		text := fmt.Sprintf("%s %g after %d", tree.Streams[q.Stream].ID, q.Delay, q.Anchor)
		if q.Overlaps {
			text += " began"
		}
		if q.Waits != nil {
			text += fmt.Sprint(" and ", q.Waits)
		}
		all = append(all, text)
	}
	return all
}

// Times count from the earliest, and a pause leaves out the recorded reply.
func TestRequestsAreLinkedAsRecorded(t *testing.T) {
	other := func(request string) string { return strings.Replace(request, "{", `{"model":"small",`, 1) }
	for _, tc := range []struct {
		name, trace string
		want        []string
	}{
		{"a pause leaves out the recorded reply", session(call(0, 8, 1), call(10, 1, 1, 2)), []string{"t 0 after -1", "t 2 after 0"}},
		{"times since 1970, out of order", session(call(1.7e9+10, 1, 1, 2), call(1.7e9, 8, 1)), []string{"t 0 after -1", "t 2 after 0"}},
		{"times below zero", session(call(-20, 8, 1), call(-10, 1, 1, 2)), []string{"t 0 after -1", "t 2 after 0"}},
		{
			"a sub-agent is joined by the first turn after its end, or by none", family,
			[]string{"t 0 after -1", "t 5 after 0", "t 1 after 1 and [4]", "t::sa:a 1 after 0", "t::sa:a 3 after 3", "t::sa:b 2 after 0"},
		},
		{
			"interleaved agents get streams of their own", interleaved,
			[]string{"t 0 after -1", "t::fa:1 1 after 0 and [0]", "t 2 after 0", "t::fa:1 1 after 1 and [2]", "t 6 after 2 and [3]"},
		},
		{"a history that is cut back for good goes on", session(call(0, 1, 1, 2, 3), call(2, 1, 1, 9)), []string{"t 0 after -1", "t 1 after 0"}},
		{"but not after hours with little kept", session(call(0, 1, 1, 2, 3), call(4000, 1, 1, 9)), []string{"t 0 after -1", "t::fa:1 3999 after 0 and [0]"}},
		{"a request that overlaps is another agent", session(call(0, 5, 1), call(2, 1, 1, 2)), []string{"t 0 after -1", "t::fa:1 2 after 0 began"}},
		{"and so is another model", session(call(0, 1, 1), other(call(2, 1, 1, 2))), []string{"t 0 after -1", "t::fa:1 1 after 0 and [0]"}},
		{
			"a call for the title does not take the main stream", session(other(call(0, 2, 50)), call(1, 1, 1), subagent("a", 2, "null", call(2, 1, 7)), call(5, 1, 1, 2)),
			[]string{"t 0 after -1", "t 0 after 0", "t 3 after 1 and [3]", "t::sa:a 0 after 1"},
		},
		{
			"a request without ids hides no history", session(call(0, 1, 1, 2), call(2, 1), call(4, 1, 1, 3)),
			[]string{"t 0 after -1", "t 1 after 0", "t 1 after 1"},
		},
	} {
		if diff := cmp.Diff(tc.want, links(parse(t, tc.trace))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.name, diff)
		}
	}
	if dropped := parse(t, family).Dropped; dropped != 1 {
		t.Errorf("%d requests were dropped, want that of the sub-agent before any turn", dropped)
	}
}

// Equal times keep the order of the file.
func TestMooncakeTimesCountFromTheEarliest(t *testing.T) {
	var lines string
	for i, ms := range []int64{1700000002000, 1700000000000, 1700000002000} {
		lines += fmt.Sprintf(`{"timestamp":%d,"input_length":%d,"output_length":1,"hash_ids":[1]}`+"\n", ms, 10+i)
	}
	want := []string{"mooncake::1 0 after -1", "mooncake::0 2 after -1", "mooncake::2 2 after -1"}
	if diff := cmp.Diff(want, links(mustLoad(t, mustOpen(t, file(t, "t.jsonl", lines)), 0))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAPromptEndsWithTheUser(t *testing.T) {
	exact := func(start, out int, ids string) string {
		return fmt.Sprintf(`{"t":%d,"in":%d,"out":%d,"hash_ids":[%s]}`, start, 4*len(strings.Split(ids, ",")), out, ids)
	}
	for _, tc := range []struct {
		name, trace string
		want        []string
	}{
		{"the assistant leaves the last block", session(exact(0, 99, "1"), exact(1, 1, "1,2,3")), []string{"u4", "u4 a4 u4"}},
		{"a later cut shortens the assistant", session(exact(0, 12, "1"), exact(1, 1, "1,2,3,4,5"), exact(2, 1, "1,2,3")), []string{"u4", "u4 a4 u12", "u4 a4 u4"}},
		{
			"with no user left there is no assistant",
			strings.Replace(session(exact(0, 4, "1,2"), exact(1, 1, "1,8,9")), `"requests"`, `"tool_tokens":3,"requests"`, 1), []string{"s4 u4", "s4 u8"},
		},
	} {
		tree := parse(t, tc.trace)
		for i, want := range tc.want {
			if got := layout(tree, i); got != want {
				t.Errorf("%s: turn %d is %s, want %s", tc.name, i, got, want)
			}
		}
	}
}

func checkPlayable(t fataler, tree *Tree) {
	t.Helper()
	for i, q := range tree.Requests {
		tokens, messages := 0, tree.Messages(i)
		for _, m := range messages {
			tokens += len(m.IDs)*tree.BlockSize + m.Tail
		}
		if tokens != q.In || messages[len(messages)-1].Role != User || q.Anchor >= i || !(q.Delay >= 0) || slices.Contains(q.Waits, i) {
			t.Fatalf("request %d, %+v, is %s", i, q, layout(tree, i))
		}
	}
}

// spelled is a prompt as a chat template shows it: one item a block.
func spelled(tree *Tree, i int) (items []string) {
	for _, m := range tree.Messages(i) {
		for k, id := range m.IDs {
			items = append(items, fmt.Sprint(m.Role, k == 0, id))
		}
	}
	return items
}

func commonItems[T comparable](a, b []T) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func TestPromptsShareExactlyWhatWasRecorded(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		var lists [][]int
		var calls []string
		for i := range rapid.IntRange(1, 12).Draw(t, "requests") {
			var ids []int
			if i > 0 {
				from := rapid.SampledFrom(lists).Draw(t, "from")
				ids = slices.Clone(from[:len(from)-rapid.IntRange(0, len(from)).Draw(t, "cut")])
			}
			for k := range rapid.IntRange(0, 4).Draw(t, "new") {
				ids = append(ids, 10*i+k)
			}
			lists, calls = append(lists, ids), append(calls, call(float64(2*i), float64(rapid.IntRange(0, 5).Draw(t, "took")), ids...))
		}
		tree := parse(t, strings.Replace(session(calls...), `"requests"`, `"system_tokens":6,"requests"`, 1))
		checkPlayable(t, tree)
		for i := range lists {
			hits := 0
			for j := range i {
				want := commonItems(lists[i], lists[j])
				hits = max(hits, want)
				if commonItems(spelled(tree, i), spelled(tree, j)) != want {
					t.Fatalf("%v and %v should share %d blocks", spelled(tree, i), spelled(tree, j), want)
				}
			}
			if tree.Requests[i].Hits != hits {
				t.Fatalf("request %d hits %d blocks, want %d", i, tree.Requests[i].Hits, hits)
			}
		}
	})
}
