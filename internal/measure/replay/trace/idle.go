package trace

// staleGap is the pause in seconds after which a request that keeps under half
// of a stream's prompt is taken for another agent.
const staleGap = 3600

// idleStreams finds the stream that a request continues, at a cost that does
// not grow with the number of streams.
//
// A request may extend a stream's whole prompt, or cut it back if no later
// request uses the part that it drops. Either way it holds the last block of
// that prompt which is still to be used. So each stream is filed under that
// block, and moves towards the root as blocks fall out of use.
type idleStreams struct {
	t *Tree
	// lastUse gives for each block the last request that holds it.
	lastUse map[node]int
	// filed holds the streams by their state requests, the oldest stream first.
	filed map[idleKey]*queue
	// moves lists, by request, the streams whose block falls out of use just before it.
	moves map[int][]filing
}

// An idleKey groups the idle streams of one model that are filed under one block.
// whole says that their prompts end at that block.
type idleKey struct {
	block node
	model string
	whole bool
}

// A filing is a stream, given by its state request, and the block that it is filed under.
type filing struct {
	state int
	block node
}

// newIdleStreams serves the list of requests that starts at first.
func newIdleStreams(t *Tree, first int) *idleStreams {
	s := &idleStreams{t: t, lastUse: map[node]int{}, filed: map[idleKey]*queue{}, moves: map[int][]filing{}}
	for i := len(t.Requests) - 1; i >= first; i-- {
		for n := t.Requests[i].leaf; n != root; n = t.blocks.nodes[n].parent {
			if _, known := s.lastUse[n]; known {
				break
			}
			s.lastUse[n] = i
		}
	}
	return s
}

// advance prepares for request now. ended are the requests that have ended since the one before.
func (s *idleStreams) advance(now int, ended []int) {
	for _, i := range ended {
		s.file(filing{i, s.t.Requests[i].leaf}, now)
	}
	for _, f := range s.moves[now] {
		s.file(f, now)
	}
	delete(s.moves, now)
}

func (s *idleStreams) isState(i int) bool { return s.t.Streams[s.t.Requests[i].Stream].state == i }

func (s *idleStreams) file(f filing, now int) {
	if !s.isState(f.state) {
		return
	}
	for f.block != root && s.lastUse[f.block] < now {
		f.block = s.t.blocks.nodes[f.block].parent
	}
	if f.block == root {
		return
	}
	q := &s.t.Requests[f.state]
	at := idleKey{f.block, q.model, f.block == q.leaf}
	if s.filed[at] == nil {
		s.filed[at] = &queue{less: func(a, b int) bool { return s.t.Requests[a].Stream < s.t.Requests[b].Stream }}
	}
	s.filed[at].add(f.state)
	next := s.lastUse[f.block] + 1
	s.moves[next] = append(s.moves[next], f)
}

// continuedBy returns the stream that q continues, or -1. One whose whole prompt
// it extends comes before one that it cuts back, and then the longest match.
func (s *idleStreams) continuedBy(q *Request) int {
	cutBack := -1
	for n := q.leaf; n != root; n = s.t.blocks.nodes[n].parent {
		if stream := s.oldest(idleKey{n, q.model, true}, q.Start); stream >= 0 {
			return stream
		}
		if cutBack < 0 {
			cutBack = s.oldest(idleKey{n, q.model, false}, q.Start)
		}
	}
	return cutBack
}

// oldest returns the first stream with a key, or -1. It drops those that have
// gone on or are stale, as neither can match again.
func (s *idleStreams) oldest(at idleKey, start float64) int {
	for waiting := s.filed[at]; waiting != nil && waiting.Len() > 0; waiting.take() {
		last := &s.t.Requests[waiting.first()]
		stale := start-last.End > staleGap && 2*s.t.blocks.depth(at.block) < last.Blocks
		if s.isState(waiting.first()) && !stale {
			return last.Stream
		}
	}
	return -1
}
