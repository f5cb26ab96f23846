package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// StudentT returns how many standard errors, estimated with df degrees of
// freedom, a mean exceeds in either direction with probability alpha.
func StudentT(df int, alpha float64) float64 {
	return math.Sqrt(float64(df) * (1/mathext.InvRegIncBeta(float64(df)/2, 0.5, alpha) - 1))
}
