package curve_test

import (
	"math"
	"testing"

	"github.com/infersweep/infersweep/internal/report/curve"
)

func TestASplineNeverOvershootsBetweenInnerKnots(t *testing.T) {
	s := curve.NewSpline([]float64{0, 1, 2, 3}, []float64{10, 10, 2, 2})
	// Both inner slopes are zero, so the middle piece is 10 - 8(3t² - 2t³).
	for x, want := range map[float64]float64{-1: 10, 0.5: 10, 1.25: 8.75, 1.5: 6, 2: 2, 2.5: 2, 9: 2} {
		if got := s.At(x); math.Abs(got-want) > 1e-12 {
			t.Errorf("at %g: got %g, want %g", x, got, want)
		}
	}
}
