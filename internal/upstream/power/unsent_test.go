package power

import (
	"testing"

	"github.com/infersweep/infersweep/internal/model"
)

// The GPU draws 600 W for 30 s, and 100 W in a drain of 10 s.
func TestWeighGivesTheEnergyOfTheFullLength(t *testing.T) {
	var gpu Device
	for second := range 41 {
		watts := 600.0
		if second > 30 {
			watts = 100
		}
		gpu.Samples = append(gpu.Samples, Sample{Time: float64(second), Watts: watts})
	}
	r := model.Point{Metrics: model.Metrics{model.Completed: 4, model.TotalInputTokens: 2000, model.TotalOutputTokens: 2000}}
	r.GPUs = 1
	Add(&r, 0, 40, []Device{gpu})
	Weigh(&r, 0, 40, []Device{gpu}, Unsent{Requests: 6, InputTokens: 3000, OutputTokens: 3000, Seconds: 60, SteadyStart: 10, SteadyEnd: 30})
	const measured, unsent = 30*600 + 350 + 9*100, 60 * 600
	for name, want := range map[string]float64{
		"total_gpu_energy_j": measured, model.AveragePower: (measured + unsent) / 100.0, model.JoulesPerTotalToken: (measured + unsent) / 10000.0,
	} {
		if got := r.Metrics[name]; got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}
