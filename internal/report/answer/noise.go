package answer

import (
	"math"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/metric"
	"github.com/infersweep/infersweep/internal/report/store"
)

const (
	// repeatNoise is for one measurement. Two of them differ by 3%, as nine in ten
	// nightly repeats of upstream's points do at most.
	repeatNoise = 0.03 / math.Sqrt2
	// gapNoise is the error of the spline midway between two points, as a share
	// of the logarithm of their ratio. It is set so that the noise covers nine in
	// ten points that are left out of real frontiers.
	gapNoise = 0.3
	// wideGap is the ratio of interactivities past which the spline tends to flatter.
	wideGap = 2
)

// A Lead is how far an entry is ahead of the next.
type Lead struct {
	// Over is the ID of the next entry.
	Over string `json:"over"`
	// Margin is the larger of the two values over the smaller, less one. Noise is
	// the margin that chance and interpolation could make.
	Margin      float64 `json:"margin"`
	Noise       float64 `json:"noise"`
	BeyondNoise bool    `json:"beyond_noise"`
}

func newLead(ahead, behind Entry) *Lead {
	l := Lead{Over: behind.ID, Margin: max(ahead.Value, behind.Value)/min(ahead.Value, behind.Value) - 1}
	l.Noise = math.Expm1(math.Hypot(ahead.Noise, behind.Noise))
	l.BeyondNoise = l.Margin > l.Noise
	return &l
}

// noise returns the uncertainty of a reading, as the logarithm of a ratio. It adds, as independent
// errors, the change from one boot to the next, the wider of its points'
// intervals, and the error of interpolation.
func noise(points []store.Entry, at metric.Reading, x metric.XAxis, y metric.Metric) float64 {
	spread := func(name string) float64 {
		return max(halfWidth(points[at.Low.Index].Intervals[name]), halfWidth(points[at.High.Index].Intervals[name]))
	}
	n := math.Hypot(repeatNoise, max(spread(y.Source()), spread(metric.All[0].Source())))
	if at.Basis != metric.Interpolated {
		return n
	}
	rise, width := math.Log(at.High.Y/at.Low.Y), math.Log(at.High.X/at.Low.X)
	gap, t := math.Abs(rise), math.Log(at.X/at.Low.X)/width
	// An error in x moves y along the slope, but no further than the next point.
	sideways := min(gap, spread(x.Metric)*gap/width)
	// Real frontiers sag. Over a wide gap, a power law lies far below the spline.
	sag := 0.0
	if v, ok := y.Along().Of(at.Figures); ok {
		sag = math.Log(v/at.Low.Y) - t*rise
	}
	return math.Hypot(math.Hypot(n, sideways), math.Hypot(gapNoise*gap*4*t*(1-t), sag))
}

func around(value, noise float64) model.Interval {
	return model.Interval{value * math.Exp(-noise), value * math.Exp(noise)}
}

func halfWidth(in model.Interval) float64 {
	if in[1] <= 0 {
		return 0
	}
	return (in[1] - in[0]) / (in[1] + in[0])
}
