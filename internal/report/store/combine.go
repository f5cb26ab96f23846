package store

import (
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/result"
)

// Combine returns a curve as a run leaves it. before is the curve until then, and
// measured has the run's own points on it.
//
// Upstream's run replaces the curve, unless it is append-only. So does a run of
// ours that was published to replace. Any other run of ours replaces only the
// points that it validly measured, and the points of other configs stay. Where it
// launched a config in another way, the config's other points cannot stay beside
// the new ones. They go if the run is official, or measured the whole config
// validly. Otherwise the run is held back, and the curve stays as it was.
func Combine(before, measured Curve) Curve {
	run := measured.Run
	switch {
	case len(before.Points) == 0:
		return measured
	case run.AppendOnly && oneImage(slices.Concat(measured.Points, before.newest())) && !measured.ours():
		return measured.with(slices.DeleteFunc(slices.Clone(before.Points), func(p Point) bool {
			return slices.ContainsFunc(measured.Points, p.sameRow)
		}))
	case measured.replacesAll():
		return measured
	}
	m := merge(before, measured)
	// An experiment cannot be published, and each of its variants has a label and a curve of its own.
	variant := run.origin.Experiment && measured.Label != ""
	if len(m.outdated) > 0 && run.Standing != result.Official && !measured.wholeConfigs() && !variant {
		before.HeldBack = append(slices.Clip(before.HeldBack), run)
		return before
	}
	if len(m.added) == 0 && len(m.kept) == len(before.Points) {
		return before
	}
	measured.Points = m.added
	return measured.with(m.kept)
}

// with returns the curve with more points.
func (c Curve) with(points []Point) Curve {
	c.Points = slices.Concat(c.Points, points)
	slices.SortFunc(c.Points, comparePoints)
	return c
}

// newest returns the points of the curve's newest run.
func (c Curve) newest() []Point {
	return slices.DeleteFunc(slices.Clone(c.Points), func(p Point) bool { return p.Run.ID != c.Run.ID })
}

// ours reports whether we measured the curve's points, also where they came
// by way of an aggregate file or of the API.
func (c Curve) ours() bool {
	return slices.ContainsFunc(c.Points, func(p Point) bool { return p.MethodVersion != 0 })
}

// replacesAll reports whether a run's curve takes nothing from the one before it.
func (c Curve) replacesAll() bool {
	return c.Run.Replace || !c.ours() && !c.Run.AppendOnly
}

// wholeConfigs reports whether the run has a valid point for all that its configs have on the curve.
func (c Curve) wholeConfigs() bool {
	return c.Run.origin.WholeConfigs && !c.Run.Partial() && !slices.ContainsFunc(c.Points, Point.suspect)
}

func (p Point) suspect() bool { return p.Verdict != result.Valid }

// A merger sorts the points of a curve and of a run of ours by what becomes of them.
type merger struct {
	// added are the run's points that go on the curve, and kept the older ones that stay.
	added, kept []Point
	// outdated are the valid older points that were not measured again, of configs
	// that are now launched in another way.
	outdated []Point
}

func merge(before, measured Curve) (m merger) {
	again := remeasured(before.Points, measured.Points)
	changed := changedConfigs(before.Points, measured, again)
	hidden := map[int64]bool{}
	for _, old := range before.Points {
		now, found := again[old.ID]
		switch {
		case found && (!now.suspect() || old.suspect()):
		case changed[old.ConfigKey] && old.suspect():
		case changed[old.ConfigKey]:
			m.outdated = append(m.outdated, old)
		default:
			m.kept = append(m.kept, old)
			if found {
				hidden[now.ID] = true
			}
		}
	}
	m.added = slices.DeleteFunc(slices.Clone(measured.Points), func(p Point) bool { return hidden[p.ID] })
	return m
}

// sameConfig also holds for a point that names no config, since it may be of any,
// and for a config that was only renamed.
func sameConfig(a, b Point) bool {
	return a.ConfigKey == b.ConfigKey || a.ConfigKey == "" || b.ConfigKey == "" || sameFingerprint(a, b)
}

func sameFingerprint(a, b Point) bool { return a.Fingerprint != "" && a.Fingerprint == b.Fingerprint }

func sameTopology(a, b Point) bool { return a.Key == b.Key && a.Topology == b.Topology }

// remeasured returns, by the id of an old point, the new one that measured its
// row again. None serves twice, and the closest match goes first.
func remeasured(old, now []Point) map[int64]Point {
	byConc := map[int][]Point{}
	for _, p := range now {
		byConc[p.Conc] = append(byConc[p.Conc], p)
	}
	again, taken := map[int64]Point{}, map[int64]bool{}
	for _, matches := range []func(a, b Point) bool{
		Point.sameRow,
		func(a, b Point) bool { return a.ConfigKey == b.ConfigKey },
		sameConfig,
	} {
		for _, before := range old {
			for _, p := range byConc[before.Conc] {
				if _, done := again[before.ID]; !done && !taken[p.ID] && sameTopology(before, p) && matches(before, p) {
					again[before.ID], taken[p.ID] = p, true
				}
			}
		}
	}
	return again
}

// changedConfigs returns the keys of the old points' configs that the run launched in another way.
func changedConfigs(old []Point, measured Curve, again map[int64]Point) map[string]bool {
	byConfig := map[string][]Point{}
	for _, p := range old {
		byConfig[p.ConfigKey] = append(byConfig[p.ConfigKey], p)
	}
	changed := map[string]bool{}
	for key, points := range byConfig {
		for _, now := range measured.Points {
			if !sameConfig(points[0], now) {
				continue
			}
			// An append-only run says that the old points hold, though its new ones may raise a limit of the launch.
			if measured.Run.AppendOnly {
				changed[key] = changed[key] || !oneImage([]Point{points[0], now})
			} else {
				changed[key] = changed[key] || !sameLaunch(points, now, again)
			}
		}
	}
	return changed
}

// sameLaunch reports whether a new point was launched and measured as the old
// points of its config were.
func sameLaunch(old []Point, now Point, again map[int64]Point) bool {
	var peers []Point
	for _, p := range old {
		if softwareChanges(p.Point, now.Point) != nil {
			return false
		}
		if next, found := again[p.ID]; found && next.ID == now.ID && p.Fingerprint != "" && now.Fingerprint != "" {
			return p.Fingerprint == now.Fingerprint
		}
		if sameTopology(p, now) && p.Launch != nil && now.Launch != nil {
			peers = append(peers, p)
		}
	}
	if len(peers) == 0 {
		return true
	}
	// A setting that differs among the old points follows the concurrency.
	was, is := curve.Settings(peers[0].Launch), curve.Settings(now.Launch)
	for _, p := range peers[1:] {
		for name, value := range curve.Settings(p.Launch) {
			if was[name] != value {
				delete(was, name)
				delete(is, name)
			}
		}
	}
	return maps.Equal(was, is)
}

func oneImage(points []Point) bool {
	return !slices.ContainsFunc(points, func(p Point) bool { return p.Image == nil || !equal(p.Image, points[0].Image) })
}

// sameRow reports whether two points of a curve measure the same thing.
func (p Point) sameRow(other Point) bool {
	return sameTopology(p, other) && p.Conc == other.Conc && p.ConfigKey == other.ConfigKey && equal(p.RecipeFingerprint, other.RecipeFingerprint)
}

func equal(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }
