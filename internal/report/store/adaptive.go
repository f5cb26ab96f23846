package store

import (
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/runfolder"
)

// Added reports whether an adaptive run chose the point between the catalog's
// concurrencies. No plain run measures it again, so its going is never a loss.
func (p Entry) Added() bool { return slices.Contains(p.Run.origin.Added, p.Fingerprint) }

// superseded reports whether a point was added, and a later run has valid points of
// its topology on both sides of it. It would otherwise stay on the curve for ever,
// however the engine's speed changed.
func (p Entry) superseded(later []Entry) bool {
	if !p.Added() {
		return false
	}
	var below, above bool
	for _, now := range later {
		if !now.suspect() && now.ConfigKey == p.ConfigKey && sameTopology(p, now) {
			below = below || now.Conc < p.Conc
			above = above || now.Conc > p.Conc
		}
	}
	return below && above
}

// Skips reports whether the run chose not to measure the row of a point.
func (r Run) Skips(p Entry) bool {
	return slices.Contains(r.origin.Skipped, skipKey(p.Label, p.Workload.Title(), p.Topology.Describe(), p.Conc))
}

func skipKey(label, workload, topology string, conc int) string {
	return fmt.Sprintf("%s|%s|%s|%d", label, workload, topology, conc)
}

func skipKeys(points []runfolder.SkippedPoint) (keys []string) {
	for _, p := range points {
		keys = append(keys, skipKey(p.Label, p.Workload, p.Topology, p.Conc))
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}
