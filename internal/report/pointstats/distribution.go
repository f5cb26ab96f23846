package pointstats

import (
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/model"
)

const bins = 30

// A Distribution is a histogram of one latency.
type Distribution struct {
	// Key is ttft, tpot or e2el.
	Key    string  `json:"key"`
	Label  string  `json:"label"`
	Unit   string  `json:"unit"`
	Count  int     `json:"count"`
	Median float64 `json:"median"`
	P90    float64 `json:"p90"`
	P99    float64 `json:"p99"`
	// Log is set if the bins are even on a logarithmic scale, as they are where
	// the slowest request took more than twenty times as long as the fastest.
	Log  bool  `json:"log"`
	Bins []Bin `json:"bins"`
}

// A Bin counts the values from its start to before its end. The last includes its end.
type Bin struct {
	From  float64 `json:"from"`
	To    float64 `json:"to"`
	Count int     `json:"count"`
}

func distributions(requests []request) []Distribution {
	all := []Distribution{}
	for _, latency := range []struct {
		family string
		of     func(request) float64
	}{
		{model.TTFT, func(r request) float64 { return r.TTFTMS }},
		{model.TPOT, func(r request) float64 { return r.TPOTMS }},
		{model.E2EL, func(r request) float64 { return r.E2ELMS }},
	} {
		var values []float64
		for _, r := range requests {
			if v := latency.of(r); v > 1e-9 {
				values = append(values, v)
			}
		}
		if values != nil {
			all = append(all, newDistribution(latency.family, values))
		}
	}
	return all
}

func newDistribution(family string, values []float64) Distribution {
	slices.Sort(values)
	low, high := values[0], values[len(values)-1]
	metric, _ := model.LookupMetric(model.MetricName("median", family))
	d := Distribution{
		Key: family, Label: metric.Title, Unit: "ms", Count: len(values), Log: high > 20*low,
		Median: stats.Percentile(values, 50), P90: stats.Percentile(values, 90), P99: stats.Percentile(values, 99),
	}
	for from, i := low, 1; len(values) > 0; i++ {
		bin, share := Bin{From: from, To: high, Count: len(values)}, float64(i)/bins
		if i < bins && low < high {
			bin.To = low + (high-low)*share
			if d.Log {
				bin.To = low * math.Pow(high/low, share)
			}
			bin.Count, _ = slices.BinarySearch(values, bin.To)
		}
		d.Bins, values, from = append(d.Bins, bin), values[bin.Count:], bin.To
	}
	return d
}
