package metrics

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/result"
)

// suspectFailures is the share of failed requests from which the rest are no
// longer the workload that was asked for.
const suspectFailures = 0.01

// DoubtfulFailures is the test for a suspect point.
func DoubtfulFailures(failed, of int) bool {
	return failed > 0 && float64(failed) >= suspectFailures*float64(of)
}

// TooManyFailures is upstream's test for a failed point. In floating point,
// exactly 5% is too many.
func TooManyFailures(failed, of int) bool {
	return failed > 0 && 1-float64(of-failed)/float64(of) > 0.05
}

func (f *Failure) cause() string {
	if f.Outcome == stream.HTTPError {
		return fmt.Sprintf("http_%d", f.Status)
	}
	return string(f.Outcome)
}

// Advice says what to do about the failure.
func (f *Failure) Advice() string {
	switch {
	case f.Fix != "":
		return f.Fix
	case f.Status == http.StatusBadRequest || f.Status == http.StatusUnprocessableEntity:
		return `check the lengths against the server's context; a field that it refuses can be removed with --extra-body '{"FIELD": null}'`
	case f.Status == http.StatusTooManyRequests:
		return "lower the load, or raise the server's limit"
	}
	return "see the server's log"
}

// checkOutcomes counts the failures by cause, and judges a point that lost
// requests or ended early.
func (r *Report) checkOutcomes(t *Trace, completed int) {
	r.Cancelled, r.Unsent = len(where(t.Requests, (*Request).cancelled)), t.Planned-len(t.Requests)
	commonest := r.countFailures(t.Requests)
	if t.Stopped != nil {
		r.Mark(result.Failed, *t.Stopped)
		return
	}
	if finished := completed + r.Failed; r.Failed > 0 {
		reason := result.Reason{
			Code:    "requests-failed",
			Message: fmt.Sprintf("%d of %s failed: %s", r.Failed, diag.Count(finished, "request"), r.Failures[commonest.cause()].Message),
			Fix:     commonest.Advice(),
		}
		if r.Unsent > 0 && !t.Interrupted {
			reason.Message += fmt.Sprintf("; the other %d were not sent", r.Unsent)
		}
		switch {
		case TooManyFailures(r.Failed, finished):
			r.Mark(result.Failed, reason)
		case DoubtfulFailures(r.Failed, finished):
			r.Mark(result.Suspect, reason)
		default:
			r.Notes = append(r.Notes, reason)
		}
	}
	switch {
	case t.Interrupted:
		verdict := result.Suspect
		if completed == 0 {
			verdict = result.Failed
		}
		r.Mark(verdict, result.Reason{
			Code:    "interrupted",
			Message: fmt.Sprintf("interrupted after %s; throughput leaves out the %d in flight", diag.Count(completed, "request"), r.Cancelled),
			Fix:     "measure again to the end",
		})
	case completed == 0 && r.Failed == 0:
		r.Mark(result.Failed, result.Reason{Code: "no-requests", Message: "no request was sent", Fix: "raise --duration"})
	case t.Rate == 0 && t.Planned < t.Concurrency:
		r.note("few-prompts", "send about ten times as many prompts as the concurrency",
			"%s cannot reach a concurrency of %d", diag.Count(t.Planned, "request"), t.Concurrency)
	}
}

// countFailures returns a failure of the commonest cause.
func (r *Report) countFailures(requests []*Request) (commonest *Failure) {
	r.Failures = map[string]Cause{}
	for _, q := range requests {
		if q.ok() || q.cancelled() {
			continue
		}
		name := q.Failure.cause()
		seen := r.Failures[name]
		r.Failures[name] = Cause{seen.Count + 1, cmp.Or(seen.Message, q.Failure.Message)}
		r.Failed++
		if commonest == nil || seen.Count >= r.Failures[commonest.cause()].Count {
			commonest = q.Failure
		}
	}
	return commonest
}

// checkRate records the rate that an open loop achieved, and notes when the
// cap on concurrency held it back.
func (r *Report) checkRate(t *Trace) {
	var lastStart time.Duration
	for _, q := range t.Requests {
		lastStart = max(lastStart, q.Start)
	}
	if span := lastStart - t.Requests[0].Start; span > 0 {
		r.AchievedRate = new(float64(len(t.Requests)-1) / span.Seconds())
	}
	waited := total(t.Requests, func(q *Request) time.Duration { return q.Ready - q.Due })
	served := total(t.Requests, func(q *Request) time.Duration { return q.End - q.Start })
	if waited > served/20 {
		r.note("slot-wait", "read the figures from the due time, or raise --max-concurrency",
			"requests waited %.0f ms on average for a slot at a concurrency of %d, which TTFT and E2EL leave out",
			ms(waited)/float64(len(t.Requests)), t.Concurrency)
	}
}
