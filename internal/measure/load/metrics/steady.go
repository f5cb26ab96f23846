package metrics

import (
	"time"

	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// fewestSteady is the fewest requests that make a steady window.
const fewestSteady = 5

// steady returns the figures of the steady window, or nil if the run was too
// short to have one. The window opens when the first wave has ended and closes
// when the last request is sent. Latencies are those of the requests after the
// first wave that ended by then. A request's tokens count towards throughput by
// the share of its time that lies inside.
//
// Conversations reach their full load only once the first have ended, and lose it
// after the last has started, so they and not their turns set the window.
func steady(t *Trace, o Options) *resultjson.Steady {
	arrivals := t.arrivals()
	wave := firstWave(arrivals)
	var from, to time.Duration
	for i, r := range arrivals.Requests {
		if i < wave {
			from = max(from, r.End)
		}
		to = max(to, r.Start)
	}
	if t.Interrupted { // the requests cut short have no counts, so end before the first of them
		for _, r := range where(t.Requests, (*Request).cancelled) {
			to = min(to, r.Start)
		}
	}
	afterWave := t.Requests[wave:]
	if t.Conversations {
		afterWave = where(t.Requests, func(r *Request) bool { return r.Start >= from })
	}
	inside := where(afterWave, func(r *Request) bool { return r.ok() && r.End <= to })
	if to <= from || len(inside) < fewestSteady {
		return nil
	}
	var requests, in, out, texts float64
	for _, r := range t.Requests {
		if overlap := min(r.End, to) - max(r.Start, from); r.ok() && overlap > 0 {
			share := float64(overlap) / float64(r.End-r.Start)
			requests, in, out = requests+share, in+share*float64(r.tokensIn()), out+share*float64(r.tokensOut())
			texts += share * float64(r.Items)
		}
	}
	seconds := (to - from).Seconds()
	return &resultjson.Steady{
		FromSeconds: from.Seconds(), ToSeconds: to.Seconds(), Completed: len(inside),
		Rates:     resultjson.Rates{Requests: requests / seconds, OutputTokens: out / seconds, TotalTokens: (in + out) / seconds, Items: texts / seconds},
		Latencies: o.latencies(inside, false, Families()...).figures,
	}
}

// firstWave counts the requests that met an empty engine: those that start a
// closed loop together, or those that an open loop sent before any had ended.
func firstWave(t *Trace) int {
	if t.Rate == 0 && t.Concurrency > 0 {
		return min(t.Concurrency, len(t.Requests))
	}
	firstEnd := t.Duration
	for _, r := range where(t.Requests, (*Request).ok) {
		firstEnd = min(firstEnd, r.End)
	}
	return len(where(t.Requests, func(r *Request) bool { return r.Start < firstEnd }))
}
