package answer

import (
	"math"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
)

const hoursPerMonth = 730

// A Capacity is what it takes to meet a demand, with no headroom.
type Capacity struct {
	// Replicas are whole copies of the point's deployment.
	Replicas    int64   `json:"replicas"`
	GPUs        int64   `json:"gpus"`
	USDPerMonth float64 `json:"usd_per_month,omitzero"`
	KW          float64 `json:"kw,omitzero"`
}

// userPace returns the output tokens a second that the usual user takes at a
// reading. At a tail percentile that is more than the reading's interactivity,
// which would make room for more users than were ever measured.
func userPace(points []store.Entry, at metric.Reading) float64 {
	medianOver := func(p curve.Place) float64 { return points[p.Index].Metrics[model.MedianInteractivity] / p.X }
	return at.X * max(1, medianOver(at.Low), medianOver(at.High))
}

// newCapacity is nil without a demand, or without the throughput that it is for.
func newCapacity(q Question, f metric.Figures, pace float64, gpusPerReplica int) *Capacity {
	gpus := 0.0
	if q.Demand > 0 {
		gpus = q.Demand / f.Throughput(q.Tokens)
	}
	if q.Users > 0 {
		gpus = max(gpus, q.Users*pace/f.Throughput(metric.Output))
	}
	if gpus == 0 || gpus > 1e15 || gpusPerReplica < 1 {
		return nil
	}
	replicas := max(1, math.Ceil(gpus/float64(gpusPerReplica)-1e-9))
	gpus = replicas * float64(gpusPerReplica)
	return &Capacity{int64(replicas), int64(gpus), gpus * f.USDPerHour(q.Tier) * hoursPerMonth, gpus * f.KW()}
}

// A Fleet is what a budget of power buys.
type Fleet struct {
	GPUs            int64   `json:"gpus"`
	TokensPerSecond float64 `json:"tokens_per_second"` // input plus output
	Users           int64   `json:"users,omitzero"`
	USDPerHour      float64 `json:"usd_per_hour,omitzero"`
	USDPerMonth     float64 `json:"usd_per_month,omitzero"`
}

// NewFleet is nil if the power of a GPU is unknown, or is more than the budget.
func NewFleet(megawatts float64, f metric.Figures, tier string, interactivity float64) *Fleet {
	if f.KW() == 0 || 1000*megawatts < f.KW() {
		return nil
	}
	gpus := math.Floor(1000 * megawatts / f.KW())
	perHour := gpus * f.USDPerHour(tier)
	return &Fleet{int64(gpus), gpus * f.Throughput(metric.Total), int64(min(gpus*f.Throughput(metric.Output)/interactivity, 1e18)), perHour, perHour * hoursPerMonth}
}
