package checks

import (
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/evidence"
	"github.com/infersweep/infersweep/internal/gate/review"
)

const sweepAgain = "sweep the head; `infersweep run --base-ref` plans the same points"

// checkSweep asks that every planned point and eval was measured as the head would launch it.
func checkSweep(c *checker, f *findings) {
	if !c.needEvidence(f, len(c.Plan.Rows()), "the plan is empty") {
		return
	}
	e := c.evidence
	f.passByDefault("%s has all of the plan: %s and %s", e.Results.Name(), diag.Count(e.Results.Points, "point"), diag.Count(len(e.Matches)-e.Results.Points, "eval"))
	// A doubt about an eval's own protocol is Check 2's.
	reportMatches(f, slices.DeleteFunc(slices.Clone(e.Matches), func(m evidence.Match) bool { return m.Row.EvalOnly && m.Grade == evidence.Doubtful }), "result")
	for _, r := range e.Runs {
		if len(r.Jobs) > 0 || r.Dir == "" {
			c.countJobs(f, r)
		}
		if len(r.ChangedByBase) > 0 {
			f.note(nowhere, "base-moved", "the base has changed "+review.QuoteList(r.ChangedByBase)+" since").placeIn(r.String())
		}
	}
	if skipped := slices.DeleteFunc(slices.Clone(e.Matches), func(m evidence.Match) bool { return !m.Skipped }); len(skipped) > 0 {
		f.note(nowhere, "skipped-points", "an adaptive run skipped "+diag.Count(len(skipped), "point")+" behind the frontier").placeIn(e.Results.Name())
	}
	if e.Results.Simulated {
		f.note(nowhere, "simulated", "the results are simulated").placeIn(e.Results.Name())
	}
}

// needEvidence reports whether there is a run to judge. Before the sign-off, none is due.
func (c *checker) needEvidence(f *findings, planned int, none string) bool {
	switch {
	case planned == 0:
		f.skip("%s", none)
	case c.evidence == nil && (c.Forge == nil || c.SignOff == nil):
		f.skip("there is no run yet")
	case c.evidence == nil:
		f.fail(nowhere, "no-sweep", "no run has measured the plan", sweepAgain).placeIn("pull request")
	default:
		return true
	}
	return false
}

// reportMatches gives one finding to all the points that have the same fault.
func reportMatches(f *findings, matches []evidence.Match, noun string) {
	for len(matches) > 0 {
		first := matches[0]
		var names, keys []string
		matches = slices.DeleteFunc(matches, func(m evidence.Match) bool {
			alike := m.Grade == first.Grade && m.Why == first.Why && m.Run == first.Run
			if alike {
				names = append(names, m.Name())
				keys = append(keys, m.Row.Key)
				if m.Row.EvalOnly {
					names[len(names)-1] += " (eval)"
				}
			}
			return alike
		})
		var n *finding
		switch count := diag.Count(len(names), noun); first.Grade {
		case evidence.Valid:
			continue
		case evidence.Doubtful:
			n = f.ask(nowhere, "doubtful-"+noun, count+" in doubt: "+first.Why, "May this be published as it is?")
		case evidence.Stale:
			n = f.fail(nowhere, "stale-"+noun, count+" out of date: "+first.Why, sweepAgain)
		case evidence.Failed:
			n = f.fail(nowhere, "failed-"+noun, count+" unusable: "+first.Why, "find the cause with `infersweep runs show`, and sweep again")
		case evidence.Missing:
			n = f.fail(nowhere, "missing-"+noun, count+" missing", sweepAgain)
		}
		n.Detail, n.basis = names, first.Run.String()+strings.Join(names, "\n")
		for _, key := range keys {
			n.placeIn(first.Run.String()).forConfig(key)
		}
	}
}
