package metrics

import (
	"math"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
)

// Observe keeps the times, counts and outcome of a reply, in a trace that began then.
func Observe(reply *stream.Reply, began time.Time) *Request {
	since := func(t time.Time) time.Duration { return max(0, t.Sub(began)) }
	count := func(c stream.Count) int32 {
		if !c.Known || c.N < 0 || c.N > math.MaxInt32 {
			return -1
		}
		return int32(c.N)
	}
	r := &Request{
		Start: since(reply.Start), First: since(reply.First), Last: since(reply.Last), End: since(reply.End), Connect: reply.Connect,
		ServerInput: count(reply.Usage.Prompt), ServerOutput: count(reply.Usage.Completion), Cached: count(reply.Usage.Cached),
		Merged: int32(reply.Merged), Stamped: reply.Stamped == reply.Chunks,
		Resent: reply.Resent, Lost: reply.Lost, Unknown: reply.Unknown > 0, Audit: reply.Audit, Model: reply.Model,
	}
	if err := reply.Err(); err != nil {
		r.Failure = &Failure{Outcome: reply.Outcome, Status: reply.Status, Message: err.Error(), Fix: diag.Fix(err)}
		r.Failure.RateLimited, r.Failure.Retry = reply.RateLimited(), reply.Retry
	}
	return r
}

// CountGaps keeps of a reply's gaps only what [SelfCheck] needs.
func (r *Request) CountGaps(gaps []stream.Gap) {
	r.Gaps = slices.Clone(gaps[:min(1, len(gaps))])
	r.droppedGaps = int32(len(gaps) - len(r.Gaps))
}

// Counts returns the tokens of the prompt and of the reply.
func (r *Request) Counts() (in, out int) { return r.tokensIn(), r.tokensOut() }

// SelfCheck judges the client and the replies, for a workload that has its own
// figures and its own rules on failures. The report has Check, Resent and Client.
func SelfCheck(t *Trace) *Report {
	r := &Report{Check: model.Check{Verdict: model.Valid, Simulated: t.Simulated}}
	t = new(*t)
	t.ownFigures = true
	r.checkResent(t)
	done := where(t.Requests, (*Request).ok)
	if len(done) == 0 {
		return r
	}
	r.Intervals = Options{Percentiles: []float64{75, 90}}.latencies(done, false, TTFT, TPOT, E2EL).intervals
	r.countTokens(done)
	r.checkReplies(t, done)
	r.checkCutPrompts(t, done)
	r.checkModel(t, done)
	if r.checkClient(t, done) {
		r.checkHeld(t, done)
	}
	return r
}
