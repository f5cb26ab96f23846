// Package schedule decides when each request of a replay is sent. It is pure:
// the caller brings the clock, and says when requests end.
//
// There is a slot for each of the sessions that play at once.
// A slot plays one tree at a time, and takes the next trace when the whole tree
// has ended. A timed run starts each slot in the middle of a trace, primes the
// cache with the last request of every living stream, warms up without pauses,
// and then measures from that state.
//
// A pause is the recorded time from the end of one request to the start of the
// next. It is first multiplied by the time scale. Then, if a tree would be idle
// for over [TreeIdleCap], its timers move forward together; and then, if the
// whole run would be idle for over [RunIdleCap], all timers do.
package schedule

import (
	"container/heap"
	"time"

	"github.com/infersweep/infersweep/internal/measure/replay/trace"
)

// The longest that a tree, and the whole run, have nothing in flight.
const (
	TreeIdleCap = 300 * time.Second
	RunIdleCap  = 10 * time.Second
)

// Options describe a run.
type Options struct {
	Sessions int
	// Once plays each trace one time from its start, with no priming or warm-up.
	Once bool
	// Warmups is the requests that each slot advances by after priming.
	Warmups int
	// Duration is how long requests start in the measurement, or 0 for no limit.
	Duration  time.Duration
	TimeScale float64
	// Seed chooses the starting points.
	Seed int64
}

// A Phase is a part of a run.
type Phase int

// The phases, in order. Warm lasts until [Schedule.Measure], and Draining until
// the requests in flight have ended.
const (
	Priming Phase = iota
	WarmingUp
	Warm
	Measuring
	Draining
	Over
)

// A Send is one request to send now.
type Send struct {
	*Play
	Index int // in the tree's requests
	Phase Phase
	// Due is when it could first have been sent.
	Due time.Duration
}

// Request returns the recorded request.
func (s Send) Request() *trace.Request { return &s.Tree.Requests[s.Index] }

// A Schedule is the state of a run. It is for one goroutine.
type Schedule struct {
	Options
	next     func() *trace.Tree
	slots    []*Play // nil where no trace is left
	warmups  []int   // what each slot has yet to send
	plays    map[string]int
	primes   []Send
	before   int // requests before the measurement
	phase    Phase
	timeUp   bool
	inFlight int
	began    time.Duration // of the measurement
}

// New gives each slot its first trace. next returns the traces in order, and
// nil when there are no more.
func New(o Options, next func() *trace.Tree) *Schedule {
	s := &Schedule{Options: o, next: next, slots: make([]*Play, o.Sessions), warmups: make([]int, o.Sessions), plays: map[string]int{}}
	if o.Once {
		s.phase = Warm
	}
	for slot := range s.slots {
		p := s.take(slot)
		switch {
		case p == nil:
		case o.Once:
			p.begin(0, 0)
		default:
			s.warmups[slot] = o.Warmups
			s.primes = append(s.primes, p.begin(p.startingPoint(o.Seed), 0)...)
		}
		s.before += s.warmups[slot]
	}
	s.before += len(s.primes)
	return s
}

// Unmeasured counts the requests of the priming and the warm-up together.
func (s *Schedule) Unmeasured() int { return s.before }

func (s *Schedule) take(slot int) *Play {
	s.slots[slot] = nil
	if t := s.next(); t != nil {
		s.slots[slot] = &Play{Tree: t, Slot: slot, Count: s.plays[t.ID], scale: s.TimeScale}
		s.plays[t.ID]++
	}
	return s.slots[slot]
}

// Phase returns the phase as of the last call of Due.
func (s *Schedule) Phase() Phase { return s.phase }

// TimeUp reports whether the duration ended the measurement.
func (s *Schedule) TimeUp() bool { return s.timeUp }

// InFlight counts the requests that were sent and have not ended.
func (s *Schedule) InFlight() int { return s.inFlight }

// Measure starts the measurement, from the state in which the warm-up ended.
func (s *Schedule) Measure(now time.Duration) {
	s.phase, s.began = Measuring, now
	for _, p := range s.slots {
		if p != nil {
			p.ahead = p.reached - now
			p.capIdle(now)
		}
	}
	s.capIdle(now)
}

