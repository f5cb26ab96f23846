package review

import (
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

const sweepAgain = "sweep the head; `infersweep run --base-ref` plans the same points"

// checkSweep asks that every planned point and eval was measured as the head would launch it.
func checkSweep(c *change, f *findings) {
	if !c.needEvidence(f, len(c.plan.Rows()), "the plan is empty") {
		return
	}
	e := c.evidence
	f.judged("%s has all of the plan: %s and %s", e.name(), diag.Count(e.Points, "point"), diag.Count(len(e.proofs)-e.Points, "eval"))
	// A doubt about an eval's own protocol is Check 2's.
	reportProofs(f, slices.DeleteFunc(slices.Clone(e.proofs), func(p proof) bool { return p.Row.EvalOnly && p.grade == doubtful }), "result")
	for _, r := range e.runs {
		if len(r.Jobs) > 0 || r.Dir == "" {
			c.countJobs(f, r)
		}
		if len(r.drift.ofBase) > 0 {
			f.note(nowhere, "base-moved", "the base has changed "+list(r.drift.ofBase)+" since").in(r.String())
		}
	}
	if e.Simulated {
		f.note(nowhere, "simulated", "the results are simulated").in(e.name())
	}
}

// needEvidence reports whether there is a run to judge. Before the sign-off, none is due.
func (c *change) needEvidence(f *findings, planned int, none string) bool {
	switch {
	case planned == 0:
		f.skip("%s", none)
	case c.evidence == nil && (c.Forge == nil || c.SignOff == nil):
		f.skip("there is no run yet")
	case c.evidence == nil:
		f.fail(nowhere, "no-sweep", "no run has measured the plan", sweepAgain).in("pull request")
	default:
		return true
	}
	return false
}

// reportProofs gives one finding to all the points that are amiss in one way.
func reportProofs(f *findings, proofs []proof, noun string) {
	for len(proofs) > 0 {
		first := proofs[0]
		var names, keys []string
		proofs = slices.DeleteFunc(proofs, func(p proof) bool {
			alike := p.grade == first.grade && p.why == first.why && p.run == first.run
			if alike {
				names, keys = append(names, p.name()), append(keys, p.Row.Key)
				if p.Row.EvalOnly {
					names[len(names)-1] += " (eval)"
				}
			}
			return alike
		})
		var n *Finding
		switch count := diag.Count(len(names), noun); first.grade {
		case sound:
			continue
		case doubtful:
			n = f.ask(nowhere, "doubtful-"+noun, count+" in doubt: "+first.why, "May this be published as it is?")
		case stale:
			n = f.fail(nowhere, "stale-"+noun, count+" out of date: "+first.why, sweepAgain)
		case failed:
			n = f.fail(nowhere, "failed-"+noun, count+" unusable: "+first.why, "find the cause with `infersweep runs show`, and sweep again")
		case missing:
			n = f.fail(nowhere, "missing-"+noun, count+" missing", sweepAgain)
		}
		n.Detail, n.basis = names, first.run.String()+strings.Join(names, "\n")
		for _, key := range keys {
			n.in(first.run.String()).of(key)
		}
	}
}
