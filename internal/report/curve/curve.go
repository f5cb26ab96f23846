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

// Value returns the figure with this name, if it is finite and positive, as a chart needs it.
func (m Member) Value(metric string) (float64, bool) {
	v := m.Metrics[metric]
	return v, v > 0 && !math.IsInf(v, 0)
}

// A Curve is the valid and the suspect points of one key.
type Curve struct {
	Key
	Points []Member
}

// Group gathers points into curves, in the order of [Key.Compare], with
// their points in that of [Member.Compare]. Failed points are left out.
func Group(points []model.Point) []Curve {
	groups := map[Key][]Member{}
	for _, point := range points {
		p := NewMember(point)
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

// Frontier returns the indexes in points of those on the frontier of two metrics, in
// order of rising x. Of points that are equal on both axes, it has the first.
func Frontier(points []Member, x, y string) []int {
	var places []Place
	for i, p := range points {
		px, hasX := p.Value(x)
		py, hasY := p.Value(y)
		if hasX && hasY && p.Verdict == model.Valid {
			places = append(places, Place{i, px, py})
		}
	}
	xMetric, _ := model.LookupMetric(x)
	yMetric, _ := model.LookupMetric(y)
	frontier := []int{}
	for _, p := range Undominated(places, xMetric.LowerIsBetter, yMetric.LowerIsBetter) {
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
