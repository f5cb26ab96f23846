package metrics

import (
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// The families of latency figures.
const (
	TTFT = "ttft"
	TPOT = "tpot"
	ITL  = "itl"
	E2EL = "e2el"
)

// Families lists them in upstream's order.
func Families() []string { return []string{TTFT, TPOT, ITL, E2EL} }

// Options choose the figures of a report.
type Options struct {
	// Families are those reported; none means all.
	Families []string `json:"families,omitempty"`
	// Percentiles are given beside the median; none means 90, 99 and 99.9.
	Percentiles []float64 `json:"percentiles,omitempty"`
	// GoodputMS holds the limits of ttft, tpot and e2el that a good request meets.
	GoodputMS map[string]float64 `json:"goodput_ms,omitempty"`
	// Detailed adds every request's times and text.
	Detailed bool `json:"detailed,omitempty"`
}

// Statistics names the figures of each family, such as "mean" and "p99.9", in
// upstream's order.
func (o Options) Statistics() []string {
	names := []string{"mean", "median", "std"}
	for _, p := range o.percentiles() {
		names = append(names, "p"+strconv.FormatFloat(p, 'f', -1, 64))
	}
	return names
}

func (o Options) percentiles() []float64 {
	if len(o.Percentiles) == 0 {
		return []float64{90, 99, 99.9}
	}
	return o.Percentiles
}

// sampleMS returns one value a request, for any family but ITL. With fromDue
// the clock starts when the request was due.
func sampleMS(requests []*Request, family string, fromDue bool) []float64 {
	values := make([]float64, 0, len(requests))
	for _, r := range requests {
		if v, ok := r.latencyMS(family, fromDue); ok {
			values = append(values, v)
		}
	}
	return values
}

func (r *Request) latencyMS(family string, fromDue bool) (float64, bool) {
	start := r.Start
	if fromDue {
		start = r.Due
	}
	switch family {
	case TTFT:
		return max(0, ms(r.First-start)), r.Items == 0
	case E2EL:
		return max(0, ms(r.Last-start)), true
	}
	return r.tpotMS()
}

// latencies are the figures of some successful requests.
type latencies struct {
	figures   resultjson.Latencies
	samples   map[string]int
	intervals map[string]model.Interval
}

func (o Options) latencies(requests []*Request, fromDue bool, families ...string) latencies {
	l := latencies{samples: map[string]int{}, intervals: map[string]model.Interval{}}
	names, percentiles := o.Statistics(), append([]float64{50}, o.percentiles()...)
	for _, family := range families {
		if len(o.Families) > 0 && !slices.Contains(o.Families, family) {
			continue
		}
		var summary stats.Summary
		var values []float64 // stays empty for ITL, whose gaps are too alike for an interval
		perMS := 1.0
		if family == ITL {
			summary, perMS = stats.Summarize(allGaps(requests), percentiles...), 1e6
		} else {
			values = sampleMS(requests, family, fromDue)
			summary = stats.Summarize([][]float64{values}, percentiles...)
		}
		l.samples[family] = summary.Count
		if summary.Count == 0 {
			continue
		}
		figures := append([]float64{summary.Mean, summary.Percentiles[0], summary.Deviation}, summary.Percentiles[1:]...)
		for i, name := range names {
			l.figures = append(l.figures, resultjson.Latency{Statistic: name, Family: family, MS: figures[i] / perMS})
		}
		if low, high, ok := stats.MeanInterval(values); ok {
			l.intervals[resultjson.LatencyKey("mean", family)] = model.Interval{max(0, low), high}
		}
		for i, name := range append([]string{"median"}, names[3:]...) {
			if low, high, ok := stats.PercentileInterval(values, percentiles[i]); ok {
				l.intervals[resultjson.LatencyKey(name, family)] = model.Interval{low, high}
			}
		}
	}
	return l
}

func allGaps(requests []*Request) [][]stream.Gap {
	gaps := make([][]stream.Gap, len(requests))
	for i, r := range requests {
		gaps[i] = r.Gaps
	}
	return gaps
}

// good counts the successful requests that meet every limit. As in upstream, a
// reply of one token meets any limit of TPOT.
func (o Options) good(requests []*Request, fromDue bool) int {
	return len(where(requests, func(r *Request) bool {
		for family, limit := range o.GoodputMS {
			if v, _ := r.latencyMS(family, fromDue); v > limit {
				return false
			}
		}
		return true
	}))
}

func median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return stats.Percentile(slices.Sorted(slices.Values(values)), 50)
}

func mean(values []float64) float64 { return stats.Summarize([][]float64{values}).Mean }
