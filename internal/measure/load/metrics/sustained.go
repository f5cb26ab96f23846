package metrics

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/model"
)

// This file tells whether an open loop's queue still grows at its end, in two ways:
//
//   - The wait for the first token, from the due time, shows a queue before the
//     batch, in the engine or at the client's cap. It has no ramp, so it holds for a
//     run of any length.
//   - The count of unfinished requests also shows a batch that keeps swelling. It
//     rises in any run until the first replies end, so it needs a run that is
//     several replies long, and compares the last quarter with the second.
//
// Either must grow by more than chance gives a queue that is just at capacity.

const (
	// FewestOpen is the fewest requests that can show a rate to be sustained.
	FewestOpen = 20
	// A run must send for leastReplies times as long as a reply takes. With
	// ampleReplies, its ramp and its drain move the figures little.
	leastReplies, ampleReplies = 4, 10
	// Steady overload puts 5/8 of its growth after the second quarter, and lateShare is enough.
	lateShare = 0.25
	// rampShare of the requests may still be ramp where a few replies are very long.
	rampShare = 0.02
)

// TooShort is the code of an open loop that ended before its queue could show.
const TooShort = "too-short"

// QueueNoise is by how many requests chance moves a queue at capacity in the course
// of n arrivals. Gaps of this burstiness have a squared variation of its inverse,
// and the work of a request is allowed one of 1.
func QueueNoise(n int, burstiness float64) float64 {
	return math.Sqrt(float64(n) * (1/cmp.Or(burstiness, 1) + 1) / 2)
}

// A queue is the successful requests of an open loop, in the order of their due times.
type queue []*Request

func (q queue) span() time.Duration { return q[len(q)-1].Due - q[0].Due }

// replyTime is how long a long reply takes, by the first requests, which overload has slowed least.
func (q queue) replyTime() time.Duration {
	times := each(q[:min(FewestOpen, (len(q)+1)/2)], func(r *Request) float64 { return float64(r.End - r.Start) })
	slices.Sort(times)
	return time.Duration(stats.Percentile(times, 90))
}

// waitGrowth is by how many seconds the wait for a first token rose from the start
// to the end, less twice the error that unlike prompts give that figure. It is 0 for
// a wait that had levelled off by the second quarter.
func (q queue) waitGrowth() float64 {
	waits := each(q, func(r *Request) float64 { return (r.First - r.Due).Seconds() })
	n, few := len(q), max(2, len(q)/20)
	middle, end := mean(waits[n/4:n/2]), mean(waits[n-few:])
	growth := end - min(mean(waits[:few]), middle)
	if end-middle < lateShare*growth {
		return 0
	}
	var squares float64 // of neighbours' differences, which a trend hardly moves
	for i := 1; i < n; i++ {
		squares += (waits[i] - waits[i-1]) * (waits[i] - waits[i-1])
	}
	return growth - 2*math.Sqrt(squares/float64(n-1)/float64(few))
}

// unfinished is the mean count of requests that were due and had not ended, in
// quarter n of the sending.
func (q queue) unfinished(n time.Duration) float64 {
	length := q.span() / 4
	from := q[0].Due + (n-1)*length
	inside := total(q, func(r *Request) float64 { return max(0, min(r.End, from+length)-max(r.Due, from)).Seconds() })
	return inside / length.Seconds()
}

// unfinishedAtEarlySpeed is what unfinished would give for the last quarter if its
// tokens came as fast as those of the first half. A log's load may rise by itself.
func (q queue) unfinishedAtEarlySpeed() float64 {
	early := where(q, func(r *Request) bool { return r.Due-q[0].Due <= q.span()/2 })
	perToken := total(early, func(r *Request) time.Duration { return r.End - r.Due }) / time.Duration(max(1, total(early, (*Request).tokensOut)))
	var unslowed queue
	for _, r := range q {
		unslowed = append(unslowed, &Request{Due: r.Due, End: r.Due + perToken*time.Duration(max(1, r.tokensOut()))})
	}
	return unslowed.unfinished(4)
}

// checkSustained judges an open loop by its queue.
func (r *Report) checkSustained(t *Trace) {
	if t.Interrupted || t.RateOnlySlows {
		return
	}
	q := queue(where(t.Requests, (*Request).ok))
	slices.SortStableFunc(q, func(a, b *Request) int { return cmp.Compare(a.Due, b.Due) })
	reply, noise := q.replyTime(), QueueNoise(len(q), t.Burstiness)
	const fewestForTrend = 8
	if len(q) >= fewestForTrend && t.Rate/cmp.Or(t.turnsEach, 1)*q.waitGrowth() > noise {
		r.notSustained(t, "the wait for a first token rose by over %.3g s, and was still rising", q.waitGrowth())
		return
	}
	r.AmpleDuration = ampleReplies * reply
	if q.span() <= leastReplies*reply {
		r.tooShort(t, q.span(), reply)
		return
	}
	before, after := q.unfinished(2), q.unfinished(4)
	if t.Scheduled {
		before = max(before, q.unfinishedAtEarlySpeed())
	}
	if after-before > max(noise, rampShare*float64(len(q))) {
		r.notSustained(t, "the unfinished %ss rose from %.0f to %.0f in half of the run", t.unit("request"), before, after)
		return
	}
	if len(t.Requests) < FewestOpen {
		r.tooFew(t)
	}
}

// moreOfTheLog is the fix for a log, which no flag can make longer than it is.
const moreOfTheLog = "send %d rows or more: raise --num-prompts or --duration if they end the log early, or else use a longer log"

func (r *Report) tooShort(t *Trace, sending, reply time.Duration) {
	seconds := math.Ceil(r.AmpleDuration.Seconds())
	fix := fmt.Sprintf("give --duration %.0f in place of a count, or leave out both", seconds)
	if t.Scheduled {
		fix = fmt.Sprintf(moreOfTheLog, int(math.Ceil(seconds*t.Rate)))
	}
	r.suspect(TooShort, fix, "%.3g s of sending cannot show that the rate is sustained, when a %s takes %.3g s",
		sending.Seconds(), t.unit("reply"), reply.Seconds())
}

func (r *Report) tooFew(t *Trace) {
	fix := fmt.Sprintf("send at least %d, with --num-prompts or --duration", FewestOpen)
	if t.Scheduled {
		fix = fmt.Sprintf(moreOfTheLog, FewestOpen)
	}
	r.suspect("few-prompts", fix, "%s cannot show that the rate is sustained", diag.Count(len(t.Requests), t.unit("request")))
}

func (r *Report) notSustained(t *Trace, format string, args ...any) {
	fix := "lower --request-rate"
	if t.Concurrency > 0 {
		fix += ", or raise --max-concurrency"
	}
	r.suspect(model.NotSustained, fix, "%g requests/s is not sustained: %s", t.Rate, fmt.Sprintf(format, args...))
}

// RampAndDrain is the time of an open loop in which the engine fills and empties: a reply each.
func (r *Report) RampAndDrain() time.Duration { return 2 * r.AmpleDuration / ampleReplies }

// TooShort reports whether the point is an open loop that ended before its queue could show.
func (r *Report) TooShort() bool {
	return slices.ContainsFunc(r.Reasons, func(why model.Reason) bool { return why.Code == TooShort })
}
