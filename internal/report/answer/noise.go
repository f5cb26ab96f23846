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
	// gapNoise is the error of interpolation midway between two points, as a share
	// of the logarithm of their ratio. It is set so that the noise covers nine in
	// ten points that are left out of real frontiers.
	gapNoise = 0.3
	// oneBootDoubt is how far a figure from one boot is taken to be off at the most, on a
	// machine whose noise is unknown. It is seven times repeatNoise.
	oneBootDoubt = 0.15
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
	// OneBoot is set if we measured either entry on one boot. The noise between
	// boots of that machine is then unknown, and only a large lead is beyond it.
	OneBoot bool `json:"one_boot,omitempty"`
	// Unbounded is set if the next entry missed at no rate, and so may serve any more.
	Unbounded bool `json:"unbounded,omitempty"`
}

func (l Lead) exceedsNoise() bool { return l.Margin > l.Noise && !l.Unbounded }

func (r Ranking) lead(ahead, behind Entry) *Lead {
	l := Lead{Over: behind.ID, OneBoot: ahead.oneBoot || behind.oneBoot}
	l.Margin = max(ahead.RankValue, behind.RankValue)/min(ahead.RankValue, behind.RankValue) - 1
	worse, _ := r.doubts(ahead)
	_, better := r.doubts(behind)
	l.Noise = math.Expm1(math.Hypot(worse, better))
	if behind.Point.Rate > 0 {
		// The rate at which it missed was measured, so to reach that is to lead.
		l.Noise = math.Expm1(max(math.Hypot(worse, behind.Noise), better-roundingSlack))
		l.Unbounded = behind.neverMissed()
	}
	l.BeyondNoise = l.exceedsNoise() && (!l.OneBoot || apart(ahead.anyBoot, behind.anyBoot))
	return &l
}

func apart(a, b model.Interval) bool { return a[1] < b[0] || b[1] < a[0] }

// overAnyBoot returns the offer's Interval, with room for another boot if it had only one.
func (o *Offer) overAnyBoot() model.Interval {
	if !o.oneBoot {
		return o.Interval
	}
	return withOneBootDoubt(o.Interval)
}

func withOneBootDoubt(in model.Interval) model.Interval {
	return model.Interval{in[0] / (1 + oneBootDoubt), in[1] * (1 + oneBootDoubt)}
}

// A OneBoot is a figure that was measured on a single boot. Within is its interval
// in that boot, or zero.
type OneBoot struct {
	Figure float64
	Within model.Interval
}

// FarFrom reports whether two figures differ by more than other boots could explain,
// as a ranking judges it.
func (a OneBoot) FarFrom(b OneBoot) bool { return apart(a.overAnyBoot(), b.overAnyBoot()) }

func (a OneBoot) overAnyBoot() model.Interval {
	return withOneBootDoubt(around(a.Figure, math.Hypot(repeatNoise, halfWidth(a.Within))))
}

// doubts returns how much worse and how much better an entry may be than it is
// ranked, as logarithms of ratios.
func (r Ranking) doubts(e Entry) (worse, better float64) {
	down, up := math.Log(e.RankValue/e.RankInterval[0]), math.Log(e.RankInterval[1]/e.RankValue)
	if r.Y.LowerIsBetter {
		return up, down
	}
	return down, up
}

// bootedOnce reports whether p is ours, and not pooled from several boots. For
// upstream's points, its nightly repeats give the noise.
func bootedOnce(p store.Entry) bool { return p.MethodVersion != 0 && p.Boots < 2 }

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
	return math.Hypot(math.Hypot(n, sideways), gapNoise*gap*4*t*(1-t))
}

func around(value, noise float64) model.Interval {
	return model.Interval{value * math.Exp(-noise), value * math.Exp(noise)}
}

func halfWidth(in model.Interval) float64 {
	switch {
	case in[1] <= 0:
		return 0
	case in[0] > 0:
		return math.Log(in[1]/in[0]) / 2
	}
	return (in[1] - in[0]) / (in[1] + in[0])
}
