// Package cost counts the GPU time of jobs, prices it, and estimates it from points
// that were measured.
package cost

import (
	"time"

	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// A Cost is GPU time, and the price of renting it.
type Cost struct {
	GPUHours float64 `json:"gpu_hours"`
	// USD leaves out the UnpricedHours, of simulated engines and unknown hardware.
	USD           float64 `json:"usd,omitempty"`
	UnpricedHours float64 `json:"unpriced_gpu_hours,omitempty"`
}

// Rent returns the dollars for an hour of one of a job's GPUs, or 0 if that is unknown.
func Rent(job worker.Job, prices hardware.Table) float64 {
	return prices.Find(job.Points[0].Identity.Runner).USDPerHour[hardware.Rental]
}

// Add counts a job that holds its machines for this long, at this [Rent]. A hosted
// API holds none of ours.
func (c *Cost) Add(job worker.Job, held time.Duration, rent float64) {
	if job.Launch.Billing.Prices.Any() {
		return
	}
	hours := GPUTime(job, held).Hours()
	c.GPUHours += hours
	if rent > 0 && !job.Simulated {
		c.USD += hours * rent
	} else {
		c.UnpricedHours += hours
	}
}

// Time returns the GPU time.
func (c Cost) Time() time.Duration { return time.Duration(c.GPUHours * float64(time.Hour)) }

// Within scales a cost down to a budget. A budget of 0 is none.
func (c Cost) Within(budget time.Duration) Cost {
	if budget == 0 || c.Time() <= budget {
		return c
	}
	share := budget.Hours() / c.GPUHours
	return Cost{GPUHours: budget.Hours(), USD: share * c.USD, UnpricedHours: share * c.UnpricedHours}
}

// gpusOf counts a job with no GPU as having one.
func gpusOf(job worker.Job) time.Duration { return time.Duration(max(1, job.Nodes*job.GPUs)) }

// GPUTime is that of a job which holds its machines for this long.
func GPUTime(job worker.Job, held time.Duration) time.Duration { return gpusOf(job) * held }

// A job also holds its machines while its worker starts and its engine stops. For
// that it keeps back one part in reserveParts of its time, and mostReserve at most.
const (
	reserveParts = 8
	mostReserve  = time.Minute
)

// Allowance returns how long a job may work if it is to end within this GPU time.
func Allowance(job worker.Job, gpuTime time.Duration) time.Duration {
	held := gpuTime / gpusOf(job)
	return held - min(held/reserveParts, mostReserve)
}

// Needed returns the GPU time whose [Allowance] is this long.
func Needed(job worker.Job, work time.Duration) time.Duration {
	return GPUTime(job, work+min(work/(reserveParts-1), mostReserve))
}
