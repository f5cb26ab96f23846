package answer

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/metric"
)

// Orders lists what curves can be ranked by, the usual one first.
var Orders = []string{
	string(metric.Cost), string(metric.Throughput), string(metric.PerMegawatt), string(metric.Energy), string(metric.MeasuredEnergy),
	string(metric.Rate), string(metric.Texts),
}

// TokenKinds lists the tokens that a ranking can count, the usual one first.
var TokenKinds = []string{metric.Total, metric.Output, metric.Input}

// A Question asks for a ranking. An empty string takes the usual choice, and a
// number that is zero sets no limit or demand.
type Question struct {
	By     string `json:"by"`
	Tokens string `json:"tokens"`
	Tier   string `json:"tier"`
	// Percentile is that of the limits.
	Percentile string `json:"percentile"`
	// Interactivity is the tokens a second that each user must get. A curve is
	// read there if it has close points on both sides, and Measured is not set.
	// Otherwise it gives its best point that is fast enough.
	Interactivity float64 `json:"interactivity,omitzero"`
	// MaxTTFT, in seconds, leaves out the points that are slower to start.
	MaxTTFT float64 `json:"max_ttft,omitzero"`
	// MaxLatency, in seconds, leaves out the points that are slower from end to end.
	MaxLatency float64 `json:"max_latency,omitzero"`
	// Measured asks for each curve's best point within the limits.
	Measured bool `json:"measured"`
	// Simulated asks for the simulated curves. It is set if there are no others.
	Simulated bool `json:"simulated"`

	// Demand is in tokens a second, of the kind counted, and Users are served at
	// once. Each entry's [Capacity] meets both, and a ranking by cost is of its bill.
	Demand float64 `json:"demand,omitzero"`
	Users  float64 `json:"users,omitzero"`
	// Megawatts asks for each entry's [Fleet].
	Megawatts float64 `json:"megawatts,omitzero"`
	// MaxCost, in dollars for a million tokens, asks how fast each curve can be within it.
	MaxCost float64 `json:"max_cost,omitzero"`

	// Adapt drops the parts that the workload has no use for, where they would be refused.
	// It is for a form that keeps its fields from one workload to the next.
	Adapt bool `json:"-"`
}

// maxNumber keeps every product of a question's numbers within an integer's range.
const maxNumber = 1e10

func checkNumber(name string, v float64) error {
	if math.IsNaN(v) || v < 0 || v > maxNumber {
		return wrong("%s is %g, and must be from 0 to %g", name, v, maxNumber)
	}
	return nil
}

// complete fills in the usual choices, and refuses what cannot be right.
func (q *Question) complete() error {
	choose := func(name string, value *string, allowed []string) error {
		*value = cmp.Or(*value, allowed[0])
		if !slices.Contains(allowed, *value) {
			return wrong("%s is %q: choose one of %s", name, *value, strings.Join(allowed, ", "))
		}
		return nil
	}
	return cmp.Or(
		choose("by", &q.By, Orders), choose("tokens", &q.Tokens, TokenKinds), choose("tier", &q.Tier, hardware.Tiers),
		checkNumber("interactivity", q.Interactivity), checkNumber("the limit on TTFT", q.MaxTTFT), checkNumber("demand", q.Demand),
		checkNumber("the limit on latency", q.MaxLatency),
		checkNumber("users", q.Users), checkNumber("megawatts", q.Megawatts), checkNumber("the limit on cost", q.MaxCost),
	)
}

// fit gives the question the usual order of a workload, and refuses what has no meaning there.
func (q *Question) fit(w model.Workload) error {
	if q.By == string(metric.Rate) && !w.Traffic.OpenLoop || q.By == string(metric.Texts) && w.Generates() {
		if !q.Adapt {
			return wrong("%s cannot be ranked by %s", w.Title(), q.By)
		}
		q.By = ""
	}
	if w.ByInteractivity() {
		return nil
	}
	q.By, q.Measured = cmp.Or(q.By, string(usualOrder(w).Kind)), true
	for _, part := range []struct {
		name    string
		value   *float64
		applies bool
	}{
		{"an interactivity", &q.Interactivity, w.Generates() && !q.Adapt}, {"a limit on TTFT", &q.MaxTTFT, w.Generates()},
		{"a count of users", &q.Users, false}, {"a budget of power", &q.Megawatts, false}, {"a cap on cost", &q.MaxCost, false},
	} {
		switch {
		case part.applies || *part.value == 0:
		case q.Adapt:
			*part.value = 0
		default:
			return diag.WithFix(wrong("%s has no meaning for %s", part.name, w.Title()), "leave it out, or choose another workload with --sequence")
		}
	}
	return nil
}

// usualOrder is that of a workload which is not read at an interactivity.
func usualOrder(w model.Workload) metric.Metric {
	if w.Traffic.OpenLoop {
		return metric.RatePerGPU
	}
	return metric.TextsPerGPU
}

func (q Question) hasDemand() bool { return q.Demand > 0 || q.Users > 0 }

func (q Question) byBill() bool { return q.hasDemand() && q.By == string(metric.Cost) }

func (q Question) metric(kind metric.Kind) metric.Metric {
	switch kind {
	case metric.Rate:
		return metric.RatePerGPU
	case metric.Texts:
		return metric.TextsPerGPU
	}
	m, _ := metric.Choose(kind, q.Tokens, q.Tier) // complete has checked them
	return m
}
