package metrics

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
)

// suspectFailures is the share of failed requests from which the rest are no
// longer the workload that was asked for.
const suspectFailures = 0.01

// SlotWait is the code of an open loop that its cap on concurrency held back.
const SlotWait = "slot-wait"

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
		return "check the lengths against the server's context; a field that it refuses is left out if --extra-body sets it to null"
	case f.RateLimited:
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
		r.Mark(model.Failed, *t.Stopped)
		return
	}
	finished := completed + r.Failed
	if reason, found := RateLimit(t.Requests); found {
		verdict := model.Suspect
		if TooManyFailures(r.Failed, finished) {
			verdict = model.Failed
		}
		r.Mark(verdict, reason)
	}
	if r.Failed > len(where(t.Requests, (*Request).rateLimited)) {
		reason := model.Reason{
			Code:    "requests-failed",
			Message: fmt.Sprintf("%d of %s failed: %s", r.Failed, diag.Count(finished, "request"), r.Failures[commonest.cause()].Message),
			Fix:     commonest.Advice(),
		}
		if r.Unsent > 0 && !t.Interrupted {
			reason.Message += fmt.Sprintf("; the other %d were not sent", r.Unsent)
		}
		switch {
		case TooManyFailures(r.Failed, finished):
			r.Mark(model.Failed, reason)
		case DoubtfulFailures(r.Failed, finished):
			r.Mark(model.Suspect, reason)
		default:
			r.Notes = append(r.Notes, reason)
		}
	}
	switch {
	case t.Interrupted:
		verdict := model.Suspect
		if completed == 0 {
			verdict = model.Failed
		}
		r.Mark(verdict, model.Reason{
			Code:    "interrupted",
			Message: fmt.Sprintf("interrupted after %s; throughput leaves out the %d in flight", diag.Count(completed, "request"), r.Cancelled),
			Fix:     "measure again to the end",
		})
	case completed == 0 && r.Failed == 0:
		r.Mark(model.Failed, model.Reason{Code: "no-requests", Message: "no request was sent", Fix: "raise --duration"})
	}
}

// checkConcurrency judges a closed loop that had too few requests to keep its
// slots filled.
func (r *Report) checkConcurrency(t *Trace) {
	// Any run ends with a wave that thins out. It is a fault where, by the count
	// of requests and by the clock, the slots were under this share full.
	const leastFull = 0.75
	n, slots := t.Planned, t.Concurrency
	if slots == 0 || n == 0 || t.Interrupted || r.Unsent > 0 {
		return
	}
	waves := (n + slots - 1) / slots
	full := float64(n) / float64(waves*slots)
	fix := fmt.Sprintf("send ten times as many prompts as the concurrency, with --num-prompts %d", 10*slots)
	switch {
	case n < slots:
		r.judge(1-full, "few-prompts", fix, "%s cannot reach a concurrency of %d", diag.Count(n, "request"), slots)
	case full < leastFull && *r.MeanConcurrency < leastFull*float64(slots):
		r.suspect("few-prompts", fix, "%d requests kept the concurrency at %.1f on average, not %d", n, *r.MeanConcurrency, slots)
	}
}

// checkResent counts the requests that went out twice. Their times are those of
// the second try, so a first try that took long is missing from them.
func (r *Report) checkResent(t *Trace) {
	resent := where(t.Requests, func(q *Request) bool { return q.Resent })
	r.Resent = len(resent)
	if r.Resent == 0 {
		return
	}
	lost := ms(total(resent, func(q *Request) time.Duration { return q.Lost }))
	message := fmt.Sprintf("%d of %s went out again, since a kept connection closed before any byte of a reply", r.Resent, diag.Count(len(t.Requests), "request"))
	waited := total(where(t.Requests, (*Request).ok), func(q *Request) float64 { return ms(q.First - q.Start) })
	if lost > errorShare*waited && lost > leastTTFTMoveMS*float64(len(t.Requests)) {
		r.suspect("resent", "see in the log of the server or its proxy why it drops requests",
			"%s; each had waited %.0f ms, which TTFT leaves out", message, lost/float64(r.Resent))
		return
	}
	r.note("resent", "", "%s", message)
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

// checkRate records the rate that an open loop achieved, and whether the cap
// on concurrency held it back.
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
	if float64(waited) > errorShare*float64(served) {
		r.suspect(SlotWait, "raise or leave out --max-concurrency, or lower --request-rate",
			"requests waited %.0f ms on average for a slot at a concurrency of %d, which TTFT and E2EL leave out",
			ms(waited)/float64(len(t.Requests)), t.Concurrency)
	}
}
