package cost

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// What is taken for a config that has never been measured.
const (
	AssumedBoot = 9 * time.Minute
	AssumedTPOT = 20 * time.Millisecond
)

// FullWaves are the waves of requests in a point of upstream's length, with its warm-up.
const FullWaves = 12

// The shares of its full time that a point takes if it may stop early. The first
// of a boot has one more wave of warm-up.
const (
	ShortenedFirst = 7.6 / FullWaves
	ShortenedLater = 6.6 / FullWaves
)

// MeanE2EL names the one metric that estimates need.
var MeanE2EL = model.MetricName("mean", model.E2EL)

// Again estimates a measured point's boot, and the point itself at full length.
func Again(p model.Point) (boot, point time.Duration) {
	boot, point = numeral.Duration(p.Phases["boot"]), worker.TimeOf(p)
	switch {
	case point == 0:
		return AssumedBoot, numeral.Duration(FullWaves * p.Metrics[MeanE2EL])
	case p.Shortened():
		return boot, numeral.Duration(point.Seconds() / ShortenedLater)
	}
	return boot, point
}

// Timings are measured points, from which the time of others is estimated.
type Timings []model.Point

// OfJob returns the records of a job that held its machines for this long. All
// the time that was no point's counts as the boot.
func OfJob(held time.Duration, records []model.Point) (timings Timings) {
	for _, r := range records {
		held -= worker.TimeOf(r)
	}
	for _, r := range records {
		if worker.TimeOf(r) > 0 {
			r.Phases = maps.Clone(r.Phases)
			r.Phases["boot"] = max(r.Phases["boot"], held.Seconds())
		}
		timings = append(timings, r)
	}
	return timings
}

// Over adds those older timings that are about something which t lacks.
func (t Timings) Over(older Timings) Timings {
	return slices.Concat(t, slices.DeleteFunc(slices.Clone(older), func(p model.Point) bool {
		_, found := t.nearest(p.Identity)
		return found
	}))
}

// nearest returns the point of the same model, hardware and workload that is most like this one.
func (t Timings) nearest(id model.Identity) (like model.Point, found bool) {
	least := math.Inf(1)
	apart := func(a, b int) float64 { return math.Abs(math.Log(float64(max(1, a)) / float64(max(1, b)))) }
	for _, other := range t {
		if other.Workload != id.Workload || other.ModelPath != id.ModelPath || other.Runner != id.Runner || other.Verdict == model.Failed {
			continue
		}
		distance := apart(other.Conc, id.Conc) + math.Abs(math.Log1p(other.Rate)-math.Log1p(id.Rate)) + 4*apart(other.GPUs, id.GPUs)
		if other.ConfigKey != id.ConfigKey {
			distance += 10
		}
		if distance < least {
			like, least, found = other, distance, true
		}
	}
	return like, found
}

// Boot estimates that of a job.
func (t Timings) Boot(job worker.Job) time.Duration {
	like, _ := t.nearest(job.Points[0].Identity)
	boot, _ := Again(like)
	return boot
}

// Least returns the time of a job's boot and first point, or 0 if nothing like them was timed.
func (t Timings) Least(job worker.Job) time.Duration {
	like, _ := t.nearest(job.Points[0].Identity)
	return numeral.Duration(like.Phases["boot"]) + worker.TimeOf(like)
}

// Point estimates how long a point takes in full: its waves of requests, each as
// long as the mean request, or else the time in which they arrive.
func (t Timings) Point(p worker.PointSpec) (took time.Duration, assumed bool) {
	const usualSlope = 0.3 // the power of the concurrency by which a request slows
	id, traits := p.Identity, p.Workload.Traits()
	conc := float64(max(1, id.Conc))
	like, found := t.nearest(id)
	request := time.Duration(id.OSL) * AssumedTPOT
	if found {
		request = numeral.Duration(like.Metrics[MeanE2EL] * math.Pow(conc/float64(max(1, like.Conc)), usualSlope))
	}
	if id.Rate > 0 { // the warm-up and the last request each take a request's time
		return max(traits.Duration, numeral.Duration(float64(traits.Requests)/id.Rate)) + 2*request, !found
	}
	waves := float64(traits.Warmups+traits.Requests) / conc
	if waves == 0 && traits.Duration == 0 { // one of upstream's scripts sends the load
		waves = FullWaves
	}
	return traits.Duration + time.Duration(waves*float64(request)), !found
}

// Grid estimates what a plain run of these jobs takes. Evals are left out. It also
// reports whether any time had to be assumed.
func (t Timings) Grid(jobs []worker.Job, prices hardware.Table) (sum Cost, assumed bool) {
	for _, job := range jobs {
		if job.Evaluates() {
			continue
		}
		held := t.Boot(job)
		for _, p := range job.Points {
			took, isAssumed := t.Point(p)
			held += took
			assumed = assumed || isAssumed
		}
		sum.Add(job, held, Rent(job, prices))
	}
	return sum, assumed
}
