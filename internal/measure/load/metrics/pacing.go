package metrics

import (
	"cmp"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
)

const (
	// A reply was held back if its tokens came faster than any engine makes them,
	// and in under heldSpan of its time. heldShare of such replies is a fault.
	heldTPOTMS, heldSpan, heldShare = 0.15, 0.05, 0.25
	// A busy engine may send a short reply at once. Of replies this long, errorShare is a fault.
	heldTokens = 16
	// A stall is a wait of at least shortestStall, and stallFactor times the
	// usual wait of its kind.
	shortestStall, stallFactor = time.Second, 5
	mostStallsListed           = 20
)

// checkHeld finds replies that something between engine and client released all at once.
func (r *Report) checkHeld(t *Trace, done []*Request) {
	held := where(done, func(q *Request) bool {
		tpot, ok := q.tpotMS()
		return ok && tpot < heldTPOTMS && ms(q.Last-q.First) < heldSpan*ms(q.Last-q.Start)
	})
	long := where(held, func(q *Request) bool { return q.tokensOut() >= heldTokens })
	if n := float64(len(done)); float64(len(held)) > heldShare*n || float64(len(long)) > errorShare*n {
		r.suspect("held-stream", heldFix,
			"%d of %d replies came all at once, so TTFT is too high and TPOT too low", len(held), len(done))
		return
	}
	r.checkHeldStarts(t, done)
}

const heldFix = "turn off response buffering in the proxy, or lower the server's stream interval"

// checkHeldStarts finds replies whose first chunks were kept back and then came
// together. An engine sends the first token alone, also when it speculates. A
// busy machine can do the same to the requests of one moment, so a short hold
// counts only where it recurs.
func (r *Report) checkHeldStarts(t *Trace, done []*Request) {
	const shortHold, longHold, fewestMoments = 15 * time.Millisecond, 75 * time.Millisecond, 3
	unpaused := where(done, func(q *Request) bool { return t.likelyArrival(q.First, 0) == q.First })
	held := where(unpaused, func(q *Request) bool {
		shorter := min(q.First-q.Start-q.Audit.Held, q.Last-q.First+q.Audit.Held) // of the true TTFT and decoding time
		return q.Audit.Held >= shortHold && float64(q.Audit.Held) > errorShare*float64(shorter)
	})
	if float64(len(held)) <= heldShare*float64(len(done)) {
		return
	}
	holdMS := median(each(held, func(q *Request) float64 { return ms(q.Audit.Held) }))
	recurs := 2*len(held) > len(unpaused) && moments(held, holdMS) >= fewestMoments
	if recurs || holdMS >= ms(longHold) {
		r.suspect("held-stream", heldFix, "in %d of %d replies the first chunks came together, so TTFT is about %.0f ms too high and TPOT too low",
			len(held), len(done), holdMS)
	}
}

// moments counts the times, at least apartMS from each other, at which first chunks came.
func moments(requests []*Request, apartMS float64) (n int) {
	times := each(requests, func(q *Request) float64 { return ms(q.First) })
	slices.Sort(times)
	var next float64
	for _, at := range times {
		if at >= next {
			n, next = n+1, at+apartMS
		}
	}
	return n
}

// A Stall is a wait that stands far out from the others of its kind.
type Stall struct {
	Request int `json:"request"`
	// Before is "first_token" or "next_token".
	Before      string  `json:"before"`
	FromSeconds float64 `json:"from_s"`
	WaitMS      float64 `json:"wait_ms"`
}

// usualGapMS is the usual time from one chunk of a reply to the next, or 0 if no reply has two tokens.
func usualGapMS(done []*Request) float64 {
	perChunk := float64(total(done, (*Request).tokensOut)) / float64(total(done, (*Request).chunks))
	return perChunk * median(sampleMS(done, TPOT, false))
}

// stalls returns the waits of the successful requests that stand far out.
func (t *Trace) stalls(done []*Request) (stalls []Stall) {
	firstLimit := max(ms(shortestStall), stallFactor*median(sampleMS(done, TTFT, false)))
	nextLimit := max(ms(shortestStall), stallFactor*usualGapMS(done))
	// A closed loop's first wave queues behind itself. Its waits count only from
	// the first token of the request that was served before.
	wave := 0
	if t.Rate == 0 {
		wave = firstWave(t)
	}
	var served []time.Duration
	for _, q := range where(t.Requests[:wave], (*Request).ok) {
		served = append(served, q.First)
	}
	slices.Sort(served)
	for i, q := range t.Requests {
		if !q.ok() {
			continue
		}
		from := q.Start
		if before, _ := slices.BinarySearch(served, q.First); i < wave && before > 0 {
			from = max(from, served[before-1])
		}
		if wait := ms(q.First - from); wait >= firstLimit {
			stalls = append(stalls, Stall{i, "first_token", from.Seconds(), wait})
		}
		if gap, from := q.longestGap(); ms(gap) >= nextLimit {
			stalls = append(stalls, Stall{i, "next_token", from.Seconds(), ms(gap)})
		}
	}
	return stalls
}

// findStalls lists the stalls. A wait of some requests is the engine's true
// behaviour, and so leaves the verdict alone. [Report.checkSilences] judges a wait of all.
func (r *Report) findStalls(t *Trace, done []*Request) {
	r.Stalls = t.stalls(done)
	r.StallCount = len(r.Stalls)
	if r.StallCount == 0 {
		return
	}
	slices.SortStableFunc(r.Stalls, func(a, b Stall) int { return cmp.Compare(b.WaitMS, a.WaitMS) })
	r.note("stalls", "if the engine compiles kernels on first use, raise --num-warmups",
		"%s, the longest %.1f s from %.1f s into the run", diag.Count(r.StallCount, "stall"), r.Stalls[0].WaitMS/1000, r.Stalls[0].FromSeconds)
	r.Stalls = r.Stalls[:min(len(r.Stalls), mostStallsListed)]
	slices.SortStableFunc(r.Stalls, func(a, b Stall) int { return cmp.Compare(a.FromSeconds, b.FromSeconds) })
}
