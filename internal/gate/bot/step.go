package bot

import (
	"slices"

	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/gate/review"
)

// The checks that have a step of their own.
const (
	checkOwner       = 0
	checkSweep       = 1
	checkEvals       = 2
	checkReuse       = 4
	checkConsistency = 18
	checkChangelog   = 20
)

// A step is what has to happen next. The headline, the advice and the commit
// status all come from it.
type step struct {
	// Kind names its wording in the templates.
	Kind string
	// Move is whose it is: author, writer, owner, admin or bot.
	Move string
	// Status is the commit status. A closed pull request has none.
	Status string
	Checks []int
}

// The steps of an open pull request. Only the merge is a success.
var (
	stepFix       = step{Kind: "fix", Move: "author", Status: forge.Failure}
	stepConflicts = step{Kind: "conflicts", Move: "author", Status: forge.Failure}
	stepDraft     = step{Kind: "draft", Move: "author", Status: forge.Pending}
	stepLabels    = step{Kind: "labels", Move: "writer", Status: forge.Failure}
	stepWait      = step{Kind: "wait", Move: "bot", Status: forge.Pending}
	stepRefused   = step{Kind: "refused", Move: "author", Status: forge.Failure}
	stepContain   = step{Kind: "contain", Move: "admin", Status: forge.Failure}
	stepLabel     = step{Kind: "label", Move: "writer", Status: forge.Pending}
	stepSkipped   = step{Kind: "skipped", Move: "author", Status: forge.Pending}
	stepApprove   = step{Kind: "approve", Move: "writer", Status: forge.Pending}
	stepFailed    = step{Kind: "failed", Move: "author", Status: forge.Failure}
	stepRetry     = step{Kind: "retry", Move: "writer", Status: forge.Failure}
	stepStuck     = step{Kind: "stuck", Move: "admin", Status: forge.Failure}
	stepReuse     = step{Kind: "reuse", Move: "writer", Status: forge.Pending}
	stepUnswept   = step{Kind: "unswept", Move: "admin", Status: forge.Failure}
	stepSign      = step{Kind: "sign", Move: "owner", Status: forge.Pending}
	stepSignAgain = step{Kind: "sign-again", Move: "owner", Status: forge.Failure}
	stepAccept    = step{Kind: "accept", Move: "owner", Status: forge.Pending}
	stepMerge     = step{Kind: "merge", Move: "writer", Status: forge.Success}
	stepError     = step{Kind: "error", Move: "bot", Status: forge.Error}
)

func (s step) about(checks ...int) step {
	s.Checks = checks
	return s
}

// A state is all that decides the next step of an open pull request.
type state struct {
	report           *review.Report
	draft, conflicts bool
	// broken is set if the change's files give no plan.
	broken bool
	// sweepLabels counts them. fullLabel is set if they ask for a sweep that can be published.
	sweepLabels int
	fullLabel   bool
	// skipped and unapproved keep a label from starting a sweep.
	skipped, unapproved bool
	running             bool
	// Of the plan's points, the runs hold some that are valid, and some cannot run.
	points, held, refused int
	// noContainer is set if some cannot run since they are a fork's, and their pool has no container.
	noContainer bool
	// tries counts the ended sweeps of what is asked for now. launchFailed is set
	// if the last one failed by what it launched, and not by its machine.
	tries        int
	launchFailed bool
	// reuseSelects is set if a reuse command selects a run.
	reuseSelects bool
	// signed is set if a sign-off holds for the head. The checks may still refuse it.
	signed bool
}

// next returns the next step. Faults of the files come before the sweep, which
// would spend GPU hours on them.
func (s state) next() step {
	faults, refusals, questions := s.faults(), s.refusals(), s.checksWith(review.Human)
	reuseDue := s.points > 0 && !s.reuseSelects && !s.settled(checkReuse)
	switch {
	case len(faults) > 0 || s.broken && !s.settled(checkChangelog):
		return stepFix.about(faults...)
	case s.conflicts:
		return stepConflicts
	case s.draft:
		return stepDraft
	case s.sweepLabels > 1:
		return stepLabels
	case s.sweepDue():
		return s.nextForSweep()
	case reuseDue && s.held > 0:
		return stepReuse
	case s.status(checkReuse) == review.Fail:
		return stepUnswept
	case !s.signed:
		return stepSign
	case len(refusals) > 0:
		return stepSignAgain.about(refusals...)
	case slices.Contains(questions, checkOwner):
		byAdmin := stepAccept.about(questions...)
		byAdmin.Move = "admin"
		return byAdmin
	case len(questions) > 0:
		return stepAccept.about(questions...)
	}
	return stepMerge
}

// mostTries is how often the bot advises measuring the same points.
const mostTries = 2

// sweepDue reports whether something is left to measure before the merge.
func (s state) sweepDue() bool {
	switch s.status(checkSweep) {
	case review.Fail:
		return true
	case review.Pass:
		return false
	case review.Human:
		// Points that stay suspect are a question for an owner, unless there is no other point.
		return s.held < s.points && (s.running || s.held == 0 || s.tries < mostTries)
	}
	return s.held < s.points
}

func (s state) nextForSweep() step {
	switch {
	case s.running:
		return stepWait
	case s.noContainer:
		return stepContain
	case s.refused > 0:
		return stepRefused
	case s.held == s.points: // so no sweep would start
		return stepFix.about(checkSweep)
	case s.sweepLabels == 0:
		return stepLabel
	case s.launchFailed && !s.skipped && !s.unapproved:
		return stepFailed
	case !s.fullLabel:
		return stepLabel
	case s.skipped:
		return stepSkipped
	case s.unapproved:
		return stepApprove
	case s.tries >= mostTries:
		return stepStuck
	}
	return stepRetry
}

// faults returns the failing checks that the author has to mend.
func (s state) faults() []int {
	refusals := s.refusals()
	return slices.DeleteFunc(s.checksWith(review.Fail), func(id int) bool {
		return id == checkSweep || id == checkReuse || id == checkEvals && s.sweepDue() || slices.Contains(refusals, id)
	})
}

// refusals returns the checks that fail only by who signed, or by what they wrote.
func (s state) refusals() []int {
	ofTheChange := func(f review.Finding) bool {
		return f.Status == review.Fail && (f.At != review.AtSignOff || f.Rule == review.RuleUnmergedRecipe)
	}
	return slices.DeleteFunc(s.checksWith(review.Fail), func(id int) bool {
		return id != checkOwner && slices.ContainsFunc(s.report.Check(id).Evidence, ofTheChange)
	})
}

func (s state) checksWith(status review.Status) (ids []int) {
	for _, c := range s.report.Checks {
		if c.Status == status {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

func (s state) status(id int) review.Status { return s.report.Check(id).Status }

func (s state) settled(id int) bool { return s.report.Check(id).Settled != nil }
