package metrics

import (
	"math"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
)

const (
	// A point is cut into this many steps of whole waves. The rule looks at it
	// after each step from firstLook to lastLook.
	steps, firstLook, lastLook = 10, 4, 8
	// stopRisk is the chance that any interval of any look misses. The first look
	// spends half of it, and each later one half of what is left.
	stopRisk = 0.05
	// An engine drifts if its trend, over the full length, comes to this many tolerances.
	driftTolerances = 2
	// mostMixChange bounds the difference between the steady and the unsent
	// requests in prompt tokens for each output token.
	mostMixChange = 0.10
)

// A StopRule ends a closed loop once the figures of its full length are known
// well enough.
//
// The requests after the first wave that have ended are steady, and stand in for
// those not yet sent. Requests that run together are alike, so the rule counts a
// wave as one observation. It stops when throughput and median TPOT both have a
// prediction interval within the tolerance. Its looks share one risk, so looking
// again does not raise the chance of a wrong stop.
type StopRule struct {
	// Tolerance is half the width of the interval, as a share of the figure.
	Tolerance   float64
	Concurrency int
	// Planned holds the lengths of all requests, in order of sending.
	Planned []prompts.Lengths
}

// A Stop is a rule's decision to send no more.
type Stop struct {
	steady []*Request
	unsent []prompts.Lengths
	// Half the width of each interval, as a share of its figure.
	throughputError, tpotError float64
}

// Look is called before each request, with those sent so far; one that is still
// open is nil. It returns nil if the point must go on.
func (rule StopRule) Look(sent []*Request) *Stop {
	look := rule.lookNumber(len(sent))
	if look == 0 || !undisturbed(sent, rule.Concurrency) {
		return nil
	}
	stop := &Stop{steady: where(sent[rule.Concurrency:], hasEnded), unsent: rule.Planned[len(sent):]}
	if !stop.representative() {
		return nil
	}
	risk := stopRisk / math.Exp2(float64(look))
	stop.throughputError = rule.predictionError(stop, risk, stop.secondsPerToken)
	stop.tpotError = rule.predictionError(stop, risk, func(batch []*Request) float64 { return median(sampleMS(batch, TPOT, false)) })
	if stop.throughputError <= rule.Tolerance && stop.tpotError <= rule.Tolerance {
		return stop
	}
	return nil
}

// lookNumber counts the looks from 1, and is 0 between them.
func (rule StopRule) lookNumber(sent int) int {
	planned := len(rule.Planned)
	step := rule.Concurrency * max(1, planned/(steps*rule.Concurrency))
	if sent%step != 0 || sent < firstLook*step || sent*steps > lastLook*planned {
		return 0
	}
	return sent/step - firstLook + 1
}

func hasEnded(q *Request) bool { return q != nil }

// undisturbed reports whether the requests that have ended all succeeded at their
// planned length, with no stall. A first wave that waits for its own prefill is no stall.
func undisturbed(sent []*Request, concurrency int) bool {
	ended := where(sent, hasEnded)
	odd := func(q *Request) bool { return !q.ok() || q.Resent || q.Output < 2 || q.tokensOut() != q.Output }
	if slices.Contains(sent[:concurrency], nil) || slices.ContainsFunc(ended, odd) {
		return false
	}
	var prefilled time.Duration
	for _, q := range ended[:concurrency] {
		prefilled = max(prefilled, q.First)
	}
	trace := &Trace{Requests: ended, Concurrency: concurrency}
	return !slices.ContainsFunc(trace.stalls(ended), func(s Stall) bool {
		return s.Request >= concurrency || s.FromSeconds > prefilled.Seconds()
	})
}

// representative reports whether the unsent requests ask for the same mix of
// prefill and decode as the steady ones.
func (s *Stop) representative() bool {
	var in, out float64
	for _, l := range s.unsent {
		in += float64(l.Planned)
		out += float64(l.Output)
	}
	steadyIn := total(s.steady, func(q *Request) float64 { return float64(q.Planned) })
	steadyOut := total(s.steady, func(q *Request) float64 { return float64(q.Output) })
	return math.Abs((in/out)/(steadyIn/steadyOut)-1) <= mostMixChange
}

// secondsPerToken is how long a batch holds its slots for each output token, had
// its replies the mean steady length. By Little's law, that sets the throughput.
func (s *Stop) secondsPerToken(batch []*Request) float64 {
	length := total(s.steady, (*Request).tokensOut) / len(s.steady)
	return mean(each(batch, func(q *Request) float64 { return q.atLength(length).slotTime().Seconds() })) / float64(length)
}

// predictionError returns the share by which a figure of the full point may differ
// from its estimate. It is infinite if the figure drifts.
func (rule StopRule) predictionError(s *Stop, risk float64, figure func([]*Request) float64) float64 {
	wave := float64(rule.Concurrency)
	seen, unseen, all := float64(len(s.steady))/wave, float64(len(s.unsent))/wave, float64(len(rule.Planned))/wave
	// Batches of half a wave overlap in time, so they count as overlapping batch means.
	count := len(s.steady) / max(1, rule.Concurrency/2)
	waves, logs := make([]float64, count), make([]float64, count)
	for i := range count {
		waves[i] = seen * float64(i) / float64(count)
		logs[i] = math.Log(figure(s.steady[i*len(s.steady)/count : (i+1)*len(s.steady)/count]))
	}
	trend := stats.Slope(waves, logs)
	if math.Abs(trend)*all > driftTolerances*rule.Tolerance {
		return math.Inf(1)
	}
	waveVariance := stats.Variance(logs) * seen / (seen - 1)
	degrees := min(int(seen), count-1)
	return stats.StudentT(degrees, risk) * math.Sqrt(waveVariance*(1/seen+1/unseen)) * unseen / all
}
