package trace

import (
	"fmt"
	"slices"
)

// mostWaits bounds the links of one trace. They grow with the square of the
// requests that overlap, and a real session has a few for each request.
const mostWaits = 1 << 22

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
	idle, ended := newIdleStreams(t, first), newEndedRequests(t.Requests)
	preamble := t.isPreamble(first, idle.lastUse)
	for i := first; i < len(t.Requests) && t.waits <= mostWaits; i++ {
		q := &t.Requests[i]
		idle.advance(i, ended.advance(i))
		if q.Previous = t.continued(q, firstStream, idle); q.Previous >= 0 {
			before := &t.Requests[q.Previous]
			q.Stream, q.Turn, q.Anchor = before.Stream, before.Turn+1, q.Previous
		} else {
			s := Stream{ID: id, Parent: -1, state: -1, opening: ceilDiv(a.openingTokens, t.BlockSize)}
			q.Stream, q.Anchor = len(t.Streams), spawner
			if i > first {
				s.ID, s.Parent, q.Anchor = fmt.Sprintf("%s::fa:%d", id, q.Stream-firstStream), firstStream, i-1
			} else if spawner >= 0 {
				s.Parent = 0
			}
			t.Streams = append(t.Streams, s)
		}
		t.Streams[q.Stream].Last = i
		if q.Blocks > 0 && (i > first || !preamble) {
			t.Streams[q.Stream].state = i
		}
		if q.Anchor >= 0 {
			q.follow(&t.Requests[q.Anchor])
		}
		q.Waits = ended.outside(q.Stream)
		t.waits += len(q.Waits)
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

// continued returns the request that q is the next turn of, or -1. Without ids on
// either side nothing tells agents apart, and the list's first stream goes on.
func (t *Tree) continued(q *Request, firstStream int, idle *idleStreams) int {
	if streams := t.Streams[firstStream:]; len(streams) > 0 && (q.Blocks == 0 || streams[0].state < 0) {
		return streams[0].Last
	}
	if stream := idle.continuedBy(q); stream >= 0 {
		return t.Streams[stream].Last
	}
	return -1
}

// endedRequests follows one list in order of start.
type endedRequests struct {
	requests []Request
	open     queue // the first to end comes first
	// recent leaves out the ended requests that a later one of them has waited for.
	recent []int
}

func newEndedRequests(requests []Request) *endedRequests {
	return &endedRequests{requests: requests, open: queue{less: func(a, b int) bool { return requests[a].End < requests[b].End }}}
}

// advance moves on to the start of request i, and returns what has ended on the way.
func (e *endedRequests) advance(i int) (ended []int) {
	for e.open.Len() > 0 && e.requests[e.open.first()].End <= e.requests[i].Start+epsilon {
		ended = append(ended, e.open.take())
	}
	e.open.add(i)
	if ended == nil {
		return nil
	}
	slices.Sort(ended)
	e.recent = append(e.recent, ended...)
	latest := slices.Max(e.recent)
	e.recent = slices.DeleteFunc(e.recent, func(j int) bool {
		return j < latest && e.requests[j].End <= e.requests[latest].Start+epsilon
	})
	return ended
}

// outside returns the recently ended requests of all streams but one.
func (e *endedRequests) outside(stream int) (waits []int) {
	for _, j := range e.recent {
		if e.requests[j].Stream != stream {
			waits = append(waits, j)
		}
	}
	return waits
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }
