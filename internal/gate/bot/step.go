package bot

import (
	"slices"

	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/review"
)

// The kinds of step that another file names. Each kind has its wording in the templates.
const (
	stepSkipped = "skipped"
	stepApprove = "approve"
	stepSign    = "sign"
	stepMerge   = "merge"
)

// The checks that have a step of their own.
const (
	checkOwner     = 0
	checkSweep     = 1
	checkEvals     = 2
	checkReuse     = 4
	checkTemplate  = 5
	checkChangelog = 20
)

// A step is what has to happen next, and whose move that is.
type step struct {
	Kind string
	// Move is author, writer, owner, admin or bot.
	Move   string
	Checks []int
}

// openChecks returns the checks that have a status, less some.
func (l *reconciler) openChecks(status review.Status, less ...int) (ids []int) {
	for _, c := range l.report.Checks {
		if c.Status == status && !slices.Contains(less, c.ID) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

func (l *reconciler) settled(id int) bool {
	c := l.report.Check(id)
	return c != nil && c.Settled != nil
}

// unplanned reports whether the change's files give no plan, and no admin has let that pass.
func (l *reconciler) unplanned() bool { return l.plan.Broken && !l.settled(checkChangelog) }

// swept reports whether nothing is left to measure before the merge.
func (l *reconciler) swept() bool {
	if c := l.report.Check(checkSweep); c != nil && c.Status != review.NotApplicable {
		return c.Status != review.Fail
	}
	return countReusable(l.plan, l.evidence()...) == l.plan.total()
}

// next returns the next step of an open pull request. Faults of the files come
// before the sweep, which would spend GPU hours on them.
func (l *reconciler) next() step {
	faults := l.openChecks(review.Fail, checkOwner, checkSweep, checkReuse, checkTemplate)
	if !l.swept() {
		faults = slices.DeleteFunc(faults, func(id int) bool { return id == checkEvals })
	}
	switch failing, questions := l.openChecks(review.Fail), l.openChecks(review.Human); {
	case len(faults) > 0 || l.unplanned():
		return step{"fix", "author", faults}
	case l.pull.Draft:
		return step{Kind: "draft", Move: "author"}
	case len(l.labels.names) > 1:
		return step{Kind: "labels", Move: "writer"}
	case !l.swept():
		return l.nextForSweep()
	case l.plan.total() > 0 && !l.settled(checkReuse) && (l.reuse() == nil || slices.Contains(failing, checkReuse)) && l.report.Check(checkReuse).Status != review.Pass:
		return step{Kind: "reuse", Move: "writer"}
	case !l.signOff.stands() || len(failing) > 0:
		return step{stepSign, "owner", failing}
	case slices.Contains(questions, checkOwner):
		return step{"accept", "admin", questions}
	case len(questions) > 0:
		return step{"accept", "owner", questions}
	}
	return step{Kind: stepMerge, Move: "writer"}
}

func (l *reconciler) nextForSweep() step {
	switch {
	case l.active() != nil:
		return step{Kind: "wait", Move: "bot"}
	case l.plan.Refused > 0:
		return step{Kind: "refused", Move: "author"}
	case !l.labels.full():
		return step{Kind: "label", Move: "writer"}
	case l.blocked == stepSkipped:
		return step{Kind: stepSkipped, Move: "author"}
	case l.blocked == stepApprove:
		return step{Kind: stepApprove, Move: "writer"}
	}
	return step{Kind: "retry", Move: "writer"}
}

// last returns the step of a pull request that is closed, or is for another branch.
func (l *reconciler) last() step {
	newest := l.findRun((*run).merges)
	switch {
	case l.plan == nil:
		return step{Kind: "closed"}
	case l.active() != nil:
		return step{Kind: "publishing"}
	case l.plan.Empty():
		return step{Kind: "merged"}
	case newest == nil || !newest.Published:
		return step{Kind: "unpublished"}
	case len(newest.reusable) < newest.Points:
		return step{Kind: "published-in-part"}
	}
	return step{Kind: "published"}
}

// state returns the commit status that goes with a step. Only the last is a success.
func (l *reconciler) state(s step) string {
	switch {
	case s.Kind == stepMerge:
		return forge.Success
	case s.Kind == "fix", s.Kind == "labels", s.Kind == "refused", s.Kind == "retry", l.signOff.stands() && l.report.Verdict == review.Fail && s.Kind != "wait":
		return forge.Failure
	}
	return forge.Pending
}
