// Package curve turns measured points into the curves that people compare.
//
// A curve holds the points of one model, hardware, framework, precision and
// workload, across topologies. Simulated points never share a curve with real
// ones, nor do points with different labels. No point replaces another: two
// configs that differ only in their recipe both stay.
//
// A point dominates another if it is at least as good on both axes, and better
// on one. The frontier holds the valid points that no valid point dominates.
// A point that lacks a value on either axis has no place on the chart.
package curve

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
)

// An Axis is a metric and the direction in which it gets better.
type Axis struct {
	Metric        string
	LowerIsBetter bool
}

// The axes of the usual chart, both in tokens a second: input plus output for
// each GPU, and output for each user.
var (
	Throughput    = Axis{Metric: model.TotalThroughput}
	Interactivity = Axis{Metric: model.MedianInteractivity}
)

// Value returns p's place on an axis, if it has a finite, positive one.
func (p Member) Value(a Axis) (float64, bool) {
	v := p.Metrics[a.Metric]
	return v, v > 0 && !math.IsInf(v, 0)
}

// A Curve is the valid and the suspect points of one key.
type Curve struct {
	Key
	Points []Member
}

// Group gathers points into curves, in the order of [Key.Compare], with
// their points in that of [Member.Compare]. Failed points are left out.
func Group(points []Member) []Curve {
	groups := map[Key][]Member{}
	for _, p := range points {
		if p.Verdict != model.Failed {
			groups[p.Curve()] = append(groups[p.Curve()], p)
		}
	}
	var curves []Curve
	for _, key := range slices.SortedFunc(maps.Keys(groups), Key.Compare) {
		slices.SortStableFunc(groups[key], Member.Compare)
		curves = append(curves, Curve{key, groups[key]})
	}
	return curves
}

// Frontier returns the indexes in points of those on the frontier, in order of
// rising x. Of points that are equal on both axes, it has the first.
func Frontier(points []Member, x, y Axis) []int {
	var places []Place
	for i, p := range points {
		px, hasX := p.Value(x)
		py, hasY := p.Value(y)
		if hasX && hasY && p.Verdict == model.Valid {
			places = append(places, Place{i, px, py})
		}
	}
	frontier := []int{}
	for _, p := range Undominated(places, x.LowerIsBetter, y.LowerIsBetter) {
		frontier = append(frontier, p.Index)
	}
	return frontier
}

// A Place is where the point with some index lies on a chart.
type Place struct {
	Index int
	X, Y  float64
}

// Undominated returns the places that no other dominates, in order of rising x.
func Undominated(places []Place, lowerX, lowerY bool) []Place {
	bestFirst := slices.Clone(places)
	slices.SortStableFunc(bestFirst, func(a, b Place) int { return cmp.Or(Better(a.X, b.X, lowerX), Better(a.Y, b.Y, lowerY)) })
	var kept []Place
	for _, p := range bestFirst {
		if kept == nil || Better(p.Y, kept[len(kept)-1].Y, lowerY) < 0 {
			kept = append(kept, p)
		}
	}
	if !lowerX {
		slices.Reverse(kept)
	}
	return kept
}

// Better orders two values with the better one first.
func Better(a, b float64, lowerIsBetter bool) int {
	if lowerIsBetter {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(b, a)
}
