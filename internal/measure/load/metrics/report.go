package metrics

import (
	"fmt"
	"time"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// A Report is the figures of one point. In JSON it is the keys that the raw
// file has after upstream's. None of them ends in "ms" or holds "tpot", which
// upstream's process_result.py would take for a latency.
type Report struct {
	// Figures are those that upstream's client has too.
	Figures resultjson.Figures `json:"-"`

	model.Check
	// Loop is "closed" or "open".
	Loop        string `json:"loop"`
	Interrupted bool   `json:"interrupted,omitempty"`
	// Failed counts the requests that failed. Those that an interrupt cut short
	// are Cancelled, and those never sent are Unsent.
	Failed    int              `json:"failed"`
	Failures  map[string]Cause `json:"failures,omitempty"`
	Cancelled int              `json:"cancelled,omitempty"`
	Unsent    int              `json:"unsent,omitempty"`
	// Resent counts the requests that went out twice, since a kept connection
	// closed before any byte of a reply.
	Resent int `json:"resent,omitempty"`
	// Samples is the size of each family's sample.
	Samples map[string]int `json:"samples"`
	// MeanConcurrency is the requests in flight, averaged over the run.
	MeanConcurrency *float64 `json:"mean_concurrency,omitempty"`
	// Attainment is the share of the requests sent that met the goodput limits,
	// counted from the due time in an open loop.
	Attainment   *float64 `json:"goodput_attainment,omitempty"`
	AchievedRate *float64 `json:"achieved_request_rate,omitempty"`
	// AmpleDuration is how long an open loop should send, given the time of its
	// replies. It is 0 where a growing wait hides that time.
	AmpleDuration time.Duration `json:"-"`
	// FromDue holds an open loop's TTFT and E2EL from the due time.
	FromDue resultjson.Latencies `json:"from_due,omitempty"`
	// Steady holds the figures of the run without its ramp and drain.
	Steady *resultjson.Steady `json:"steady,omitempty"`
	// Shortening is set if the figures are weighed to a longer run.
	Shortening *Shortening `json:"shortened,omitempty"`
	Tokens     *Tokens     `json:"tokens,omitempty"`
	// Billed is set if the server charges by the token.
	Billed *resultjson.Billed `json:"billed_tokens,omitempty"`
	// Turns has the figures of conversations, by turn.
	Turns []Turn `json:"turns,omitempty"`
	// Stalls lists the longest of StallCount stalls, in order of time.
	StallCount int     `json:"stall_count,omitempty"`
	Stalls     []Stall `json:"stalls,omitempty"`
	Client     *Client `json:"client,omitempty"`
}

// A Cause is the failures of one kind, with the words of the first.
type Cause struct {
	Count   int    `json:"count"`
	Message string `json:"message"`
}

// Analyze computes a point's figures and judges them.
func Analyze(t *Trace, o Options) *Report {
	done := where(t.Requests, (*Request).ok)
	timed := t.withoutPausedGaps()
	whole := o.latencies(where(timed.Requests, (*Request).ok), false, Families()...)
	r := &Report{Loop: "closed", Interrupted: t.Interrupted, Samples: whole.samples}
	r.Check = model.Check{Verdict: model.Valid, Simulated: t.Simulated, Intervals: whole.intervals}
	r.Figures = upstreamFigures(t, done, o)
	r.Figures.Latencies = whole.figures
	if t.Rate > 0 {
		r.Loop = "open"
	}
	r.checkOutcomes(t, len(done))
	r.checkResent(t)
	if sent := len(t.Requests) - r.Cancelled; sent > 0 && len(o.GoodputMS) > 0 {
		r.Attainment = new(float64(o.good(done, t.Rate > 0)) / float64(sent))
	}
	if len(done) == 0 {
		return r
	}
	if t.Priced {
		r.Billed = billed(done)
	}
	r.MeanConcurrency = new(total(t.Requests, func(q *Request) time.Duration { return q.End - q.Start }).Seconds() / t.Duration.Seconds())
	r.Steady = steady(timed, o)
	if t.Rate > 0 {
		r.FromDue = o.latencies(done, true, TTFT, E2EL).figures
		r.checkRate(t)
		r.checkSustained(t.arrivals())
		r.leaveOutDrain(t, done, o)
	} else {
		r.throughputIntervals(done)
		r.checkConcurrency(t.arrivals())
		r.checkStop(timed, o)
	}
	r.checkTokens(t, done)
	r.checkTurns(t, done)
	r.checkModel(t, done)
	// A client that fell behind sees held replies and stalls that never were.
	if r.checkClient(t, done) {
		r.checkHeld(t, done)
		r.checkSilences(t, done)
		r.findStalls(t, done)
	}
	return r
}

func (r *Report) note(code, fix, format string, args ...any) {
	r.Notes = append(r.Notes, model.Reason{Code: code, Message: fmt.Sprintf(format, args...), Fix: fix})
}

func (r *Report) suspect(code, fix, format string, args ...any) {
	r.Mark(model.Suspect, model.Reason{Code: code, Message: fmt.Sprintf(format, args...), Fix: fix})
}

// judge makes the point suspect if a figure is off by this share, or else notes it.
func (r *Report) judge(share float64, code, fix, format string, args ...any) {
	if share > errorShare {
		r.suspect(code, fix, format, args...)
	} else {
		r.note(code, fix, format, args...)
	}
}

// upstreamFigures are the counts, rates and lists of upstream's raw file.
func upstreamFigures(t *Trace, done []*Request, o Options) resultjson.Figures {
	in, out := total(done, (*Request).tokensIn), total(done, (*Request).tokensOut)
	f := resultjson.Figures{Completed: len(done), InputTokens: in, OutputTokens: out}
	if seconds := t.Duration.Seconds(); seconds > 0 {
		f.Rates = &resultjson.Rates{Requests: float64(len(done)) / seconds, OutputTokens: float64(out) / seconds, TotalTokens: float64(in+out) / seconds}
		f.Rates.Items = float64(total(done, items)) / seconds
		if len(o.GoodputMS) > 0 {
			f.Goodput = new(float64(o.good(done, false)) / seconds)
		}
	}
	f.InputLens, f.OutputLens = make([]int, len(t.Requests)), make([]int, len(t.Requests))
	for i, r := range t.Requests {
		f.InputLens[i], f.OutputLens[i] = r.tokensIn(), r.tokensOut()
	}
	if o.Detailed {
		f.Details = details(t.Requests)
	}
	return f
}

// details are upstream's lists of --save-detailed, in seconds. As there, a
// request with no chunk has a TTFT of 0.
func details(requests []*Request) *resultjson.Details {
	n := len(requests)
	gaps, texts, faults := make([][]float64, n), make([]string, n), make([]string, n)
	for i, r := range requests {
		gaps[i], texts[i] = make([]float64, len(r.Gaps)), r.Text
		for j, gap := range r.Gaps {
			gaps[i][j] = gap.Duration().Seconds()
		}
		if !r.ok() {
			faults[i] = r.Failure.Message
		}
	}
	ttfts := each(requests, func(r *Request) float64 { return max(0, r.First-r.Start).Seconds() })
	return &resultjson.Details{TTFTs: ttfts, ITLs: gaps, Texts: texts, Errors: faults}
}

// throughputIntervals uses Little's law: a closed loop's throughput is its
// concurrency times the work of a request over the time of one, so it is as
// uncertain as that ratio.
func (r *Report) throughputIntervals(done []*Request) {
	times := each(done, func(q *Request) float64 { return (q.End - q.Ready).Seconds() })
	add := func(key string, figure float64, work func(*Request) float64) {
		if low, high, ok := stats.RatioInterval(each(done, work), times); ok {
			half := figure * (high - low) / (high + low)
			r.Intervals[key] = model.Interval{max(0, figure-half), figure + half}
		}
	}
	if rates := r.Figures.Rates; rates != nil {
		add(resultjson.RequestThroughput, rates.Requests, func(*Request) float64 { return 1 })
		if rates.Items > 0 {
			add(resultjson.ItemThroughput, rates.Items, func(q *Request) float64 { return float64(q.Items) })
		} else {
			add(resultjson.OutputThroughput, rates.OutputTokens, func(q *Request) float64 { return float64(q.tokensOut()) })
		}
		add(resultjson.TotalThroughput, rates.TotalTokens, func(q *Request) float64 { return float64(q.tokensIn() + q.tokensOut()) })
	}
}
