package search

import (
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/model"
)

// The codes of the reasons for which a point of the grid is skipped.
const (
	CodeDominated    = "dominated"
	CodeSaturated    = "saturated"
	CodePastFailures = "past-failures"
	CodeMissesLimits = "misses-limits"
	CodeBelowBest    = "below-best"
	CodeCannotWin    = "cannot-win"
	// CodeUndecided is for a point that the search would have gone on to, or might have.
	CodeUndecided = "undecided"
)

// WhySkipped says why ladder i has no reading at conc.
func (c *Contest) WhySkipped(i, conc int) model.Reason {
	q := c.Question(i)
	if smaller, outclassed := c.outclassedBy(i); outclassed {
		return because(CodeCannotWin, "more than %s give less for each GPU", diag.Count(c.Ladders[smaller].GPUs, "GPU"))
	}
	switch {
	case q.Broken || q.Next() > 0:
		return because(CodeUndecided, "the search ended before it was decided")
	case c.Goal != nil:
		return q.whyNotForGoal(conc)
	case q.isPastFailures(conc):
		return because(CodePastFailures, "the two points below it failed")
	}
	by, dominated := q.dominator(conc)
	switch {
	case !dominated:
		return because(CodeUndecided, "the search ended before it was decided")
	case slices.Contains(q.Readings, by):
		return because(CodeSaturated, "throughput has stopped rising at conc %d", by.Conc)
	}
	return because(CodeDominated, "conc %d on %s gives %s tok/s/GPU at %s tok/s/user, and this would give less of both",
		by.Conc, diag.Count(by.GPUs, "GPU"), numeral.Figure(by.Throughput), numeral.Figure(by.Interactivity))
}

func (q Question) whyNotForGoal(conc int) model.Reason {
	b := q.bracket()
	switch {
	case !slices.ContainsFunc(q.Readings, Reading.valid), b.high.Conc > 0 && !b.high.valid() && conc > b.high.Conc:
		return because(CodePastFailures, "points below it gave no valid figures")
	case b.high.Conc > 0 && conc > b.high.Conc:
		return because(CodeMissesLimits, "conc %d already misses the limits", b.high.Conc)
	case q.cannotWin():
		return because(CodeCannotWin, "another gives %s tok/s/GPU within the limits, and this cannot", numeral.Figure(q.Goal.Best(q.Rivals).Throughput))
	case conc > b.low.Conc:
		return because(CodeMissesLimits, "conc %d is at the limits", b.low.Conc)
	}
	return because(CodeBelowBest, "conc %d meets the limits, and gives more", q.Goal.Best(q.Readings).Conc)
}

func because(code, format string, args ...any) model.Reason {
	return model.Reason{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Doubt says how ladder i might still change the contest's answer, or returns "".
func (c *Contest) Doubt(i int) string {
	q := c.Question(i)
	_, outclassed := c.outclassedBy(i)
	failed := where(q.Readings, func(r Reading) bool { return !r.valid() })
	switch {
	case q.Broken:
		return "its job failed"
	case outclassed:
		return ""
	case len(q.Readings) == 0:
		return "it was not measured"
	case q.Next() > 0:
		return fmt.Sprintf("conc %d would be next", q.Next())
	case len(q.Readings) >= q.Most():
		return fmt.Sprintf("%d points did not settle it", len(q.Readings))
	}
	if c.Goal != nil {
		b := q.bracket()
		failed = where(failed, func(r Reading) bool { return b.low.Conc < r.Conc && r.Conc <= q.end(b) })
	}
	if len(failed) == 0 || c.Goal != nil && q.bracket().high.valid() && q.cannotWin() {
		return ""
	}
	return fmt.Sprintf("conc %d failed or is suspect", failed[0].Conc)
}
