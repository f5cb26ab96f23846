package metrics

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// fewestBeyond is how many measured values must lie beyond a shortened point's percentile.
const fewestBeyond = 5

// Shortening says what was added to a shortened point's own requests, to give the
// figures of its full length.
type Shortening struct {
	Requests     int     `json:"unsent_requests"`
	InputTokens  int     `json:"unsent_input_tokens"`
	OutputTokens int     `json:"unsent_output_tokens"`
	Seconds      float64 `json:"unsent_s"`
	// The part of the run that stands in for them.
	SteadyFromSeconds float64 `json:"steady_from_s"`
	SteadyToSeconds   float64 `json:"steady_to_s"`
}

// StoppedTooSoon reports whether a request failed or stalled after the rule had
// stopped the point, which then needs its full length after all.
func (t *Trace) StoppedTooSoon() bool {
	return t.Stop != nil && !t.Interrupted && !undisturbed(t.Requests, t.Concurrency)
}

// checkStop weighs a point that its rule stopped.
func (r *Report) checkStop(t *Trace, o Options) {
	switch {
	case t.StoppedTooSoon():
		r.suspect("stopped-too-soon", "measure it at full length", "a request failed or stalled after the point had been shortened")
	case t.Stop != nil && !t.Interrupted:
		r.weigh(t, o)
	}
}

// weigh replaces the rates and latencies by those of the full length: the ramp and
// the drain count once, and the steady requests also count for the unsent ones.
// The counts and the duration stay as measured.
func (r *Report) weigh(t *Trace, o Options) {
	standIns := t.Stop.standIns()
	all := slices.Concat(t.Requests, standIns)
	added := total(standIns, (*Request).slotTime)/time.Duration(t.Concurrency) + t.drainChange(all)
	r.Shortening = &Shortening{
		Requests: len(standIns), InputTokens: total(standIns, (*Request).tokensIn), OutputTokens: total(standIns, (*Request).tokensOut),
		Seconds: added.Seconds(), SteadyFromSeconds: t.Stop.steady[0].Start.Seconds(), SteadyToSeconds: lastToEnd(t.Stop.steady).End.Seconds(),
	}
	full := upstreamFigures(&Trace{Duration: t.Duration + added}, all, o)
	r.Figures.Rates, r.Figures.Goodput = full.Rates, full.Goodput
	if r.Attainment != nil {
		r.Attainment = new(float64(o.good(all, false)) / float64(len(all)))
	}
	r.Figures.Latencies = slices.DeleteFunc(o.latencies(all, false, Families()...).figures, r.tooFewFor)

	around := func(figure, share float64) model.Interval {
		return model.Interval{figure * (1 - share), figure * (1 + share)}
	}
	r.Intervals = map[string]model.Interval{
		resultjson.RequestThroughput: around(full.Rates.Requests, t.Stop.throughputError),
		resultjson.OutputThroughput:  around(full.Rates.OutputTokens, t.Stop.throughputError),
		resultjson.TotalThroughput:   around(full.Rates.TotalTokens, t.Stop.throughputError),
	}
	if tpot, ok := r.Figures.Latencies.MS("median", TPOT); ok {
		r.Intervals[resultjson.LatencyKey("median", TPOT)] = around(tpot, t.Stop.tpotError)
	}
	r.note(model.CodeShortened, "", "shortened to %d of %d requests, with its figures weighed to the full length", len(t.Requests), len(all))
}

// tooFewFor reports whether a figure is a percentile that too few measured values lie beyond.
func (r *Report) tooFewFor(l resultjson.Latency) bool {
	p, err := strconv.ParseFloat(strings.TrimPrefix(l.Statistic, "p"), 64)
	return err == nil && float64(r.Samples[l.Family])*min(p, 100-p) < 100*fewestBeyond
}

// standIns returns a steady request for each unsent one, at the unsent one's lengths.
func (s *Stop) standIns() []*Request {
	standIns := make([]*Request, len(s.unsent))
	for i, lengths := range s.unsent {
		q := s.steady[(2*i+1)*len(s.steady)/(2*len(s.unsent))].atLength(lengths.Output)
		if q.ServerInput > 0 {
			q.ServerInput += int32(lengths.Planned - q.Planned)
		}
		q.Lengths = lengths
		standIns[i] = q
	}
	return standIns
}

// atLength returns the request as it would be with a reply of this many tokens.
func (r *Request) atLength(tokens int) *Request {
	longer := time.Duration(float64(r.Last-r.First) * float64(tokens-r.tokensOut()) / float64(r.tokensOut()-1))
	q := *r
	q.Last += longer
	q.End += longer
	q.ServerOutput = int32(tokens)
	return &q
}

func (r *Request) slotTime() time.Duration { return r.End - r.Ready }

func lastToEnd(requests []*Request) *Request {
	return slices.MaxFunc(requests, func(a, b *Request) int { return cmp.Compare(a.End, b.End) })
}

// drainChange is how much longer the drain of the full length would take than the
// measured one. The slots of a closed loop grow apart with each wave, by as many
// tokens as the lengths of the replies say. An engine that is nearly empty makes those.
func (t *Trace) drainChange(all []*Request) time.Duration {
	const lastGaps = 9
	last := lastToEnd(t.Requests)
	var gapsMS []float64
	for _, gap := range last.Gaps[max(0, len(last.Gaps)-lastGaps):] {
		gapsMS = append(gapsMS, ms(gap.Duration()))
	}
	tokenMS := min(median(gapsMS)*float64(last.chunks())/float64(last.tokensOut()), median(sampleMS(t.Stop.steady, TPOT, false)))
	tokens := idleTokens(all, t.Concurrency) - idleTokens(t.Requests, t.Concurrency)
	return time.Duration(math.Round(tokens * tokenMS * float64(time.Millisecond)))
}

// idleTokens is how long the mean slot stands empty at the end, if every open
// request gets one token at each step.
func idleTokens(requests []*Request, slots int) float64 {
	ends := make([]int, slots) // in rising order
	for _, q := range requests {
		end := ends[0] + q.tokensOut()
		at, _ := slices.BinarySearch(ends[1:], end)
		ends = slices.Insert(ends[1:], at, end)
	}
	return float64(ends[slots-1]) - float64(total(requests, (*Request).tokensOut))/float64(slots)
}
