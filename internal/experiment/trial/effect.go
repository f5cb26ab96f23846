package trial

import (
	"fmt"
	"math"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/experiment/infer"
	"github.com/infersweep/infersweep/internal/model"
)

// A Metric is a figure that setups can be compared by.
type Metric struct {
	Name string `json:"name"`
	// Key is its name in a record.
	Key  string `json:"key"`
	Unit string `json:"unit"`
}

// The metrics.
var (
	Throughput       = Metric{"throughput", model.TotalThroughput, "tok/s/GPU"}
	OutputThroughput = Metric{"output-throughput", model.OutputThroughput, "output tok/s/GPU"}
	Interactivity    = Metric{"interactivity", model.MedianInteractivity, "tok/s/user"}
	// RequestRate is the highest rate within the limits, which no one record has.
	RequestRate = Metric{Name: "request-rate", Unit: "req/s/GPU"}
	TTFT        = Metric{"ttft", model.MedianTTFT, "s to the first token"}
	Latency     = Metric{"latency", model.MedianE2EL, "s a request"}
)

// MetricNamed returns the metric with this name, or else [Throughput].
func MetricNamed(name string) Metric {
	for _, m := range []Metric{OutputThroughput, Interactivity, RequestRate, TTFT, Latency} {
		if m.Name == name {
			return m
		}
	}
	return Throughput
}

// Least is the smallest change that counts, unless the user says otherwise.
const Least = 0.02

// An Effect is a change of a figure, as a share of what it was.
type Effect struct {
	Change float64 `json:"change"`
	// Interval is absent where nothing was booted twice.
	Interval model.Interval `json:"interval,omitzero"`
	// Boots counts those of each side.
	Boots int `json:"boots"`
}

// NewEffect gives an estimate the interval that misses with probability alpha.
// It returns nil if there was no boot.
func NewEffect(e infer.Estimate, alpha float64) *Effect {
	if e.Rounds == 0 {
		return nil
	}
	effect := &Effect{Change: math.Expm1(e.Mean), Boots: e.Rounds}
	if low, high := e.Interval(alpha); !math.IsInf(math.Expm1(high), 0) {
		effect.Interval = model.Interval{math.Expm1(low), math.Expm1(high)}
	}
	return effect
}

func (e *Effect) String() string {
	switch {
	case e == nil:
		return "-"
	case e.Interval == model.Interval{}:
		return numeral.Change(e.Change)
	}
	return fmt.Sprintf("%s (%+.1f to %+.1f)", numeral.Change(e.Change), 100*e.Interval[0], 100*e.Interval[1])
}

// SimulatedNote goes with every finding on the simulated engine.
const SimulatedNote = "These results are simulated, and say nothing about real hardware."
