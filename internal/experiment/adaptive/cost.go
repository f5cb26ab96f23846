package adaptive

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// A Cost is GPU time and its price. A job with no GPU counts as having one.
type Cost struct {
	GPUHours float64 `json:"gpu_hours"`
	// USD is at the price of renting. It is absent if any of the hardware has no price.
	USD *float64 `json:"usd,omitempty"`

	gpuTime time.Duration
	prices  hardware.Table
}

func newCost(prices hardware.Table) Cost { return Cost{USD: new(0.0), prices: prices} }

func gpusOf(job worker.Job) int { return max(1, job.Nodes*job.GPUs) }

// add enters a job that holds its machines for this long.
func (c *Cost) add(job worker.Job, held time.Duration) {
	gpuTime := time.Duration(gpusOf(job)) * held
	c.gpuTime += gpuTime
	c.GPUHours = c.gpuTime.Hours()
	price := c.prices.Find(job.Points[0].Identity.Runner).USDPerHour[hardware.Rental]
	if price == 0 || c.USD == nil {
		c.USD = nil
		return
	}
	c.USD = new(*c.USD + price*gpuTime.Hours())
}

// Costs sets a run beside the plain run of the same configs.
type Costs struct {
	Run Cost `json:"run"`
	// FullGrid is always an estimate.
	FullGrid Cost `json:"full_grid"`
	// Assumed is set if some times are [AssumedBoot] and [AssumedTPOT], since nothing like them was measured.
	Assumed bool `json:"assumed,omitempty"`
}

// What is taken for a config that has never been measured.
const (
	AssumedBoot = 9 * time.Minute
	AssumedTPOT = 20 * time.Millisecond
)

// Timings are measured points, from which the time of others is estimated.
type Timings []model.Point

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// timeOf returns how long a point took, without the boot.
func timeOf(p model.Point) time.Duration {
	return seconds(p.Phases["prompts"] + p.Phases["warmup"] + p.Phases["measure"])
}

// withBootOf returns the records of a job that held its machines for this long. All
// the time that was no point's counts as the boot.
func withBootOf(held time.Duration, records []model.Point) (timings Timings) {
	for _, r := range records {
		held -= timeOf(r)
	}
	for _, r := range records {
		if timeOf(r) > 0 {
			r.Phases = maps.Clone(r.Phases)
			r.Phases["boot"] = max(r.Phases["boot"], held.Seconds())
		}
		timings = append(timings, r)
	}
	return timings
}

// nearest returns the point of the same model, hardware and workload that is most like p.
func (t Timings) nearest(p worker.PointSpec) (like model.Point, found bool) {
	id, least := p.Identity, math.Inf(1)
	apart := func(a, b int) float64 { return math.Abs(math.Log(float64(max(1, a)) / float64(max(1, b)))) }
	for _, other := range t {
		if other.Workload != id.Workload || other.ModelPath != id.ModelPath || other.Runner != id.Runner || other.Verdict == model.Failed {
			continue
		}
		distance := apart(other.Conc, id.Conc) + 4*apart(other.GPUs, id.GPUs)
		if other.ConfigKey != id.ConfigKey {
			distance += 10
		}
		if distance < least {
			like, least, found = other, distance, true
		}
	}
	return like, found
}

func (t Timings) boot(job worker.Job) time.Duration {
	if like, found := t.nearest(job.Points[0]); found && len(like.Phases) > 0 {
		return seconds(like.Phases["boot"])
	}
	return AssumedBoot
}

// point estimates how long a point takes in full: its waves of requests, each as
// long as the mean request.
func (t Timings) point(p worker.PointSpec) (took time.Duration, assumed bool) {
	const usualSlope = 0.3 // the power of the concurrency by which a request slows
	traits, conc := p.Workload.Traits(), float64(max(1, p.Identity.Conc))
	like, found := t.nearest(p)
	request := time.Duration(p.Identity.OSL) * AssumedTPOT
	if found {
		request = seconds(like.Metrics[model.MetricName("mean", model.E2EL)] * math.Pow(conc/float64(max(1, like.Conc)), usualSlope))
	}
	waves := float64(traits.Warmups+traits.Requests) / conc
	if waves == 0 && traits.Duration == 0 { // one of upstream's scripts sends the load
		waves = upstreamWaves
	}
	return traits.Duration + time.Duration(waves*float64(request)), !found
}

const upstreamWaves = 12

// GridCost estimates what a plain run of these jobs takes. Evals are left out. It also
// reports whether any time had to be assumed.
func (t Timings) GridCost(jobs []worker.Job, prices hardware.Table) (cost Cost, assumed bool) {
	cost = newCost(prices)
	for _, job := range jobs {
		if job.Evaluates() {
			continue
		}
		held := t.boot(job)
		for _, p := range job.Points {
			took, isAssumed := t.point(p)
			held += took
			assumed = assumed || isAssumed
		}
		cost.add(job, held)
	}
	return cost, assumed
}

// gridJobs returns the jobs of the plain run.
func (d *Design) gridJobs() []worker.Job {
	jobs := slices.Clone(d.Jobs)
	for i := range jobs {
		if !slices.Contains(d.Whole, i) {
			jobs[i].Points = nil
		}
	}
	for _, c := range d.Contests {
		for i, l := range c.Ladders {
			for _, conc := range l.Grid {
				at := c.Entrants[i].Places[conc]
				jobs[at.Job].Points = append(jobs[at.Job].Points, d.point(at))
			}
		}
	}
	return slices.DeleteFunc(jobs, func(job worker.Job) bool { return len(job.Points) == 0 })
}

// Estimate gives the costs ahead of the run, as if no topology were dropped.
func (d *Design) Estimate(t Timings, prices hardware.Table) Costs {
	var whole []worker.Job
	for _, i := range d.Whole {
		whole = append(whole, d.Jobs[i])
	}
	var costs Costs
	costs.FullGrid, costs.Assumed = t.GridCost(d.gridJobs(), prices)
	costs.Run, _ = t.GridCost(whole, prices)
	for _, c := range d.Contests {
		for i, l := range c.Ladders {
			d.estimateLadder(&costs.Run, t, l.Grid, c.Entrants[i])
		}
	}
	if spent := &costs.Run; d.Budget > 0 && spent.gpuTime > d.Budget {
		if spent.USD != nil {
			spent.USD = new(*spent.USD * float64(d.Budget) / float64(spent.gpuTime))
		}
		spent.GPUHours = d.Budget.Hours()
	}
	return costs
}

func (d *Design) estimateLadder(cost *Cost, t Timings, grid []int, e Entrant) {
	// On real curves a goal takes about three points of a topology, and a point that
	// may stop early takes a little over half its time.
	const pointsForGoal, shortened = 3, 0.55
	if d.Goal != nil && len(grid) > pointsForGoal {
		grid = grid[(len(grid)-pointsForGoal+1)/2:][:pointsForGoal]
	}
	booted := map[int]bool{}
	for _, conc := range grid {
		at := e.Places[conc]
		job, p := d.Jobs[at.Job], d.point(at)
		took, _ := t.point(p)
		if d.StopWithin > 0 && job.CanChoose() && p.Workload.Traits().Duration == 0 {
			took = time.Duration(shortened * float64(took))
		}
		if !booted[at.Job] || !job.CanChoose() {
			took += t.boot(job)
		}
		booted[at.Job] = true
		cost.add(job, took)
	}
}
