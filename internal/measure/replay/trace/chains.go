package trace

import (
	"fmt"
	"slices"
)

// staleGap is the pause in seconds after which a request that keeps under half
// of a stream's prompt is taken for another agent.
const staleGap = 3600

// addAgent adds one list of requests, split into a stream for each agent that
// it hides. It returns where each listed request went.
func (t *Tree) addAgent(id string, a agent, spawner int) []int {
	order := byStart(a.requests)
	listed := make([]int, len(order))
	first, firstStream := len(t.Requests), len(t.Streams)
	for n, i := range order {
		listed[i] = first + n
		t.Requests = append(t.Requests, a.requests[i])
	}
	lastUse := t.lastUses(first)
	preamble := t.isPreamble(first, lastUse)
	var ended endedRequests
	for i := first; i < len(t.Requests); i++ {
		q := &t.Requests[i]
		if q.Previous = t.continued(i, firstStream, lastUse); q.Previous >= 0 {
			before := &t.Requests[q.Previous]
			q.Stream, q.Turn, q.Anchor = before.Stream, before.Turn+1, q.Previous
		} else {
			s := Stream{ID: id, Parent: -1, state: -1, opening: ceilDiv(a.openingTokens, t.BlockSize)}
			if q.Stream, q.Anchor = len(t.Streams), spawner; i > first {
				s.ID, s.Parent, q.Anchor = fmt.Sprintf("%s::fa:%d", id, q.Stream-firstStream), firstStream, i-1
			} else if spawner >= 0 {
				s.Parent = 0
			}
			t.Streams = append(t.Streams, s)
		}
		if t.Streams[q.Stream].Last = i; q.Blocks > 0 && (i > first || !preamble) {
			t.Streams[q.Stream].state = i
		}
		if q.Anchor >= 0 {
			q.follow(&t.Requests[q.Anchor])
		}
		q.Waits = ended.before(t.Requests, i)
	}
	return listed
}

// isPreamble reports whether a list opens with a call on the side, such as one
// for the session's title. It is played as the first turn, but the agent is the
// one that follows.
func (t *Tree) isPreamble(first int, lastUse map[node]int) bool {
	q := &t.Requests[first]
	return q.Blocks > 0 && lastUse[t.blocks.ancestor(q.leaf, 1)] == first
}

// follow keeps the recorded pause after anchor, without anchor's own duration.
func (q *Request) follow(anchor *Request) {
	q.Delay = max(0, q.Start-anchor.End)
	if q.Overlaps = q.Previous < 0 && q.Start < anchor.End-epsilon; q.Overlaps {
		q.Delay = max(0, q.Start-anchor.Start)
	}
}

// lastUses finds for each node the last request from first on that holds it.
func (t *Tree) lastUses(first int) map[node]int {
	uses := map[node]int{}
	for i := len(t.Requests) - 1; i >= first; i-- {
		for n := t.Requests[i].leaf; n != root; n = t.blocks.nodes[n].parent {
			if _, known := uses[n]; known {
				break
			}
			uses[n] = i
		}
	}
	return uses
}

// continued returns the request that request i is the next turn of, or -1. One
// whose whole prompt it extends comes before one that it cuts back. Without ids
// on either side nothing tells agents apart, and the list's first stream goes on.
func (t *Tree) continued(i, firstStream int, lastUse map[node]int) int {
	q := &t.Requests[i]
	streams := t.Streams[firstStream:]
	if len(streams) > 0 && (q.Blocks == 0 || streams[0].state < 0) {
		return streams[0].Last
	}
	best, bestShared, bestWhole := -1, -1, false
	for _, s := range streams {
		last := &t.Requests[s.state]
		if last.model != q.model || q.Start < last.End-epsilon {
			continue
		}
		shared := t.blocks.shared(last.leaf, q.leaf)
		whole := shared == last.Blocks
		if !whole {
			stale := q.Start-last.End > staleGap && 2*shared < last.Blocks
			if shared == 0 || stale || lastUse[t.blocks.ancestor(last.leaf, shared+1)] > i {
				continue
			}
		}
		if whole && !bestWhole || whole == bestWhole && shared > bestShared {
			best, bestShared, bestWhole = s.Last, shared, whole
		}
	}
	return best
}

// endedRequests follows one list in order of start.
type endedRequests struct{ open, recent []int }

// before returns what had ended in other streams when request i began. It
// leaves out those that a later one of them has waited for already.
func (e *endedRequests) before(requests []Request, i int) (waits []int) {
	q := &requests[i]
	e.open = slices.DeleteFunc(e.open, func(j int) bool {
		over := requests[j].End <= q.Start+epsilon
		if over {
			e.recent = append(e.recent, j)
		}
		return over
	})
	if len(e.recent) > 0 {
		latest := slices.Max(e.recent)
		e.recent = slices.DeleteFunc(e.recent, func(j int) bool { return j < latest && requests[j].End <= requests[latest].Start+epsilon })
	}
	for _, j := range e.recent {
		if requests[j].Stream != q.Stream {
			waits = append(waits, j)
		}
	}
	e.open = append(e.open, i)
	return waits
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
