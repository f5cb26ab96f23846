package compare

import (
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
)

// Speed is the figure that a point of a fixed load votes on: its throughput or, at a
// given rate, one over its median latency. It is 0 unless the point is valid and sustained.
func Speed(m curve.Member) float64 {
	latency, hasLatency := m.Value(model.MedianE2EL)
	switch {
	case m.Verdict != model.Valid || !m.Sustained():
		return 0
	case m.Rate == 0:
		return m.Metrics[m.ThroughputName()]
	case hasLatency:
		return 1 / latency
	}
	return 0
}

// Baselines returns the point of a curve that each of some planned points
// would be paired with, or nil.
func Baselines(planned []store.Entry, c store.Curve) []*store.Entry {
	return match(planned, []store.Curve{c}, true)
}

// Vote judges a curve by the changes of its points' [Speed], as shares. It also
// returns their median, or nil if there are none.
func Vote(changes []float64) (Verdict, *float64) {
	var c Curve
	for _, change := range changes {
		c.Pairs = append(c.Pairs, Pair{speed: change, votes: true})
	}
	c.vote()
	return c.Verdict, c.MedianChange
}
