package plot

import (
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/report/metric"
)

// A scale runs from low to high. It is linear if low is zero, and else logarithmic.
type scale struct{ low, high float64 }

// newScale returns a scale with round ticks that holds some positive values.
func newScale(values []float64) scale {
	high := roundUp(slices.Max(values))
	if !metric.Crowded(values) {
		return scale{0, high}
	}
	perTick := 2.0
	for high/math.Pow(perTick, ticks) > slices.Min(values) {
		perTick *= 2
	}
	return scale{high / math.Pow(perTick, ticks), high}
}

// roundUp returns the end of an axis that holds v and has round ticks.
func roundUp(v float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(v/ticks)))
	for _, step := range []float64{1, 1.5, 2, 2.5, 3, 4, 5, 6, 8} {
		if step*unit*ticks >= v {
			return step * unit * ticks
		}
	}
	return 10 * unit * ticks
}

// share returns how far along the scale v lies, from 0 to 1.
func (s scale) share(v float64) float64 {
	if s.low == 0 {
		return v / s.high
	}
	return math.Log(v/s.low) / math.Log(s.high/s.low)
}

// value is the inverse of share.
func (s scale) value(share float64) float64 {
	if s.low == 0 {
		return s.high * share
	}
	return s.low * math.Pow(s.high/s.low, share)
}

// remark is what the name of the axis must add.
func (s scale) remark() string {
	if s.low == 0 {
		return ""
	}
	return ", log scale"
}
