package metrics

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

const (
	// The client's delay may move a figure by errorShare. TTFT, being short, may
	// always move by leastTTFTMoveMS.
	leastTTFTMoveMS = 5.0
	// leastMoveMS is the resolution that no scheduler promises to beat.
	leastMoveMS = 1.0
	// A stop of longStop, if it is stopShare of the run, puts a false gap in
	// every open stream, and so in the tails.
	longStop, stopShare = 500 * time.Millisecond, 0.005
	// tailShare of the gaps is enough to reach p99.
	tailShare = 0.01
	// readSlack is how long after a pause its backlog may still be being read.
	readSlack = 5 * time.Millisecond
)

// Client is what the load generator saw of itself.
type Client struct {
	CPUSeconds float64 `json:"cpu_s"`
	// CPUShare is its use of all the Cores that it had.
	CPUShare float64 `json:"cpu_share"`
	Cores    int     `json:"cores"`
	// The send lag runs from when a request could be sent to its write, and
	// includes opening a connection.
	MeanSendLagMS float64 `json:"mean_send_lag_ms"`
	P99SendLagMS  float64 `json:"p99_send_lag_ms"`
	MeanConnectMS float64 `json:"mean_connect_ms"`
	// A pause is a span in which the client did not run.
	PausedMS       float64 `json:"paused_ms"`
	LongestPauseMS float64 `json:"longest_pause_ms"`
	// KernelTimedShare is the share of replies timed by the kernel, and
	// MergedShare that of the gaps which two chunks in one read made zero.
	KernelTimedShare float64 `json:"kernel_timed_share"`
	MergedShare      float64 `json:"merged_share"`
}

// checkClient reports whether the client kept up.
func (r *Report) checkClient(t *Trace, done []*Request) bool {
	r.Client = observeClient(t, done)
	evidence := r.Client.effect(t, done)
	if evidence != "" {
		r.suspect("client-lag", "give the client a quiet machine or more cores; the engine may be faster than this point shows",
			"%s, at %.0f%% of its CPU", evidence, 100*r.Client.CPUShare)
	} else if c := r.Client; c.MergedShare > tailShare && c.LongestPauseMS > max(leastMoveMS, 2*median(sampleMS(done, TPOT, false))) {
		r.note("client-pauses", "", "the client paused for up to %.0f ms and read %.0f%% of the chunks together with the next; where that would move the tail of ITL, their gaps are left out",
			c.LongestPauseMS, 100*c.MergedShare)
	}
	return evidence == ""
}

func observeClient(t *Trace, done []*Request) *Client {
	lag := stats.Summarize([][]float64{each(t.Requests, func(q *Request) float64 { return ms(q.sendLag()) })}, 99)
	gaps := total(done, func(q *Request) int { return q.chunks() - 1 })
	c := &Client{
		CPUSeconds:       t.CPU.Seconds(),
		CPUShare:         t.CPU.Seconds() / t.Duration.Seconds() / float64(max(t.Cores, 1)),
		Cores:            t.Cores,
		MeanSendLagMS:    lag.Mean,
		P99SendLagMS:     lag.Percentiles[0],
		MeanConnectMS:    mean(each(t.Requests, func(q *Request) float64 { return ms(q.Connect) })),
		KernelTimedShare: float64(len(where(done, func(q *Request) bool { return q.Stamped }))) / float64(len(done)),
		MergedShare:      float64(total(done, func(q *Request) int { return int(q.Merged) })) / float64(max(gaps, 1)),
	}
	for _, p := range t.Pauses {
		c.PausedMS += ms(p.To - p.From)
		c.LongestPauseMS = max(c.LongestPauseMS, ms(p.To-p.From))
	}
	return c
}

