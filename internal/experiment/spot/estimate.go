package spot

import (
	"cmp"

	"github.com/infersweep/infersweep/internal/experiment/cost"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// estimateSeconds reads the point's phases from its run's folder, since a store has none.
func estimateSeconds(official store.Entry, runsDir string) (boot, point float64) {
	job := runfolder.JobDir(runfolder.RunDir(runsDir, official.Run.ID), official.Job)
	record, _ := runfolder.ReadPoint(runfolder.PointDir(job, official.Folder))
	bootTime, pointTime := cost.Again(*cmp.Or(record, &official.Point))
	return bootTime.Seconds(), pointTime.Seconds()
}

func (p *Plan) rent(job worker.Job) float64 { return p.Prices[job.Points[0].Identity.Runner] }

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
func (p *Plan) GridCost() (sum cost.Cost) {
	var all []Point
	for _, c := range p.Curves {
		all = append(all, c.Points...)
	}
	for _, b := range p.bootsOf(all) {
		sum.Add(b.job, b.estimate, p.rent(b.job))
	}
	return sum
}

// Probes returns the jobs of a quiet night, as far as the budget allows, and their cost.
func (p *Plan) Probes() (jobs []worker.Job, sum cost.Cost) {
	var asks []Ask
	for i := range p.Curves {
		asks = append(asks, Ask{Curve: i, Boot: 1})
	}
	for _, boots := range p.admit(asks, 0) {
		for _, b := range boots {
			jobs = append(jobs, b.job)
			sum.Add(b.job, b.estimate, p.rent(b.job))
		}
	}
	return jobs, sum
}
