package metrics

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
)

// freeze stops the engine of a closed loop at some moments, in order of time.
func freeze(t *Trace, length time.Duration, moments ...time.Duration) *Trace {
	for _, moment := range slices.Backward(moments) {
		for _, q := range t.Requests {
			at := q.First
			for i, gap := range q.Gaps {
				if at <= moment && moment < at+gap.Duration() {
					q.Gaps[i] = stream.Gap(gap.Duration() + length)
				}
				at += gap.Duration()
			}
			for _, later := range []*time.Duration{&q.Ready, &q.Start, &q.First, &q.Last, &q.End} {
				if *later > moment {
					*later += length
				}
			}
		}
		t.Duration += length
	}
	return t
}

func TestAFrozenEngineIsToldFromABusyOne(t *testing.T) {
	const second = time.Second
	oneLate := func(change func(*Request)) *Trace {
		return closedLoop(10, 1, func(i int, free time.Duration) *Request {
			if i != 4 {
				return stock(i, free)
			}
			q := reply(free, 10*second, 20*milli, 11)
			change(q)
			return q
		})
	}
	priced := freeze(closedLoop(40, 4, stock), 5*second, 1500*milli)
	priced.Priced = true
	var busy time.Duration
	queued := closedLoop(80, 8, func(_ int, free time.Duration) *Request {
		q := reply(free, max(busy, free)-free+50*milli, 20*milli, 11)
		busy = q.End
		return q
	})
	sparse := closedLoop(30, 1, func(i int, _ time.Duration) *Request { return stock(i, time.Duration(i)*10*second) })

	for _, tc := range []struct {
		name  string
		trace *Trace
		want  string // "suspect", "note" or ""
	}{
		{"frozen while it decodes", freeze(closedLoop(40, 4, stock), 5*second, 1510*milli), "suspect"},
		{"frozen while it prefills", freeze(closedLoop(40, 4, stock), 5*second, 1300*milli), "suspect"},
		{"frozen with a queue", freeze(queued, 5*second, 5110*milli), "suspect"},
		{"frozen through half of a short run's prefills", freeze(closedLoop(6, 3, func(_ int, free time.Duration) *Request {
			return reply(free, 5*second, 1200*milli, 7)
		}), 114*second, 3*second), "suspect"},
		{"a short freeze in a long run", freeze(closedLoop(400, 4, stock), 2*second, 1510*milli), ""},
		{"freezes that recur", freeze(closedLoop(40, 4, stock), 2*second, 710*milli, 1510*milli, 2310*milli), "note"},
		{"a hosted API", priced, "note"},
		{"one late reply", oneLate(func(*Request) {}), "suspect"},
		{"its prompt was long", oneLate(func(q *Request) { q.Planned, q.Counted, q.ServerInput = 5000, 5000, 5000 }), ""},
		{"it reasoned unseen", oneLate(func(q *Request) { q.Audit.Hidden, q.ServerOutput = 500, 511 }), ""},
		{"every prefill is slow", closedLoop(10, 1, func(_ int, free time.Duration) *Request { return reply(free, 8*second, 20*milli, 11) }), ""},
		{"every step is slow", closedLoop(10, 1, func(_ int, free time.Duration) *Request { return reply(free, 200*milli, 2*second, 11) }), ""},
		{"nothing was asked", sparse, ""},
		{"the first wave is prefilled together", closedLoop(320, 32, func(i int, free time.Duration) *Request {
			if i < 32 {
				return reply(free, 32*200*milli, 200*milli, 33)
			}
			return reply(free, 200*milli, 200*milli, 33)
		}), ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r, got := Analyze(tc.trace, Options{}), ""
			if strings.Contains(codes(r.Reasons), model.EngineSilent) {
				got = string(r.Verdict)
			}
			if strings.Contains(codes(r.Notes), model.EngineSilent) {
				got += "note"
			}
			if got != tc.want {
				t.Errorf("got %q, want %q: %v %v", got, tc.want, r.Reasons, r.Notes)
			}
		})
	}
}
