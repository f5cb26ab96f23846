package answer

import (
	"fmt"
	"maps"
	"math"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/metric"
)

const (
	hoursPerMonth = 730
	// roundingSlack keeps a rounding error from adding or losing a whole replica.
	roundingSlack = 1e-9
	// mostGPUs keeps a count within an integer's range.
	mostGPUs = 1e15
)

// A Capacity is what it takes to meet a demand, with no headroom.
type Capacity struct {
	// Replicas are whole copies of the point's deployment.
	Replicas    int64   `json:"replicas"`
	GPUs        int64   `json:"gpus"`
	USDPerMonth float64 `json:"usd_per_month,omitzero"`
	KW          float64 `json:"kw,omitzero"`
}

// withOutput returns figures by which users can be counted. Upstream's oldest rows
// give only total throughput, of which the workload's lengths say how much is output.
func withOutput(f metric.Figures, w model.Workload) metric.Figures {
	if f.Throughput(metric.Output) > 0 || w.ISL == 0 || w.OSL == 0 {
		return f
	}
	f = maps.Clone(f)
	f[model.OutputThroughputAllGPUs] = f.Throughput(metric.Total) * float64(w.OSL) / float64(w.ISL+w.OSL)
	return f
}

// gpusNeeded is 0 without a demand, and infinite without the throughput that it is for.
func (q Question) gpusNeeded(f metric.Figures, userPace float64) float64 {
	gpus := 0.0
	if q.Demand > 0 {
		gpus = q.Demand / f.Throughput(q.Tokens)
	}
	if q.Users > 0 {
		gpus = max(gpus, q.Users*userPace/f.Throughput(metric.Output))
	}
	return gpus
}

// usersOnAReplica returns the load of the users asked for or, with none, of those
// that the fleet serves. It is 0 unless the point is faster than asked: only then
// is a user charged less than the measured ones took.
func (q Question) usersOnAReplica(o *Offer) int64 {
	switch {
	case q.Interactivity == 0 || o.Interactivity <= q.Interactivity:
		return 0
	case q.Users > 0 && o.Capacity != nil:
		return int64(math.Ceil(q.Users / float64(o.Capacity.Replicas)))
	case o.Fleet != nil && o.Fleet.Replicas > 0:
		return o.Fleet.Users / o.Fleet.Replicas
	}
	return 0
}

// whyMoreReplicas explains an entry that needs more replicas than the users over its
// concurrency, and is otherwise empty. To size by concurrency would reward a long queue.
func (r Ranking) whyMoreReplicas(e Entry) string {
	users, pace := r.Question.Users, r.userPace(e.Offer)
	if users == 0 || e.Capacity == nil || e.Conc == 0 {
		return ""
	}
	forUsers := newCapacity(Question{Users: users}.gpusNeeded(e.figures, pace), e.Point.GPUs, e.figures, r.Question.Tier)
	byConc := int64(math.Ceil(users / float64(e.Conc)))
	if forUsers == nil || forUsers.Replicas != e.Capacity.Replicas || forUsers.Replicas <= byConc {
		return ""
	}
	return fmt.Sprintf("%s needs %d replicas, and not the %d that its concurrency of %d suggests: %s users at %s tok/s each take %s output tok/s, and a replica gives %s. "+
		"Not all the requests that it holds receive tokens at once, since some wait for their first.",
		e.Name, forUsers.Replicas, byConc, e.Conc, strconv.FormatFloat(users, 'f', -1, 64), numeral.Amount(pace), numeral.Amount(users*pace),
		numeral.Amount(e.figures.Throughput(metric.Output)*float64(e.Point.GPUs)))
}

// newCapacity rounds GPUs up to whole replicas. It is nil if they are none, or cannot be counted.
func newCapacity(needed float64, gpusPerReplica int, f metric.Figures, tier string) *Capacity {
	if needed == 0 || needed > mostGPUs || gpusPerReplica < 1 {
		return nil
	}
	replicas := max(1, math.Ceil(needed/float64(gpusPerReplica)-roundingSlack))
	gpus := replicas * float64(gpusPerReplica)
	return &Capacity{int64(replicas), int64(gpus), gpus * f.USDPerHour(tier) * hoursPerMonth, gpus * f.KW()}
}

// A Fleet is what a budget of power buys.
type Fleet struct {
	// Replicas are whole copies of the point's deployment. There are none if one
	// draws more than the budget.
	Replicas        int64   `json:"replicas"`
	ReplicaKW       float64 `json:"replica_kw"`
	GPUs            int64   `json:"gpus"`
	TokensPerSecond float64 `json:"tokens_per_second"` // input plus output
	Users           int64   `json:"users,omitzero"`
	USDPerHour      float64 `json:"usd_per_hour,omitzero"`
	USDPerMonth     float64 `json:"usd_per_month,omitzero"`
}

// NewFleet is nil without a budget, or if the power of a GPU is unknown.
func NewFleet(megawatts float64, gpusPerReplica int, f metric.Figures, tier string, userPace float64) *Fleet {
	replicaKW := float64(gpusPerReplica) * f.KW()
	if megawatts == 0 || replicaKW == 0 {
		return nil
	}
	replicas := math.Floor(1000*megawatts/replicaKW + roundingSlack)
	gpus := replicas * float64(gpusPerReplica)
	perHour := gpus * f.USDPerHour(tier)
	return &Fleet{
		Replicas: int64(replicas), ReplicaKW: replicaKW, GPUs: int64(gpus), TokensPerSecond: gpus * f.Throughput(metric.Total),
		Users: int64(min(gpus*f.Throughput(metric.Output)/userPace, 1e18)), USDPerHour: perHour, USDPerMonth: perHour * hoursPerMonth,
	}
}
