package pointstats

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/report/ingest"
)

// The bounds of what a page draws.
const (
	maxGPUs    = 16
	powerSteps = 300
)

// Power is what a point's GPUs drew over time. Its lists are never nil.
type Power struct {
	// Mean is over all GPUCount GPUs, and covers the time in which all were sampled.
	Mean     []Sample `json:"mean"`
	GPUCount int      `json:"gpu_count"`
	// GPUs has each GPU's own samples, unless there are more than 16.
	GPUs []Series `json:"gpus"`
}

// A Sample is seconds and a value, such as watts.
type Sample = [2]float64

// A Series is the samples of one GPU or worker.
type Series struct {
	Name    string   `json:"name"`
	Samples []Sample `json:"samples"`
}

// DescribePower leaves out a GPU with no samples.
func DescribePower(kept ingest.Power) Power {
	p, origin := Power{Mean: []Sample{}, GPUs: []Series{}}, math.Inf(1)
	for _, gpu := range kept.GPUs {
		samples := slices.DeleteFunc(slices.Clone(gpu.Samples), func(s Sample) bool { return !sane(s[0], s[1]) })
		slices.SortStableFunc(samples, func(a, b Sample) int { return cmp.Compare(a[0], b[0]) })
		if len(samples) > 0 {
			p.GPUs, origin = append(p.GPUs, Series{gpuName(gpu), samples}), min(origin, samples[0][0])
		}
	}
	from, to, most := 0.0, math.Inf(1), 0
	for _, gpu := range p.GPUs {
		for i := range gpu.Samples {
			gpu.Samples[i][0] -= origin
		}
		from, to, most = max(from, gpu.Samples[0][0]), min(to, gpu.Samples[len(gpu.Samples)-1][0]), max(most, len(gpu.Samples))
	}
	for i, n := 0, min(most, powerSteps); i < n && from <= to; i++ {
		at, sum := from+(to-from)*float64(i)/float64(max(n-1, 1)), 0.0
		for _, gpu := range p.GPUs {
			sum += gpu.watts(at)
		}
		p.Mean = append(p.Mean, Sample{at, sum / float64(len(p.GPUs))})
	}
	if p.GPUCount = len(p.GPUs); p.GPUCount > maxGPUs {
		p.GPUs = []Series{}
	}
	return p
}

func gpuName(gpu ingest.GPUPower) string {
	return strings.TrimSpace(gpu.Node + " GPU " + gpu.Index + " " + gpu.Role)
}

// watts reads the straight line between the samples on either side.
func (s Series) watts(at float64) float64 {
	i, exact := slices.BinarySearchFunc(s.Samples, at, func(s Sample, at float64) int { return cmp.Compare(s[0], at) })
	if exact || i == 0 || i == len(s.Samples) {
		return s.Samples[min(i, len(s.Samples)-1)][1]
	}
	a, b := s.Samples[i-1], s.Samples[i]
	return a[1] + (b[1]-a[1])*(at-a[0])/(b[0]-a[0])
}