// effect says how the client's delay moved the figures, or "" if it did not.
func (c *Client) effect(t *Trace, done []*Request) string {
	if c.LongestPauseMS >= max(ms(longStop), stopShare*ms(t.Duration)) {
		return fmt.Sprintf("the client was stopped for %.0f ms", c.LongestPauseMS)
	}
	// While a request waits to be sent its slot is empty, and the engine idles.
	served := mean(each(done, func(q *Request) float64 { return ms(q.End - q.Start) }))
	if lost := c.MeanSendLagMS / (c.MeanSendLagMS + served); lost > errorShare && c.MeanSendLagMS > leastMoveMS {
		return fmt.Sprintf("the client sent late (%.1f ms on average, %.1f of them connecting), which is %.0f%% of a request's time",
			c.MeanSendLagMS, c.MeanConnectMS, 100*lost)
	}
	likely := t.withoutPauses(done)
	for _, limit := range []struct {
		family, name string
		leastMS      float64
	}{{TTFT, "TTFT", leastTTFTMoveMS}, {TPOT, "TPOT", leastMoveMS / 10}} {
		seen, want := sampleMS(done, limit.family, false), sampleMS(likely, limit.family, false)
		for _, centre := range []func([]float64) float64{median, mean} {
			if move := math.Abs(centre(seen) - centre(want)); move > max(errorShare*centre(want), limit.leastMS) {
				return fmt.Sprintf("the client read late, which moved %s from about %.1f to %.1f ms", limit.name, centre(want), centre(seen))
			}
		}
	}
	// Chunks also share a read when the server sends them together, so the client
	// is blamed only if it was busy or kept from running.
	strained := c.PausedMS > ms(t.Duration)/4 || c.CPUShare*float64(c.Cores) > 0.9
	if strained && c.MergedShare > 0.5 && median(sampleMS(done, TPOT, false)) > leastMoveMS {
		return fmt.Sprintf("the client read %.0f%% of the chunks together with the next, which distorts ITL", 100*c.MergedShare)
	}
	if c.KernelTimedShare < 0.5 && c.CPUShare > 0.9 {
		return "the client timed chunks by its own clock with no CPU to spare"
	}
	return ""
}

// withoutPauses returns the requests with the times that their first and last
// chunks probably had. A chunk that the kernel timed is exact unless a later one
// shared its read.
func (t *Trace) withoutPauses(done []*Request) []*Request {
	likely := slices.Clone(done)
	for i, q := range done {
		first, last := q.First, q.Last
		if !q.Stamped || len(q.Gaps) > 0 && q.Gaps[0] == 0 {
			first = t.likelyArrival(first, q.Start)
		}
		if !q.Stamped {
			last = t.likelyArrival(last, first)
		}
		if first != q.First || last != q.Last {
			likely[i] = new(*q)
			likely[i].First, likely[i].Last = first, last
		}
	}
	return likely
}

// likelyArrival places a chunk that was timed in a pause, or just after it,
// midway between that time and the earliest that it can have come.
func (t *Trace) likelyArrival(timed, earliest time.Duration) time.Duration {
	i := sort.Search(len(t.Pauses), func(i int) bool { return t.Pauses[i].To+readSlack >= timed })
	if i == len(t.Pauses) || t.Pauses[i].From >= timed {
		return timed
	}
	return (max(t.Pauses[i].From, earliest) + timed) / 2
}

// withoutPausedGaps returns the trace less the gaps between chunks that waited
// out a pause and were read together, if those move ITL's p99. Otherwise it
// returns t itself.
func (t *Trace) withoutPausedGaps() *Trace {
	const fewest = 1 / tailShare // gaps that have a p99
	if len(t.Pauses) == 0 {
		return t
	}
	clean, changed := *t, false
	clean.Requests = slices.Clone(t.Requests)
	for i, q := range t.Requests {
		if q.Merged == 0 {
			continue
		}
		if gaps := t.unpausedGaps(q); len(gaps) < len(q.Gaps) {
			clean.Requests[i], changed = new(*q), true
			clean.Requests[i].Gaps = gaps
		}
	}
	if !changed {
		return t
	}
	tail := func(t *Trace) stats.Summary { return stats.Summarize(allGaps(where(t.Requests, (*Request).ok)), 99) }
	if want := tail(&clean); want.Count >= fewest && tail(t).Percentiles[0] > (1+errorShare)*want.Percentiles[0] {
		return &clean
	}
	return t
}

func (t *Trace) unpausedGaps(q *Request) []stream.Gap {
	var gaps []stream.Gap // nil until one is left out
	at := q.First
	for i, gap := range q.Gaps {
		at += gap.Duration()
		merged := gap == 0 || i+1 < len(q.Gaps) && q.Gaps[i+1] == 0
		switch paused := merged && t.likelyArrival(at, 0) != at; {
		case paused && gaps == nil:
			gaps = append(make([]stream.Gap, 0, len(q.Gaps)), q.Gaps[:i]...)
		case !paused && gaps != nil:
			gaps = append(gaps, gap)
		}
	}
	if gaps == nil {
		return q.Gaps
	}
	return gaps
}
