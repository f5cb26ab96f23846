package pointstats

import (
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
)

// chartSteps bounds the samples of one line.
const chartSteps = 300

// A TimeChart is one quantity over time, on the axis of the point's requests.
type TimeChart struct {
	Key   string `json:"key"`
	Label string `json:"label"`
	Unit  string `json:"unit"`
	// OfGPUs is set if each line is a GPU's, and not a worker's.
	OfGPUs bool     `json:"of_gpus"`
	Lines  []Series `json:"lines"`
}

// A scaledChart says how a series of the engine's is drawn.
type scaledChart struct {
	key, label, unit string
	scale            float64
}

var engineCharts = []scaledChart{
	{model.RunningSeries, "Running", "requests", 1},
	{model.WaitingSeries, "Waiting", "requests", 1},
	{model.KVUsageSeries, "KV cache in use", "%", 100},
	{model.PreemptionsSeries, "Preemptions", "so far", 1},
	{model.GeneratedSeries, "Generated", "tokens/s", 1},
	{model.CacheHitSeries, "Cache hits", "%", 100},
	{model.AcceptanceLengthSeries, "Acceptance length", "tokens a step", 1},
	{model.ThrottledSeries, "Throttled", "1 for yes", 1},
}

// OverTime returns the charts that have any sample. startUnix is when the
// measurement began, and requests may be nil.
func OverTime(startUnix float64, requests *Requests, workers []ingest.WorkerSamples, power ingest.Power) []TimeChart {
	origin := requests.originUnix(startUnix)
	charts := []TimeChart{}
	for _, c := range engineCharts {
		chart := TimeChart{Key: c.key, Label: c.label, Unit: c.unit}
		for _, w := range workers {
			samples := w.Series[c.key]
			if c.key == model.GeneratedSeries {
				samples = perSecond(samples, startUnix)
			}
			chart.add(w.Name, samples, origin, c.scale)
		}
		charts = append(charts, chart)
	}
	watts := TimeChart{Key: "gpu_power", Label: "GPU power", Unit: "W", OfGPUs: true}
	clocks := TimeChart{Key: "gpu_clock", Label: "GPU clock", Unit: "MHz", OfGPUs: true}
	throttled := TimeChart{Key: "gpu_throttled", Label: "GPU throttled", Unit: "1 for yes", OfGPUs: true}
	for _, gpu := range power.GPUs {
		watts.add(gpuName(gpu), gpu.Samples, origin, 1)
		clocks.add(gpuName(gpu), gpu.Clocks, origin, 1)
		throttled.add(gpuName(gpu), gpu.Throttled, origin, 1)
	}
	return slices.DeleteFunc(append(charts, watts, clocks, throttled), func(c TimeChart) bool { return c.Lines == nil })
}

// originUnix returns the time of the first request. A replay's requests have the
// time of day, and others count from the start of the measurement.
func (d *Requests) originUnix(startUnix float64) float64 {
	const earliestTimeOfDay = 1e9
	switch {
	case d == nil:
		return startUnix
	case d.firstStart > earliestTimeOfDay:
		return d.firstStart
	}
	return startUnix + d.firstStart
}

// add leaves out the samples from before the origin.
func (c *TimeChart) add(name string, samples []Sample, origin, scale float64) {
	var line []Sample
	every := 1 + len(samples)/chartSteps
	for i, s := range samples {
		placed := Sample{s[0] - origin, s[1] * scale}
		if (i%every == 0 || i == len(samples)-1) && sane(placed[0], placed[1]) {
			line = append(line, placed)
		}
	}
	if line != nil {
		c.Lines = append(c.Lines, Series{name, line})
	}
}

// perSecond turns totals that were 0 at a time into rates.
func perSecond(totals []Sample, from float64) (rates []Sample) {
	const shortest = 0.05 // a shorter time may hold one step or none
	last := Sample{from, 0}
	for _, s := range totals {
		if seconds := s[0] - last[0]; seconds >= shortest {
			rates, last = append(rates, Sample{s[0], (s[1] - last[1]) / seconds}), s
		}
	}
	return rates
}
