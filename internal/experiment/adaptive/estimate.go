package adaptive

import (
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/experiment/cost"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// Costs sets a run beside the plain run of the same configs.
type Costs struct {
	Run cost.Cost `json:"run"`
	// FullGrid is always an estimate.
	FullGrid cost.Cost `json:"full_grid"`
	// Assumed is set if some times are [cost.AssumedBoot] and [cost.AssumedTPOT], since nothing like them was measured.
	Assumed bool `json:"assumed,omitempty"`
	// EvalsLeftOut counts the evals, which no estimate includes.
	EvalsLeftOut int `json:"evals_left_out,omitempty"`
}

// besideGrid sets a run's cost beside the estimate of the plain run.
func (d *Design) besideGrid(run cost.Cost, t cost.Timings, prices hardware.Table) Costs {
	costs := Costs{Run: run, EvalsLeftOut: d.evals()}
	costs.FullGrid, costs.Assumed = t.Grid(d.gridJobs(), prices)
	return costs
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
func (d *Design) Estimate(t cost.Timings, prices hardware.Table) Costs {
	var whole []worker.Job
	for _, i := range d.Whole {
		whole = append(whole, d.Jobs[i])
	}
	run, _ := t.Grid(whole, prices)
	for _, c := range d.Contests {
		for i, l := range c.Ladders {
			for job, held := range d.estimateLadder(t, l.Grid, c.Entrants[i]) {
				run.Add(d.Jobs[job], held, cost.Rent(d.Jobs[job], prices))
			}
		}
	}
	return d.besideGrid(run.Within(d.Budget), t, prices)
}

// estimateLadder returns how long a ladder holds the machines of each job, by its index.
func (d *Design) estimateLadder(t cost.Timings, grid []int, e Entrant) map[int]time.Duration {
	const pointsForGoal = 3 // of a topology, on real curves
	if d.Goal != nil && len(grid) > pointsForGoal {
		grid = grid[(len(grid)-pointsForGoal+1)/2:][:pointsForGoal]
	}
	held := map[int]time.Duration{}
	for _, conc := range grid {
		at := e.Places[conc]
		job, p := d.Jobs[at.Job], d.point(at)
		share := cost.ShortenedLater
		if _, booted := held[at.Job]; !booted || !job.CanChoose() {
			held[at.Job] += t.Boot(job)
			share = cost.ShortenedFirst
		}
		took, _ := t.Point(p)
		if job.CanChoose() && d.StopWithin > 0 && workload.StoppingWithin(p.Workload, d.StopWithin) != p.Workload {
			took = time.Duration(share * float64(took))
		}
		held[at.Job] += took
	}
	return held
}
