package compare

import "github.com/infersweep/infersweep/internal/report/store"

// Baselines returns the valid point of a curve that each of some planned points
// would be paired with, or nil.
func Baselines(planned []store.Entry, c store.Curve) []*store.Entry {
	return match(planned, []store.Curve{c}, true)
}

// Vote judges a curve by the changes of its points' throughput, as shares. It also
// returns their median, or nil if there are none.
func Vote(changes []float64) (Verdict, *float64) {
	var c Curve
	for _, change := range changes {
		c.Pairs = append(c.Pairs, Pair{Throughput: Change{Change: change}})
	}
	c.vote()
	return c.Verdict, c.MedianChange
}
