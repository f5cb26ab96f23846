package evidence

import (
	"slices"

	"github.com/infersweep/infersweep/internal/run/search"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// holdToPolicy refuses the speeds of a run that chose its own points, unless the base's
// policy accepts such runs. Its evals are like any others.
func (e *Evidence) holdToPolicy(m *Match) {
	r := m.Run
	if r.head.Mode == "" || m.Row.EvalOnly {
		return
	}
	if !e.change.Policy.AcceptAdaptive && (m.Grade != Missing || r.skip(*m) != nil) {
		m.Grade, m.Why, m.point = Stale, "the run chose and shortened its points, and the policy does not have accept-adaptive", nil
	}
	r.hasStale = r.hasStale || m.Grade == Stale
}

// skip returns the run's record of skipping a planned point, or nil.
func (r *Run) skip(m Match) *runfolder.SkippedPoint {
	for _, p := range r.head.Skipped {
		if p.Setup == m.RecipeFingerprint && p.Conc == m.Conc && !m.Row.EvalOnly && !m.OwnLoad {
			return &p
		}
	}
	return nil
}

// acceptSkips counts a point that a search for the frontier showed to lie behind it.
// All that the search went by must hold for the head.
func (e *Evidence) acceptSkips() {
	for i := range e.Matches {
		m := &e.Matches[i]
		for _, r := range e.Runs {
			skip := r.skip(*m)
			if m.Grade != Missing || skip == nil || r.hasStale || skip.Reason.Code != search.CodeDominated && skip.Reason.Code != search.CodeSaturated {
				continue
			}
			if slices.ContainsFunc(e.Matches, func(other Match) bool {
				return other.Run == r && other.Grade == Valid && other.point != nil && other.RecipeFingerprint == m.RecipeFingerprint
			}) {
				m.Grade, m.Why, m.Run, m.Skipped = Valid, "", r, true
			}
		}
	}
}
