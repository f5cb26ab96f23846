package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// McNemar returns the chance of a split at least this uneven, if a question
// that flips is as likely to go either way.
func McNemar(lost, gained int) float64 {
	if lost == gained {
		return 1
	}
	// The binomial distribution's lower tail is an incomplete beta function.
	tail := mathext.RegIncBeta(float64(max(lost, gained)), float64(min(lost, gained)+1), 0.5)
	return math.Min(1, 2*tail)
}
