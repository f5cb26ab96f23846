package reporttest

import "github.com/infersweep/infersweep/internal/model"

// AtRate returns a [Record] of Poisson arrivals, of which this share met a TTFT limit
// of 500 ms. Its throughput and latencies grow with the rate.
func AtRate(rate, share float64, edits ...Edit) model.Point {
	open := func(r *model.Point) {
		r.Identity = r.AtRate(rate, 1, 0)
		r.Traffic.Limits = model.NewLimits(map[string]float64{model.TTFT: 500}, 0)
		r.MethodVersion = 2
		r.Metrics = model.Metrics{
			model.TotalThroughput: 256 * rate, model.MedianInteractivity: 100, model.MedianTTFT: rate / 20, model.MedianE2EL: 10 + rate,
			model.RequestThroughput: rate, model.Goodput: rate * share, model.Attainment: share,
		}
	}
	return Record(0, 0, 0, append([]Edit{open}, edits...)...)
}

// NotSustained marks a record whose queue still grew at its end.
func NotSustained(r *model.Point) {
	r.Mark(model.Suspect, model.Reason{Code: model.NotSustained, Message: "the queue still grew at the end"})
}

// Named gives a record the user's own data.
func Named(name, digest string) Edit {
	return func(r *model.Point) {
		traffic := r.Traffic
		r.Workload = model.NamedWorkload(name, digest)
		r.Traffic = traffic
	}
}

// Embeddings returns a [Record] of texts of 512 tokens, with its median latency in seconds.
func Embeddings(conc int, latency, textsPerGPU float64, edits ...Edit) model.Point {
	embed := func(r *model.Point) {
		r.Workload = model.Lengths(512, 0)
		r.API = model.Embeddings
		r.Metrics = model.Metrics{
			model.ItemThroughput: textsPerGPU, model.TotalThroughput: 512 * textsPerGPU,
			model.RequestThroughput: 8 * textsPerGPU, model.MedianE2EL: latency,
		}
	}
	return Record(conc, 0, 0, append([]Edit{embed}, edits...)...)
}
