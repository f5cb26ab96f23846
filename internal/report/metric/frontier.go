package metric

import (
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/curve"
)

// A Frontier is the frontier of some points on two axes.
type Frontier struct {
	// Places are in order of rising x, and index the points given.
	Places  []curve.Place
	figures []Figures
}

// NewFrontier returns the frontier of the valid points that have a value on both
// axes. Where end-to-end interactivity was measured, a point must also be on that
// frontier: else it could look fast by making its
// users wait for the first token.
func NewFrontier(points []curve.Member, x XAxis, y Metric, prices hardware.Table) Frontier {
	figures := make([]Figures, len(points))
	var eligible []curve.Place
	for i, p := range points {
		figures[i] = FiguresOf(p, prices)
		if v, ok := y.Of(figures[i]); ok && p.Verdict == model.Valid {
			eligible = append(eligible, curve.Place{Index: i, Y: v})
		}
	}
	along := func(x XAxis) []curve.Place {
		var places []curve.Place
		for _, p := range eligible {
			if v, ok := x.Of(points[p.Index]); ok {
				places = append(places, curve.Place{Index: p.Index, X: v, Y: p.Y})
			}
		}
		return curve.Undominated(places, x.LowerIsBetter, y.LowerIsBetter)
	}
	if endToEnd := along(x.In(Normalized)); endToEnd != nil {
		eligible = endToEnd
	}
	f := Frontier{Places: along(x)}
	for _, p := range f.Places {
		f.figures = append(f.figures, figures[p.Index])
	}
	return f
}

// FrontierFor returns the frontier from which y is read at a target. For all that
// follows from throughput it is that of total throughput, so that the figures
// at one target belong together.
func FrontierFor(points []curve.Member, x XAxis, y Metric, prices hardware.Table) Frontier {
	return NewFrontier(points, x, y.Along(), prices)
}

// Along returns the metric on the y axis of [FrontierFor].
func (m Metric) Along() Metric {
	if m.Measured() {
		return m
	}
	return All[0]
}

// Indexes returns those of the points on the frontier. It is never nil.
func (f Frontier) Indexes() []int {
	indexes := []int{}
	for _, p := range f.Places {
		indexes = append(indexes, p.Index)
	}
	return indexes
}

// Range returns the lowest and highest x of a frontier that is not empty.
func (f Frontier) Range() [2]float64 { return [2]float64{f.Places[0].X, f.Places[len(f.Places)-1].X} }

// A Basis says where a reading comes from.
type Basis string

// The bases. A target below or above the range is read at the nearest end.
const (
	AtPoint      Basis = "measured"
	Interpolated Basis = "interpolated"
	BelowRange   Basis = "below_range"
	AboveRange   Basis = "above_range"
	// InWideGap is for an answer that gives no value between two points so far apart.
	InWideGap Basis = "wide_gap"
)

// InRange reports whether the reading is at the target that was asked for.
func (b Basis) InRange() bool { return b == AtPoint || b == Interpolated }

// A Reading is a frontier's figures at one x.
type Reading struct {
	Basis   Basis
	X       float64
	Figures Figures
	// Low and High are the points on either side, or both the one that was read.
	Low, High curve.Place
}

// At reads a frontier that is not empty, by [curve.Between]. A figure is
// interpolated only if the points on both sides have it.
func (f Frontier) At(x float64) Reading {
	high, onPoint := slices.BinarySearchFunc(f.Places, x, func(p curve.Place, x float64) int { return curve.Better(p.X, x, true) })
	point := func(basis Basis, i int) Reading {
		return Reading{basis, f.Places[i].X, f.figures[i], f.Places[i], f.Places[i]}
	}
	switch {
	case onPoint:
		return point(AtPoint, high)
	case high == 0:
		return point(BelowRange, 0)
	case high == len(f.Places):
		return point(AboveRange, high-1)
	}
	r := Reading{Interpolated, x, Figures{}, f.Places[high-1], f.Places[high]}
	for name, atHigh := range f.figures[high] {
		if atLow := f.figures[high-1][name]; atLow > 0 {
			r.Figures[name] = curve.Between(curve.Place{X: r.Low.X, Y: atLow}, curve.Place{X: r.High.X, Y: atHigh}, x)
		}
	}
	return r
}

// SplineAt is [Frontier.At] by upstream's spline, which flatters. It is only for
// routes that promise upstream's numbers.
func (f Frontier) SplineAt(x float64) Reading {
	r := f.At(x)
	if r.Basis != Interpolated {
		return r
	}
	for name := range r.Figures {
		var xs, ys []float64
		for i, p := range f.Places {
			if v, ok := f.figures[i][name]; ok {
				xs, ys = append(xs, p.X), append(ys, v)
			}
		}
		r.Figures[name] = min(max(curve.NewSpline(xs, ys).At(x), slices.Min(ys)), slices.Max(ys))
	}
	return r
}
