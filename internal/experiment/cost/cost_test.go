package cost

import (
	"math"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

// jobOf returns a job on two GPUs whose replies have ten tokens.
func jobOf(t *testing.T, bench string) worker.Job {
	sweeptest.NewExecutor(t, nil)
	config := sweeptest.Config{Executor: sweeptest.Scripted, Item: "tp: 2, conc-list: [4]", Recipe: "engine: sim\n" + bench}
	job := config.Plans(t, sweep.Variant{})[0].Jobs[0].Job
	job.Nodes, job.GPUs, job.Simulated = 1, 2, false
	return job
}

func TestOnlyRealHardwareWithAPriceCostsDollars(t *testing.T) {
	job := jobOf(t, "")
	prices := hardware.Table{Accelerators: map[string]hardware.Rates{"box": {USDPerHour: map[string]float64{hardware.Rental: 3}}}}
	var c Cost
	c.Add(job, time.Hour, Rent(job, prices))
	c.Add(job, time.Hour, Rent(job, hardware.Table{}))
	job.Simulated, job.GPUs = true, 0
	c.Add(job, 4*time.Hour, 3)
	if c != (Cost{8, 6, 6}) || c.Within(0) != c || c.Within(9*time.Hour) != c || c.Within(4*time.Hour) != (Cost{4, 3, 3}) {
		t.Errorf("got %+v, and %+v within four hours", c, c.Within(4*time.Hour))
	}
}

func TestAJobKeepsTimeToStop(t *testing.T) {
	job := jobOf(t, "")
	for gpuTime, want := range map[time.Duration]time.Duration{16 * time.Second: 7 * time.Second, 2 * time.Hour: 59 * time.Minute} {
		if got := Allowance(job, gpuTime); got != want || Needed(job, want) != gpuTime {
			t.Errorf("%v allows %v, want %v, which needs %v", gpuTime, got, want, Needed(job, want))
		}
	}
}

func TestAPointAtARateTakesTheTimeOfItsArrivals(t *testing.T) {
	for _, bench := range []string{"bench: {request-rate: 50, num-prompts: 3000}", "bench: {request-rate: 50, duration: 60}"} {
		if took, _ := Timings(nil).Point(jobOf(t, bench).Points[0]); took != time.Minute+2*10*AssumedTPOT {
			t.Errorf("%s takes %v", bench, took)
		}
	}
}

func TestTheNewerTimingsDecide(t *testing.T) {
	job := jobOf(t, "")
	timed := func(held time.Duration) Timings {
		p := model.Point{Identity: job.Points[0].Identity, Metrics: model.Metrics{MeanE2EL: 1}}
		p.Phases = map[string]float64{"boot": 1, "warmup": 2, "measure": 10}
		return OfJob(held, []model.Point{p})
	}
	older := timed(time.Hour)
	if boot, least := Timings(nil).Boot(job), Timings(nil).Least(job); boot != AssumedBoot || least != 0 {
		t.Errorf("with no timings a boot takes %v, and the job at least %v", boot, least)
	}
	if least := Timings(nil).Over(older).Least(job); least != time.Hour {
		t.Errorf("by the older timings the job takes %v", least)
	}
	sum, assumed := timed(time.Minute).Over(older).Grid([]worker.Job{job}, hardware.Table{})
	if assumed || math.Abs(sum.Time().Minutes()-2) > 1e-6 {
		t.Errorf("two GPUs for a minute are %v", sum.Time())
	}
}
