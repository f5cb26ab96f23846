package bot

import (
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// state gathers what this look has read of an open pull request.
func (l *reconciler) state() state {
	chosen := l.reuse()
	s := state{
		report: l.report, draft: l.pull.Draft, conflicts: l.conflicts, broken: l.plan.Broken,
		sweepLabels: len(l.labels.names), fullLabel: l.labels.full(), skipped: l.skipped, unapproved: l.unapproved, running: l.active() != nil,
		points: l.plan.total(), held: countReusable(l.plan, l.evidence()...), refused: l.plan.Refused,
		reuseSelects: chosen != nil && chosen.RunID != 0, signed: l.signOff.stands(),
	}
	s.noContainer = slices.ContainsFunc(l.plan.Faults, func(f diag.Fault) bool { return f.Rule == runqueue.RuleNoContainer })
	asked := l.plan
	if l.labelled != nil {
		asked = l.labelled
	}
	tries := slices.DeleteFunc(slices.Clone(l.runs), func(r *run) bool { return r.end == nil || r.Cancelled || r.Plan != asked.id() })
	s.tries = len(tries)
	if len(tries) > 0 {
		s.launchFailed = l.shortfallOf(tries[0]).launchFailed
	}
	return s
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
	case !slices.ContainsFunc(l.runs, func(r *run) bool { return r.Published }):
		return step{Kind: "unpublished"}
	case !newest.Published:
		return step{Kind: "published-in-part"}
	case l.withdrawn(newest):
		return step{Kind: "withdrawn"}
	case len(newest.reusable) < newest.Points:
		return step{Kind: "published-in-part"}
	}
	return step{Kind: "published"}
}

// withdrawn reports whether a person has taken a published run off the curves.
func (l *reconciler) withdrawn(r *run) bool {
	folder := runfolder.Folder{Dir: l.queue.RunDir(r.Run)}
	events, err := folder.Events()
	standing, _ := runfolder.Status(events)
	return err == nil && standing != runfolder.Official
}

// measuredAfterMerge counts the points of a merge's run that no sweep of the open pull request gave it.
func (l *reconciler) measuredAfterMerge(merge *run) (n int) {
	for _, point := range merge.reusable {
		if l.findRun(func(r *run) bool { return r.Run == point.From && !r.merges() }) == nil {
			n++
		}
	}
	return n
}
