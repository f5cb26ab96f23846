package curve

import (
	"math"
	"slices"
)

// A Spline is Steffen's monotone cubic (Astron. Astrophys. 239, 443) through
// some knots, with upstream's slopes at the two ends.
type Spline struct{ xs, ys, slopes []float64 }

// NewSpline takes at least one knot, in order of strictly rising x.
func NewSpline(xs, ys []float64) Spline {
	last := len(xs) - 1
	slopes := make([]float64, len(xs))
	if last == 0 {
		return Spline{xs, ys, slopes}
	}
	secant := func(i int) float64 { return (ys[i+1] - ys[i]) / (xs[i+1] - xs[i]) }
	for i := 1; i < last; i++ {
		left, right := secant(i-1), secant(i)
		if left*right > 0 {
			parabola := (left*(xs[i+1]-xs[i]) + right*(xs[i]-xs[i-1])) / (xs[i+1] - xs[i-1])
			slopes[i] = math.Copysign(min(2*math.Abs(left), 2*math.Abs(right), math.Abs(parabola)), left)
		}
	}
	// With two knots the first slope is taken against a second of zero, so the
	// line bows. Upstream's figures depend on that.
	slopes[0] = (3*secant(0) - slopes[1]) / 2
	slopes[last] = (3*secant(last-1) - slopes[last-1]) / 2
	return Spline{xs, ys, slopes}
}

// At returns the value at x. Beyond the knots, it is that of the nearest.
func (s Spline) At(x float64) float64 {
	i, onKnot := slices.BinarySearch(s.xs, x)
	if onKnot || i == 0 || i == len(s.xs) {
		return s.ys[min(i, len(s.xs)-1)]
	}
	width := s.xs[i] - s.xs[i-1]
	t := (x - s.xs[i-1]) / width
	u := 1 - t
	return s.ys[i-1] + (s.ys[i]-s.ys[i-1])*t*t*(3-2*t) + width*t*u*(s.slopes[i-1]*u-s.slopes[i]*t)
}
