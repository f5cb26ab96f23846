package search

import (
	"math"
	"slices"
)

const (
	// A point is skipped only if it would be dominated even if it were this much
	// faster than expected, since two boots differ.
	leeway = 1.03
	// Neighbours that are this far apart, in interactivity or in concurrency, get a point between them.
	wideInSpeed, wideInConc = 1.6, 2.5
)

// nextForFrontier goes up the grid, and then fills the widest gaps.
func (q Question) nextForFrontier() int {
	for _, conc := range q.Grid {
		if q.Has(conc) || q.isPastFailures(conc) {
			continue
		}
		if _, dominated := q.dominator(conc); !dominated {
			return conc
		}
	}
	return q.leastKnown()
}

// isPastFailures reports whether the last two points below conc both failed.
func (q Question) isPastFailures(conc int) bool {
	below := where(q.Readings, func(r Reading) bool { return r.Conc < conc && slices.Contains(q.Grid, r.Conc) })
	return len(below) >= 2 && !slices.ContainsFunc(below[len(below)-2:], func(r Reading) bool { return r.valid() || r.Suspect })
}

// dominator returns a reading that would dominate the point at conc even if that
// turned out as well as it may. A ladder's slope mostly steepens, so the hope is
// that it goes on as in its last stretch.
func (q Question) dominator(conc int) (Reading, bool) {
	below := where(q.Readings, func(r Reading) bool { return r.valid() && r.Conc < conc && slices.Contains(q.Grid, r.Conc) })
	n := len(below)
	if n == 0 {
		return Reading{}, false
	}
	if n >= 3 { // one step without a gain may be a dip, and two are saturation
		peak := slices.MaxFunc(below[:n-2], byThroughput)
		if max(below[n-2].Throughput, below[n-1].Throughput) <= leeway*peak.Throughput {
			return peak, true
		}
	}
	hoped := below[n-1]
	rise := 1.0
	if n >= 2 && growth(below[n-2], hoped) >= healthyGrowth {
		before := below[n-2]
		rise = min(1, growth(before, hoped))
		slope := math.Log(hoped.Interactivity/before.Interactivity) / math.Log(ratio(hoped.Conc, before.Conc))
		hoped.Interactivity *= math.Pow(ratio(conc, hoped.Conc), min(0, slope))
	}
	hoped.Throughput *= math.Pow(ratio(conc, hoped.Conc), rise)
	for _, r := range q.Rivals {
		if r.Throughput >= leeway*hoped.Throughput && r.Interactivity >= leeway*hoped.Interactivity {
			return r, true
		}
	}
	return Reading{}, false
}

// leastKnown returns the middle of the widest gap beside a point of the frontier. A
// gap that ends in a failure or a fall of throughput hides the knee, and counts as wide.
func (q Question) leastKnown() (conc int) {
	widest := 1.0
	for i := 1; i < len(q.Readings); i++ {
		a, b := q.Readings[i-1], q.Readings[i]
		if !q.onFrontier(a) && !q.onFrontier(b) || !a.valid() {
			continue
		}
		width := ratio(b.Conc, a.Conc) / wideInConc
		if b.Throughput < a.Throughput/leeway {
			width = ratio(b.Conc, a.Conc) / math.Sqrt(wideInConc)
		} else if q.onFrontier(b) && !q.hasRivalBetween(a, b) {
			width = max(width, a.Interactivity/b.Interactivity/wideInSpeed)
		}
		if midway := q.stepMidway(a.Conc, b.Conc); width > widest && midway > 0 {
			conc, widest = midway, width
		}
	}
	return conc
}

func (q Question) onFrontier(r Reading) bool {
	return r.valid() && !slices.ContainsFunc(slices.Concat(q.Readings, q.Rivals), func(other Reading) bool {
		return other.Throughput > r.Throughput && other.Interactivity > r.Interactivity
	})
}

// hasRivalBetween reports whether another ladder has a point of the frontier between two of this one.
func (q Question) hasRivalBetween(a, b Reading) bool {
	return slices.ContainsFunc(q.Rivals, func(r Reading) bool {
		return b.Interactivity < r.Interactivity && r.Interactivity < a.Interactivity && q.onFrontier(r)
	})
}
