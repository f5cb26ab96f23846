package compare

import (
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/store"
)

// sameRow leaves out the count of GPUs on one server, which follows from the
// rest and which upstream has reckoned in several ways.
func sameRow(a, b store.Entry) bool {
	return a.PlannedLoad() == b.PlannedLoad() && a.SpecMethod == b.SpecMethod && (!a.Disagg || a.GPUs == b.GPUs) && a.DescribeTopology() == b.DescribeTopology()
}

// judged reports whether a point may be paired. That a load was not sustained is a
// finding, though no ranking takes the point.
func judged(p store.Entry) bool { return p.Verdict == model.Valid || !p.Sustained() }

// match finds for each point its latest counterpart in history, or nil. None
// serves twice. Several configs may measure one row, so a point goes first to
// its own config, and then, within a run, to its own recipe.
func match(points []store.Entry, history []store.Curve, onlyValid bool) []*store.Entry {
	found, taken := make([]*store.Entry, len(points)), map[int64]bool{}
	usable := func(p, other store.Entry) bool {
		return sameRow(p, other) && (!onlyValid || judged(other))
	}
	take := func(i int, c store.Curve, fits func(p, other store.Entry) bool) {
		for j, other := range c.Points {
			if found[i] == nil && !taken[other.ID] && usable(points[i], other) && fits(points[i], other) {
				found[i], taken[other.ID] = &c.Points[j], true
			}
		}
	}
	for i, p := range points {
		for age := len(history) - 1; age >= 0 && found[i] == nil && p.ConfigKey != ""; age-- {
			take(i, history[age], func(p, other store.Entry) bool { return p.ConfigKey == other.ConfigKey })
		}
	}
	for _, fits := range []func(p, other store.Entry) bool{
		func(p, other store.Entry) bool { return p.RecipeFingerprint == other.RecipeFingerprint },
		func(store.Entry, store.Entry) bool { return true },
	} {
		for i, p := range points {
			for age := len(history) - 1; age >= 0 && found[i] == nil; age-- {
				if slices.ContainsFunc(history[age].Points, func(other store.Entry) bool { return usable(p, other) }) {
					take(i, history[age], fits)
					break
				}
			}
		}
	}
	return found
}