// Stop lets nothing more start.
func (s *Schedule) Stop() { s.phase = max(s.phase, Draining) }

// Due returns the requests to send now, and moves on to the next phase if it is
// time. Call it after every other change, and at the time that Wake gives.
func (s *Schedule) Due(now time.Duration) (sends []Send) {
	if s.phase == Priming {
		sends, s.primes = s.primes, nil
		if len(sends)+s.inFlight == 0 {
			s.phase = WarmingUp
		}
	}
	if s.phase == WarmingUp {
		if sends = s.warmUp(now); len(sends)+s.inFlight == 0 {
			s.phase = Warm
		}
	}
	if s.phase == Measuring {
		if _, waiting := s.earliest(); s.Duration > 0 && now-s.began >= s.Duration || !waiting && s.inFlight == 0 {
			s.phase, s.timeUp = Draining, waiting || s.inFlight > 0
		} else {
			sends = s.measured(now)
		}
	}
	for _, send := range sends {
		send.inFlight++
		s.inFlight++
	}
	if s.phase == Draining && s.inFlight == 0 {
		s.phase = Over
	}
	return sends
}

// warmUp sends without pauses. A play keeps to its recorded times meanwhile, so
// that the measurement finds its pauses whole.
func (s *Schedule) warmUp(now time.Duration) (sends []Send) {
	for slot, p := range s.slots {
		for ; p != nil && s.warmups[slot] > 0 && len(p.timers) > 0; s.warmups[slot]-- {
			i := heap.Pop(&p.timers).(timer).request
			p.started(i, p.scaled(p.Tree.Requests[i].Start), now)
			sends = append(sends, Send{p, i, WarmingUp, now})
		}
	}
	return sends
}

func (s *Schedule) measured(now time.Duration) (sends []Send) {
	for _, p := range s.slots {
		for p != nil && len(p.timers) > 0 && p.timers[0].at-p.ahead <= now {
			t := heap.Pop(&p.timers).(timer)
			p.started(t.request, now+p.ahead, now)
			sends = append(sends, Send{p, t.request, Measuring, max(t.at-p.ahead, t.set, s.began)})
		}
	}
	return sends
}

// Ended says that a request ended at this time, well or not. An overflow of the
// context ends its stream too, with the children that it had yet to start.
func (s *Schedule) Ended(send Send, at time.Duration, overflow bool) {
	p := send.Play
	p.inFlight--
	s.inFlight--
	switch send.Phase {
	case Priming:
		return
	case WarmingUp:
		p.reached = max(p.reached, p.scaled(send.Request().End))
		p.ended(send.Index, p.scaled(send.Request().End), at, overflow)
	default:
		p.ended(send.Index, at+p.ahead, at, overflow)
	}
	if p.inFlight == 0 && len(p.timers) == 0 && s.phase < Draining {
		if p = s.take(p.Slot); p != nil {
			p.begin(0, at)
		}
	}
	if s.phase == Measuring {
		if p != nil {
			p.capIdle(at)
		}
		s.capIdle(at)
	}
}

// Wake returns when Due must next be called, if a time is known.
func (s *Schedule) Wake() (time.Duration, bool) {
	if s.phase != Measuring {
		return 0, false
	}
	at, ok := s.earliest()
	if end := s.began + s.Duration; s.Duration > 0 && (!ok || end < at) {
		return end, true
	}
	return at, ok
}

func (s *Schedule) earliest() (at time.Duration, ok bool) {
	for _, p := range s.slots {
		if p != nil && len(p.timers) > 0 && (!ok || p.timers[0].at-p.ahead < at) {
			at, ok = p.timers[0].at-p.ahead, true
		}
	}
	return at, ok
}

func (s *Schedule) capIdle(now time.Duration) {
	if s.inFlight > 0 {
		return
	}
	if at, ok := s.earliest(); ok && at-now > RunIdleCap {
		for _, p := range s.slots {
			if p != nil && !p.Tree.OpenLoop {
				p.ahead += at - now - RunIdleCap
			}
		}
	}
}
