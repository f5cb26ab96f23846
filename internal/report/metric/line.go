package metric

import (
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/report/curve"
)

// A Stretch is a piece of the line that a chart draws along a frontier. It has
// at each x the value that a ranking takes there.
type Stretch struct {
	// From has the lower x. Between the two, y follows [curve.Between].
	From, To curve.Place
	// Frontier indexes those given to [Envelope].
	Frontier int
	// Point indexes the points of that frontier's curve. It is the nearest that is at least as fast.
	Point int
	// Flat is set where nothing is interpolated, and y is that of Point: over a
	// wide gap, and short of a frontier's slowest point.
	Flat bool
}

// At returns y at an x within the stretch.
func (s Stretch) At(x float64) float64 {
	switch x {
	case s.From.X:
		return s.From.Y
	case s.To.X:
		return s.To.Y
	}
	return curve.Between(s.From, s.To, x)
}

// Path returns pairs of x and y, so close that straight lines between them follow the stretch on any scale.
func (s Stretch) Path() [][2]float64 {
	const steps = 8
	path := [][2]float64{{s.From.X, s.From.Y}}
	for i := 1.0; i < steps && !s.Flat; i++ {
		x := s.From.X + (s.To.X-s.From.X)*i/steps
		path = append(path, [2]float64{x, s.At(x)})
	}
	return append(path, [2]float64{s.To.X, s.To.Y})
}

func (s Stretch) within(low, high float64) Stretch {
	s.From, s.To = curve.Place{X: low, Y: s.At(low)}, curve.Place{X: high, Y: s.At(high)}
	return s
}

func flat(p curve.Place, low, high float64) Stretch {
	return Stretch{From: curve.Place{X: low, Y: p.Y}, To: curve.Place{X: high, Y: p.Y}, Point: p.Index, Flat: true}
}

// Line returns a stretch for each two neighbours of a frontier that lies along x.
func (f Frontier) Line(x XAxis) []Stretch {
	var line []Stretch
	for i := 1; i < len(f.Places); i++ {
		low, high := f.Places[i-1], f.Places[i]
		faster := high
		if x.LowerIsBetter {
			faster = low
		}
		if curve.WideGap(low, high) {
			line = append(line, flat(faster, low.X, high.X))
		} else {
			line = append(line, Stretch{From: low, To: high, Point: faster.Index})
		}
	}
	return line
}

// Envelope returns the best that any of some frontiers gives at each x, in order
// of rising x. A point also serves those who ask for less speed, so a frontier's
// slowest point counts back to the slowest of them all. If that point is the best
// of all, its stretch has no length.
func Envelope(fronts []Frontier, x XAxis, y Metric) []Stretch {
	var edges []float64
	for _, f := range fronts {
		for _, p := range f.Places {
			edges = append(edges, p.X)
		}
	}
	if edges == nil {
		return nil
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	var all []Stretch
	for i, f := range fronts {
		for _, s := range f.lineWithin(x, edges[0], edges[len(edges)-1]) {
			s.Frontier = i
			all = append(all, s)
		}
	}
	// The slow end is a span of its own, since a lone point may stand there.
	if x.LowerIsBetter {
		edges = append(edges, edges[len(edges)-1])
	} else {
		edges = slices.Insert(edges, 0, edges[0])
	}
	var envelope []Stretch
	for i := 1; i < len(edges); i++ {
		for _, s := range bestOf(all, edges[i-1], edges[i], y) {
			envelope = extend(envelope, s)
		}
	}
	return envelope
}

// lineWithin is [Frontier.Line], carried on flat to the slow end of a range.
// That stretch comes first, so that it wins a tie with its neighbour.
func (f Frontier) lineWithin(x XAxis, low, high float64) []Stretch {
	if len(f.Places) == 0 {
		return nil
	}
	if x.LowerIsBetter {
		slowest := f.Places[len(f.Places)-1]
		return slices.Insert(f.Line(x), 0, flat(slowest, slowest.X, high))
	}
	return slices.Insert(f.Line(x), 0, flat(f.Places[0], low, f.Places[0].X))
}

// bestOf returns the best of some stretches from low to high, between which none starts or ends.
func bestOf(all []Stretch, low, high float64, y Metric) (best []Stretch) {
	rivals := slices.DeleteFunc(slices.Clone(all), func(s Stretch) bool { return s.From.X > low || s.To.X < high })
	// lead is how far a is ahead of b at x. It is linear in x, so two stretches cross at most once.
	lead := func(a, b Stretch, x float64) float64 {
		if y.LowerIsBetter {
			a, b = b, a
		}
		return math.Log(a.At(x) / b.At(x))
	}
	leader := slices.MinFunc(rivals, func(a, b Stretch) int { return curve.Better(a.At(low), b.At(low), y.LowerIsBetter) })
	for {
		until, next := high, leader
		for _, rival := range rivals {
			behind, ahead := max(0, lead(leader, rival, low)), lead(rival, leader, high)
			if ahead <= 0 {
				continue
			}
			if crossing := low + (high-low)*behind/(behind+ahead); crossing < until {
				until, next = crossing, rival
			}
		}
		if until > low || until == high {
			best = append(best, leader.within(low, until))
		}
		if until == high {
			return best
		}
		low, leader = until, next
	}
}

// extend adds s to a line, as a part of its last stretch if that is of the same point.
func extend(line []Stretch, s Stretch) []Stretch {
	if len(line) > 0 {
		last := &line[len(line)-1]
		if last.Frontier == s.Frontier && last.Point == s.Point {
			last.To = s.To
			return line
		}
	}
	return append(line, s)
}

// Crowded reports whether a linear scale from zero would press half of some values
// into its lowest fifth. A logarithmic one is then the usual choice.
func Crowded(values []float64) bool {
	if len(values) == 0 {
		return false
	}
	sorted := slices.Sorted(slices.Values(values))
	return sorted[len(sorted)-1] > 5*sorted[len(sorted)/2]
}
