// Package trace reads recorded requests and says how they depend on each other.
//
// A Weka trace is one session of a coding agent; a Mooncake file is one trace
// of independent requests. Neither holds text: a prompt is a list of block ids,
// and a shared leading run of ids is a shared prefix.
//
// A stream is a chain of requests, each sent after the one before has ended. A
// tree is a trace's main stream with its children: its sub-agents, and the
// hidden agents that the recording interleaves in one list.
//
// A corpus is checked and indexed once, and its traces are loaded as they are
// played. One trace may take 1 GiB of JSON, and one prompt or reply 16 Mi tokens.
package trace

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sort"
)

// A Tree is one trace, ready to play. It is not changed once built.
type Tree struct {
	ID string
	// BlockSize is the recorded tokens of a block.
	BlockSize int
	// OpenLoop says that every request is sent at its recorded time.
	OpenLoop bool
	// Streams begins with the main stream.
	Streams  []Stream
	Requests []Request
	// Dropped counts the requests of sub-agents that no main turn comes before.
	Dropped int

	blocks *blocks
	// sizeUnstated says that BlockSize is not in the text of a Weka trace.
	sizeUnstated bool
	waits        int // counts the Waits of all requests
}

// A Stream is one conversation.
type Stream struct {
	ID string
	// Parent is the stream that started it, or -1.
	Parent int
	// Last is its last request.
	Last int

	opening int // blocks of the system message
	state   int // the latest request whose ids say what the agent holds, or -1
}

// A Request is one recorded request. Times are seconds from the trace's first.
type Request struct {
	Start, End float64
	In, Out    int
	// Blocks counts its ids, and Hits the leading ones that an earlier request had.
	Blocks, Hits int
	Stream, Turn int
	// Previous is the turn before in its stream, or -1.
	Previous int

	// It is sent Delay after the request Anchor has ended or, with Overlaps,
	// begun. An Anchor of -1 is the start of the trace.
	Anchor   int
	Overlaps bool
	Delay    float64
	// Waits lists the other requests that must have ended first.
	Waits []int

	model     string
	leaf      node
	tailAlone bool // the tail is a message of its own
}

// epsilon is how far apart two recorded times may be and count as one.
const epsilon = 1e-6

// A recording is a checked trace, before its requests are linked.
type recording struct {
	id        string
	blockSize int
	blocks    *blocks
	main      agent
	subagents []agent
	agentIDs  map[string]bool
}

// An agent is one recorded list of requests.
type agent struct {
	id            string
	openingTokens int
	requests      []Request
	end           float64
	listedAfter   int // how many main requests are listed before it
}

// arrivals keeps the requests of a Mooncake file independent.
func (r *recording) arrivals() *Tree {
	t := &Tree{ID: r.id, BlockSize: r.blockSize, OpenLoop: true, blocks: r.blocks}
	t.addIndependent(r.main.requests)
	t.finish()
	return t
}

// session links the requests of a Weka trace.
func (r *recording) session() (*Tree, error) {
	t := &Tree{ID: r.id, BlockSize: r.blockSize, blocks: r.blocks}
	turns := t.mainTurns(t.addAgent(r.id, r.main, -1))
	for _, sub := range r.subagents {
		t.addSubagent(sub, turns)
	}
	if t.waits > mostWaits {
		return nil, errors.New("it has too many requests at once for one session")
	}
	t.finish()
	return t, nil
}

// finish counts times from the first request, and works out hits and roles.
func (t *Tree) finish() {
	order := byStart(t.Requests)
	origin := t.Requests[order[0]].Start
	for i := range t.Requests {
		q := &t.Requests[i]
		q.Start, q.End = q.Start-origin, q.End-origin
		if q.Anchor < 0 {
			q.Delay = q.Start
		}
	}
	t.countHits(order)
	t.assignRoles(order)
}

// byStart orders requests by time, and equal times as they are listed.
func byStart(requests []Request) []int {
	order := make([]int, len(requests))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(requests[a].Start, requests[b].Start) })
	return order
}

func (t *Tree) addIndependent(requests []Request) {
	for n, i := range byStart(requests) {
		q := requests[i]
		q.Stream, q.Previous, q.Anchor = n, -1, -1
		t.Requests = append(t.Requests, q)
		t.Streams = append(t.Streams, Stream{ID: fmt.Sprintf("%s::%d", t.ID, i), Parent: -1, Last: n})
	}
}

// mainTurns are the requests of a session's main stream.
type mainTurns struct {
	inOrder []int
	// lastOf gives the last one among the first n listed requests, or -1.
	lastOf []int
}

func (t *Tree) mainTurns(listed []int) mainTurns {
	turns := mainTurns{lastOf: []int{-1}}
	for n, i := range listed {
		if t.Requests[n].Stream == 0 {
			turns.inOrder = append(turns.inOrder, n)
		}
		last := turns.lastOf[n]
		if t.Requests[i].Stream == 0 {
			last = i
		}
		turns.lastOf = append(turns.lastOf, last)
	}
	return turns
}

// addSubagent hangs a sub-agent on the last main turn listed before it, and
// makes the first main turn after its recorded end wait for it.
func (t *Tree) addSubagent(sub agent, turns mainTurns) {
	spawner := turns.lastOf[sub.listedAfter]
	if spawner < 0 || len(sub.requests) == 0 {
		t.Dropped += len(sub.requests)
		return
	}
	firstStream := len(t.Streams)
	t.addAgent(t.ID+"::sa:"+sub.id, sub, spawner)
	join := sort.Search(len(turns.inOrder), func(n int) bool {
		i := turns.inOrder[n]
		return i > spawner && t.Requests[i].Start >= sub.end-epsilon
	})
	if join == len(turns.inOrder) {
		return
	}
	q := &t.Requests[turns.inOrder[join]]
	for _, s := range t.Streams[firstStream:] {
		q.Waits = append(q.Waits, s.Last)
	}
}

// countHits applies the theory of a cache that forgets nothing.
func (t *Tree) countHits(order []int) {
	b := t.blocks
	reached, seen := make([]bool, len(b.nodes)), make(map[int64]bool, len(b.nodes))
	var fresh []node
	for _, i := range order {
		q := &t.Requests[i]
		fresh = b.below(fresh[:0], q.leaf, func(n node) bool { return reached[n] })
		q.Hits = q.Blocks - len(fresh)
		for _, n := range fresh {
			if !seen[b.nodes[n].id] {
				break
			}
			q.Hits++
		}
		for _, n := range fresh {
			reached[n], seen[b.nodes[n].id] = true, true
		}
	}
}
