package schedule

import (
	"cmp"
	"container/heap"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/infersweep/infersweep/internal/measure/replay/trace"
)

// A Play is one tree on one slot. Its exported fields do not change.
type Play struct {
	Tree *trace.Tree
	Slot int
	// Count is how often the trace was played before.
	Count int

	scale float64
	// A play has a clock of its own, which is ahead of the run's by this much.
	// Moving it moves all of its timers together.
	ahead time.Duration
	// reached is the play's time when the measurement starts.
	reached  time.Duration
	steps    []step
	timers   timers
	inFlight int
}

// A step is the state of one request.
type step struct {
	unmet     int // how many of its anchor and its waits are still to come
	notBefore time.Duration
	// done is set for a request before the starting point, or one given up.
	done bool
	// The requests that come after its start, after its end, and that wait for it.
	overlapping, following, waiting []int
}

func (p *Play) scaled(seconds float64) time.Duration {
	const longest = 1 << 60
	return time.Duration(min(seconds*p.scale*float64(time.Second), longest))
}

// startingPoint is an instant between 25% and 75% of the trace's starts.
func (p *Play) startingPoint(seed int64) float64 {
	span := 0.0
	for _, q := range p.Tree.Requests {
		span = max(span, q.Start)
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s:%d", seed, p.Tree.ID, p.Slot))
	return span * (0.25 + 0.5*float64(binary.BigEndian.Uint64(sum[:])>>11)/(1<<53))
}

// begin takes the requests before the recorded time from as done. It returns
// the last of these for each stream that has more to send.
func (p *Play) begin(from float64, now time.Duration) (primes []Send) {
	requests := p.Tree.Requests
	p.steps, p.reached = make([]step, len(requests)), p.scaled(from)
	p.ahead = p.reached - now
	for i := range requests {
		p.steps[i].done = requests[i].Start < from
	}
	for i := range requests {
		q, s := &requests[i], &p.steps[i]
		if s.done {
			continue
		}
		if q.Previous >= 0 && p.steps[q.Previous].done {
			primes = append(primes, Send{p, q.Previous, Priming, now})
		}
		if q.Anchor < 0 || p.steps[q.Anchor].done {
			s.notBefore = p.scaled(q.Start)
		} else if anchor := &p.steps[q.Anchor]; q.Overlaps {
			anchor.overlapping, s.unmet = append(anchor.overlapping, i), 1
		} else {
			anchor.following, s.unmet = append(anchor.following, i), 1
		}
		for _, j := range q.Waits {
			if other := &p.steps[j]; !other.done {
				other.waiting = append(other.waiting, i)
				s.unmet++
			}
		}
		if s.unmet == 0 {
			heap.Push(&p.timers, timer{s.notBefore, now, i})
		}
	}
	return primes
}

// meet notes that one thing which request i waited for lets it go from this
// time of the play.
func (p *Play) meet(i int, from, now time.Duration) {
	s := &p.steps[i]
	s.notBefore = max(s.notBefore, from)
	s.unmet--
	if s.unmet == 0 && !s.done {
		heap.Push(&p.timers, timer{s.notBefore, now, i})
	}
}

func (p *Play) started(i int, at, now time.Duration) {
	for _, j := range p.steps[i].overlapping {
		p.meet(j, at+p.scaled(p.Tree.Requests[j].Delay), now)
	}
}

func (p *Play) ended(i int, at, now time.Duration, overflow bool) {
	s := &p.steps[i]
	if overflow {
		p.giveUp(s.following, at, now)
	} else {
		for _, j := range s.following {
			p.meet(j, at+p.scaled(p.Tree.Requests[j].Delay), now)
		}
	}
	for _, j := range s.waiting {
		p.meet(j, at, now)
	}
}

// giveUp drops requests with all that hangs on them, and then frees those that
// only waited for them.
func (p *Play) giveUp(requests []int, at, now time.Duration) {
	dropped := append([]int(nil), requests...)
	for k := 0; k < len(dropped); k++ {
		s := &p.steps[dropped[k]]
		s.done = true
		dropped = append(append(dropped, s.following...), s.overlapping...)
	}
	for _, i := range dropped {
		for _, j := range p.steps[i].waiting {
			p.meet(j, at, now)
		}
	}
}

func (p *Play) capIdle(now time.Duration) {
	if p.inFlight == 0 && len(p.timers) > 0 && !p.Tree.OpenLoop {
		p.ahead += max(0, p.timers[0].at-p.ahead-now-TreeIdleCap)
	}
}

// A timer fires at a time of the play. It was set at a time of the run.
type timer struct {
	at, set time.Duration
	request int
}

// timers is a heap, in which equal times keep the order of the trace.
type timers []timer

func (h timers) Len() int      { return len(h) }
func (h timers) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *timers) Push(t any)   { *h = append(*h, t.(timer)) }

func (h timers) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].at, h[j].at), cmp.Compare(h[i].request, h[j].request)) < 0
}

func (h *timers) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
