package store

import (
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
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
		return measured.with(slices.DeleteFunc(slices.Clone(before.Points), func(p Entry) bool {
			return slices.ContainsFunc(measured.Points, p.sameRow)
		}))
	case measured.replacesAll():
		return measured
	}
	m := merge(before, measured)
	// An experiment cannot be published, and each of its variants has a label and a curve of its own.
	variant := run.origin.Experiment && measured.Label != ""
	if len(m.outdated) > 0 && run.Standing != runfolder.Official && !measured.wholeConfigs() && !variant {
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
func (c Curve) with(points []Entry) Curve {
	c.Points = slices.Concat(c.Points, points)
	slices.SortFunc(c.Points, comparePoints)
	return c
}

// newest returns the points of the curve's newest run.
func (c Curve) newest() []Entry {
	return slices.DeleteFunc(slices.Clone(c.Points), func(p Entry) bool { return p.Run.ID != c.Run.ID })
}

// ours reports whether we measured the curve's points, also where they came
// by way of an aggregate file or of the API.
func (c Curve) ours() bool {
	return slices.ContainsFunc(c.Points, func(p Entry) bool { return p.MethodVersion != 0 })
}

// replacesAll reports whether a run's curve takes nothing from the one before it.
func (c Curve) replacesAll() bool {
	return c.Run.Replace || !c.ours() && !c.Run.AppendOnly
}

// wholeConfigs reports whether the run has a valid point for all that its configs have on the curve.
func (c Curve) wholeConfigs() bool {
	return c.Run.origin.WholeConfigs && !c.Run.Partial() && !slices.ContainsFunc(c.Points, Entry.suspect)
}

// suspect does not hold for a load that was not sustained: that is a finding, which
// replaces an older point at that load.
func (p Entry) suspect() bool { return p.Verdict != model.Valid && p.Sustained() }

// A mergeResult says what becomes of each point when a run of ours is added to a curve.
type mergeResult struct {
	// added are the run's points that go on the curve, and kept the older ones that stay.
	added, kept []Entry
	// outdated are the valid older points that were not measured again, of configs
	// that are now launched in another way.
	outdated []Entry
}

func merge(before, measured Curve) (m mergeResult) {
	again := remeasured(before.Points, measured.Points)
	changed := changedConfigs(before.Points, measured, again)
	hidden := map[int64]bool{}
	for _, old := range before.Points {
		now, found := again[old.ID]
		switch {
		case found && (!now.suspect() || old.suspect()):
		case changed[old.ConfigKey] && (old.suspect() || old.Added()):
		case !found && old.superseded(measured.Points):
		case changed[old.ConfigKey]:
			m.outdated = append(m.outdated, old)
		default:
			m.kept = append(m.kept, old)
			if found {
				hidden[now.ID] = true
			}
		}
	}
	m.added = slices.DeleteFunc(slices.Clone(measured.Points), func(p Entry) bool { return hidden[p.ID] })
	return m
}

// sameConfig also holds for a point that names no config, since it may be of any,
// and for a config that was only renamed.
func sameConfig(a, b Entry) bool {
	return a.ConfigKey == b.ConfigKey || a.ConfigKey == "" || b.ConfigKey == "" || sameFingerprint(a, b)
}

func sameFingerprint(a, b Entry) bool { return a.Fingerprint != "" && a.Fingerprint == b.Fingerprint }

func sameTopology(a, b Entry) bool { return a.Unnamed() == b.Unnamed() && a.Topology == b.Topology }

// remeasured returns, by the id of an old point, the new one that measured its
// row again. None serves twice, and the closest match goes first.
func remeasured(old, now []Entry) map[int64]Entry {
	byLoad := map[model.Load][]Entry{}
	for _, p := range now {
		byLoad[p.PlannedLoad()] = append(byLoad[p.PlannedLoad()], p)
	}
	again, taken := map[int64]Entry{}, map[int64]bool{}
	for _, matches := range []func(a, b Entry) bool{
		Entry.sameRow,
		func(a, b Entry) bool { return a.ConfigKey == b.ConfigKey },
		sameConfig,
	} {
		for _, before := range old {
			for _, p := range byLoad[before.PlannedLoad()] {
				if _, done := again[before.ID]; !done && !taken[p.ID] && sameTopology(before, p) && matches(before, p) {
					again[before.ID], taken[p.ID] = p, true
				}
			}
		}
	}
	return again
}

// changedConfigs returns the keys of the old points' configs that the run launched in another way.
func changedConfigs(old []Entry, measured Curve, again map[int64]Entry) map[string]bool {
	byConfig := map[string][]Entry{}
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
				changed[key] = changed[key] || !oneImage([]Entry{points[0], now})
			} else {
				changed[key] = changed[key] || !sameLaunch(points, now, again)
			}
		}
	}
	return changed
}

// sameLaunch reports whether a new point was launched and measured as the old
// points of its config were.
func sameLaunch(old []Entry, now Entry, again map[int64]Entry) bool {
	var peers []Entry
	for _, p := range old {
		if softwareChanges(p.Member, now.Member) != nil {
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
	// A setting that differs among the old points follows the load.
	follows := map[model.Setting]bool{}
	for _, p := range peers[1:] {
		for _, d := range peers[0].Launch.Diff(*p.Launch) {
			follows[d.Setting] = true
		}
	}
	return !slices.ContainsFunc(peers[0].Launch.Diff(*now.Launch), func(d model.Difference) bool { return !follows[d.Setting] })
}

func oneImage(points []Entry) bool {
	return !slices.ContainsFunc(points, func(p Entry) bool { return p.Image == "" || p.Image != points[0].Image })
}

// sameRow reports whether two points of a curve measure the same thing.
func (p Entry) sameRow(other Entry) bool {
	return sameTopology(p, other) && p.PlannedLoad() == other.PlannedLoad() && p.ConfigKey == other.ConfigKey && p.RecipeFingerprint == other.RecipeFingerprint
}
