package curve_test

import (
	"math"
	"testing"

	"github.com/infersweep/infersweep/internal/report/curve"
)

func TestBetweenTwoPlacesEqualStepsInXAreEqualRatiosInY(t *testing.T) {
	slow, fast := curve.Place{X: 10, Y: 800}, curve.Place{X: 40, Y: 100}
	for x, want := range map[float64]float64{10: 800, 20: 400, 30: 200, 40: 100} {
		if got := curve.Between(slow, fast, x); math.Abs(got-want) > 1e-9 {
			t.Errorf("at %g: got %g, want %g", x, got, want)
		}
		if got := curve.Reaches(slow, fast, want); math.Abs(got-x) > 1e-9 {
			t.Errorf("%g is reached at %g, want %g", want, got, x)
		}
	}
}

func TestAGapIsWideOnEitherAxis(t *testing.T) {
	slow := curve.Place{X: 10, Y: 800}
	for fast, want := range map[curve.Place]bool{{X: 20, Y: 200}: false, {X: 21, Y: 700}: true, {X: 11, Y: 199}: true} {
		if curve.WideGap(slow, fast) != want || curve.WideGap(fast, slow) != want {
			t.Errorf("%+v: want %v", fast, want)
		}
	}
}
