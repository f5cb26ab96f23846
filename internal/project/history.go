package project

import (
	"slices"

	"github.com/infersweep/infersweep/internal/experiment/adaptive"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// History is the seconds that each phase of a point took when it was last measured.
type History map[historyKey]map[string]float64

// historyKey leaves out the image and the flags, which are what usually changes.
type historyKey struct {
	config   string
	workload model.Workload
	gpus     int
	load     model.Load
}

func keyOf(id model.Identity) historyKey {
	return historyKey{id.ConfigKey, id.Workload, id.GPUs, id.Load()}
}

// ReadHistory reads the project's newest runs.
func ReadHistory() History {
	h := History{}
	for _, p := range slices.Backward(recentPoints()) {
		// A point that stopped early does not say how long it takes in full.
		if p.Verdict != model.Failed && len(p.Phases) > 0 && !p.Shortened() {
			h[keyOf(p.Identity)] = p.Phases
		}
	}
	return h
}

// recentPoints returns the points of the project's newest runs, the newest run first.
// A run that cannot be read adds nothing.
func recentPoints() (all []model.Point) {
	const mostRuns = 20
	ids, _ := runIDs()
	for _, id := range ids[:min(len(ids), mostRuns)] {
		folder, err := runfolder.Open(runDir(id))
		if err != nil {
			continue
		}
		points, _ := folder.Points()
		all = append(all, points...)
	}
	return all
}

// Cost is what a plan would take.
type Cost struct {
	// Points and Boots count every job, and Refused the points that cannot run.
	Points  int `json:"points"`
	Refused int `json:"refused_points"`
	Boots   int `json:"boots"`
	// MostGPUs is the size of the largest job.
	MostGPUs int `json:"most_gpus"`
	// The hours are those of the EstimatedBoots, whose points were all measured before.
	EstimatedBoots int      `json:"estimated_boots"`
	JobHours       *float64 `json:"job_hours,omitempty"`
	GPUHours       *float64 `json:"gpu_hours,omitempty"`
	// Adaptive is set for an adaptive run. The other fields are then of its full grid.
	Adaptive *adaptive.Costs `json:"adaptive,omitempty"`
}

// Cost sizes a plan, and estimates its time as far as history can.
func (h History) Cost(plan *sweep.Plan) Cost {
	runnable, refused := plan.Points()
	c := Cost{Points: runnable + refused, Refused: refused, Boots: len(plan.Jobs)}
	var jobHours, gpuHours float64
	for _, job := range plan.Jobs {
		gpus := job.Nodes * job.GPUs
		c.MostGPUs = max(c.MostGPUs, gpus)
		if hours, ok := h.hours(job.Job); ok {
			jobHours, gpuHours = jobHours+hours, gpuHours+hours*float64(gpus)
			c.EstimatedBoots, c.JobHours, c.GPUHours = c.EstimatedBoots+1, &jobHours, &gpuHours
		}
	}
	return c
}

func (h History) hours(job worker.Job) (float64, bool) {
	var boot, points float64
	for _, p := range job.Points {
		phases, ok := h[keyOf(p.Identity)]
		if !ok {
			return 0, false
		}
		boot, points = max(boot, phases["boot"]), points+phases["prompts"]+phases["warmup"]+phases["measure"]
	}
	return (boot + points) / 3600, len(job.Points) > 0
}
