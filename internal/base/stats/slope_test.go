package stats

import (
	"math"
	"testing"
)

func TestSlopeIsThatOfLeastSquares(t *testing.T) {
	// The line through the first and the last point has a slope of -1.
	if got := Slope([]float64{1, 2, 3, 4}, []float64{-1, -1, -4, -4}); math.Abs(got+1.2) > 1e-12 {
		t.Errorf("got %v, want -1.2", got)
	}
}

func TestVarianceIsThatOfThePopulation(t *testing.T) {
	if got := Variance([]float64{-1, -1, -4, -4}); got != 2.25 {
		t.Errorf("got %v, want 2.25", got)
	}
}
