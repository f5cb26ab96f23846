package spot

import (
	"cmp"
	"time"

	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

const (
	// These serve for an official point that did not record its phases.
	usualBootSeconds, fullWaves = 9 * 60, 12
	// A shortened point takes about this share of its full time, warm-up included.
	shortenedShare = 7.6 / fullWaves
)

// A Cost is GPU time, and the price of renting it.
type Cost struct {
	GPUHours float64 `json:"gpu_hours"`
	// USD leaves out the UnpricedHours, of simulated engines and unknown hardware.
	USD           float64 `json:"usd,omitempty"`
	UnpricedHours float64 `json:"unpriced_gpu_hours,omitempty"`
}

// add counts a job that holds its machines for this long.
func (c *Cost) add(job worker.Job, held time.Duration, prices map[string]float64) {
	hours := gpuTime(job, held).Hours()
	c.GPUHours += hours
	if price := prices[job.Points[0].Identity.Runner]; price > 0 && !job.Simulated {
		c.USD += hours * price
	} else {
		c.UnpricedHours += hours
	}
}

// gpuTime counts a job with no GPU as having one.
func gpuTime(job worker.Job, held time.Duration) time.Duration {
	return time.Duration(max(1, job.Nodes*job.GPUs)) * held
}

// estimateSeconds reads the point's phases from its run's folder, since a store has none.
func estimateSeconds(official store.Entry, runsDir string) (boot, point float64) {
	job := runfolder.JobDir(runfolder.RunDir(runsDir, official.Run.ID), official.Job)
	record, _ := runfolder.ReadPoint(runfolder.PointDir(job, official.Folder))
	if record != nil && record.Phases["measure"] > 0 {
		return record.Phases["boot"], record.Phases["warmup"] + record.Phases["measure"]
	}
	return usualBootSeconds, fullWaves * official.Metrics[meanE2EL]
}

// fillEstimates gives the points with no official one the longest times of the others.
func (c *Curve) fillEstimates() {
	var boot, point float64
	for _, p := range c.Points {
		boot, point = max(boot, p.BootSeconds), max(point, p.Seconds)
	}
	for i, p := range c.Points {
		c.Points[i].BootSeconds, c.Points[i].Seconds = cmp.Or(p.BootSeconds, boot), cmp.Or(p.Seconds, point)
	}
}

// GridCost estimates a plain run of the checked curves, in which they share boots.
func (p *Plan) GridCost() (cost Cost) {
	var all []Point
	for _, c := range p.Curves {
		all = append(all, c.Points...)
	}
	for _, b := range p.bootsOf(all) {
		cost.add(b.job, b.estimate, p.Prices)
	}
	return cost
}

// Probes returns the jobs of a quiet night, as far as the budget allows, and their cost.
func (p *Plan) Probes() (jobs []worker.Job, cost Cost) {
	var asks []Ask
	for i := range p.Curves {
		asks = append(asks, Ask{Curve: i, Boot: 1})
	}
	for _, boots := range p.admit(asks, 0) {
		for _, b := range boots {
			jobs = append(jobs, b.job)
			cost.add(b.job, b.estimate, p.Prices)
		}
	}
	return jobs, cost
}
