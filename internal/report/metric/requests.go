package metric

import (
	"slices"

	"github.com/infersweep/infersweep/internal/model"
)

// The kinds of metric that only workloads by rate, embeddings and rerank have.
const (
	// Rate is the offered requests a second for each GPU.
	Rate     Kind = "rate"
	Texts    Kind = "texts"
	Requests Kind = "requests"
	// Share is of the requests within the limits, in percent.
	Share   Kind = "share"
	Latency Kind = "latency"
)

// The names of the figures of an offered rate.
const (
	offeredRate       = "request_rate"
	offeredRatePerGPU = "request_rate_per_gpu"
)

// RatePerGPU and TextsPerGPU are what workloads by rate, and embeddings and rerank, are usually ranked by.
var (
	RatePerGPU  = Metric{Key: "ratePerGpu", Label: "Request rate per GPU", Unit: "req/s/GPU", Kind: Rate, source: offeredRatePerGPU}
	TextsPerGPU = registered(model.ItemThroughput, "textsPerGpu", Texts, "")
)

// ofRequests returns the metrics that a workload has besides [All], with its latencies at a percentile.
func ofRequests(w model.Workload, percentile string) (all []Metric) {
	add := func(when bool, m Metric) {
		if when {
			all = append(all, m)
		}
	}
	latency := func(family string) Metric {
		m := registered(model.MetricName(percentile, family), family, Latency, "")
		m.Label += ", " + percentile
		return m
	}
	share := registered(model.Attainment, "attainment", Share, "")
	share.Unit = "%"
	byRate, limited := w.Traffic.OpenLoop, w.Traffic.Limits.Any()
	add(limited, registered(model.Goodput, "goodput", Requests, ""))
	add(limited, share)
	add(byRate && w.Generates(), latency(model.TTFT))
	add(byRate && w.Generates(), latency(model.TPOT))
	add(byRate, latency(model.E2EL))
	add(!w.Generates(), TextsPerGPU)
	add(!w.ByInteractivity(), registered(model.RequestThroughput, "requests", Requests, ""))
	add(byRate, RatePerGPU)
	return all
}

// For returns the metrics that mean something for a workload, the usual one first.
func For(w model.Workload, percentile string) []Metric {
	ofTokens := slices.DeleteFunc(slices.Clone(All), func(m Metric) bool {
		return !w.Generates() && (m.Tokens == Input || m.Tokens == Output)
	})
	return append(ofRequests(w, percentile), ofTokens...)
}

// Keys lists the key of every metric of any workload.
func Keys() (keys []string) {
	w := model.Workload{Traffic: model.Traffic{OpenLoop: true, Limits: model.Limits{TTFTMS: 1}}}
	for _, m := range slices.Concat(All, ofRequests(w, "median"), []Metric{TextsPerGPU}) {
		keys = append(keys, m.Key)
	}
	return keys
}

// Limit returns the value of the metric that the workload's limits set, or 0.
func (m Metric) Limit(limits model.Limits) float64 {
	if m.Kind == Share {
		return 100 * limits.Attainment
	}
	for _, limit := range limits.List() {
		if m.Kind == Latency && m.Key == limit.Family {
			return limit.MS / 1000
		}
	}
	return 0
}

// MayBeZero reports whether 0 is a result, and not a missing figure.
func (m Metric) MayBeZero() bool { return m.Kind == Requests || m.Kind == Share }
