package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// McNemar returns the chance of a split at least this uneven, if a question
// that flips is as likely to go either way.
func McNemar(lost, gained int) float64 {
	if lost == gained {
		return 1
	}
	coin := distuv.Binomial{N: float64(lost + gained), P: 0.5}
	return math.Min(1, 2*coin.CDF(float64(min(lost, gained))))
}
