package workload

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
)

// A virtualEngine batches continuously in virtual time. A step yields a token of each
// running request, and takes stepSeconds and sequenceSeconds for each of them.
type virtualEngine struct {
	name string
	// slots bounds the batch. With capped, it is the client that holds the others back.
	slots           int
	capped          bool
	sequenceSeconds float64
	// Replies have a lognormal length, with this mean and this deviation of its logarithm.
	tokens, spread float64
}

const stepSeconds = 0.01

var virtualEngines = []virtualEngine{
	{name: "one slot", slots: 1, tokens: 50, spread: 0.1},
	{name: "batch of 16", slots: 16, sequenceSeconds: 0.0002, tokens: 100, spread: 0.1},
	{name: "client's cap", slots: 16, capped: true, sequenceSeconds: 0.0002, tokens: 100, spread: 0.1},
	{name: "long replies", slots: 64, sequenceSeconds: 0.0002, tokens: 3000, spread: 0.1},
	{name: "mixed lengths", slots: 16, sequenceSeconds: 0.0002, tokens: 300, spread: 1},
	{name: "no batch limit", slots: 1 << 20, sequenceSeconds: 0.002, tokens: 100, spread: 0.1},
}

func (e virtualEngine) step(running int) float64 {
	return stepSeconds + e.sequenceSeconds*float64(running)
}

// capacity is the highest rate that it can sustain.
func (e virtualEngine) capacity() float64 { return float64(e.slots) / e.step(e.slots) / e.tokens }

func virtualTime(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// arrivals returns the due times of an open loop at an exact rate.
func arrivals(spec load.Spec, seed uint32) []float64 {
	draws, due := stats.NewRand(seed), make([]float64, spec.Count+1)
	for i := range spec.Count {
		due[i+1] = due[i] + draws.Gamma(cmp.Or(spec.Burstiness, 1), 1)
	}
	for i := range spec.Count {
		due[i] *= float64(spec.Count) / spec.Rate / due[spec.Count]
	}
	return due[:spec.Count]
}

// serve returns the requests as a client would see them.
func (e virtualEngine) serve(due []float64, seed uint32) []*metrics.Request {
	type sequence struct {
		*metrics.Request
		lastStep float64
	}
	lengths := rand.New(rand.NewPCG(uint64(seed), 1))
	var requests []*metrics.Request
	var running []sequence // the first to end leads
	var now, steps float64
	for len(requests) < len(due) || len(running) > 0 {
		step, admission, end := e.step(len(running)), math.Inf(1), math.Inf(1)
		if len(requests) < len(due) && len(running) < e.slots {
			admission = max(now, due[len(requests)])
		}
		if len(running) > 0 {
			end = now + (running[0].lastStep-steps)*step
		}
		steps += (min(admission, end) - now) / step
		now = min(admission, end)
		if end <= admission {
			running[0].Last, running[0].End = virtualTime(now), virtualTime(now)
			running = running[1:]
			continue
		}
		tokens := max(2, e.tokens*math.Exp(e.spread*lengths.NormFloat64()-e.spread*e.spread/2))
		q := &metrics.Request{Due: virtualTime(due[len(requests)]), First: virtualTime(now + step), ServerInput: 100, ServerOutput: int32(tokens), Cached: -1, Stamped: true}
		q.Start, q.Output = q.Due, int(tokens)
		if e.capped {
			q.Start = virtualTime(now)
		}
		q.Ready = q.Start
		s := sequence{q, steps + tokens}
		at, _ := slices.BinarySearchFunc(running, s, func(a, b sequence) int { return cmp.Compare(a.lastStep, b.lastStep) })
		requests, running = append(requests, q), slices.Insert(running, at, s)
	}
	return requests
}

// measure judges an open loop as bench does.
func (e virtualEngine) measure(spec load.Spec, seed uint32) *load.Measurement {
	trace := &metrics.Trace{Requests: e.serve(arrivals(spec, seed), seed), Planned: spec.Count, Rate: spec.Rate, Burstiness: spec.Burstiness}
	for _, q := range trace.Requests {
		trace.Duration = max(trace.Duration, q.End)
	}
	spec.Report.Families = []string{metrics.TTFT}
	return &load.Measurement{Spec: spec, Planned: spec.Count, Report: metrics.Analyze(trace, spec.Report)}
}
