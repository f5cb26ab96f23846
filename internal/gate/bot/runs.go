package bot

import (
	"cmp"
	"slices"

	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A run is a request, and what has come of it.
type run struct {
	*recordedRequest
	// end is nil while the request is on the queue. kept is set once its folder is the project's.
	end  *ending
	kept bool
	// reusable has the points that a later run may copy, by key.
	reusable map[string]runqueue.ReusablePoint
}

func (l *reconciler) readRuns() (err error) {
	for _, o := range slices.Backward(l.record.Requests) {
		r := &run{recordedRequest: o}
		if r.end, err = l.journal.ending(o.Request); err != nil {
			return err
		}
		if dir := l.queue.RunDir(o.Run); r.end != nil && exists(dir) {
			if r.reusable, err = runqueue.ReusablePoints(dir); err != nil {
				return err
			}
			r.kept = true
		}
		l.runs = append(l.runs, r)
	}
	return nil
}

func (l *reconciler) findRun(is func(*run) bool) *run {
	if i := slices.IndexFunc(l.runs, is); i >= 0 {
		return l.runs[i]
	}
	return nil
}

// active returns the run that has not ended. There is never more than one.
func (l *reconciler) active() *run { return l.findRun(func(r *run) bool { return r.end == nil }) }

// serves reports whether a plan may take points from the run. A run of a partial
// scope serves only a plan of the same scope.
func (r *run) serves(p *plan) bool {
	return r.kept && r.Shared == p.shared && (!r.Scope.Partial() || r.Scope == p.subject.Scope)
}

// countReusable counts the points of a plan that some runs hold between them.
func countReusable(p *plan, runs ...*run) (n int) {
	for _, key := range p.Points {
		if slices.ContainsFunc(runs, func(r *run) bool { _, held := r.reusable[key]; return held && r.serves(p) }) {
			n++
		}
	}
	return n
}

// evidence returns the runs that serve the full plan. A run is judged by its
// points, and not by its age or how it ended, so the one with most comes first.
func (l *reconciler) evidence() []*run {
	runs := slices.DeleteFunc(slices.Clone(l.runs), func(r *run) bool { return !r.serves(l.plan) })
	slices.SortStableFunc(runs, func(a, b *run) int { return cmp.Compare(countReusable(l.plan, b), countReusable(l.plan, a)) })
	return runs
}

// sources returns the runs from which a new one takes its points, the chosen one first.
func (l *reconciler) sources(p *plan) []*run {
	runs := slices.DeleteFunc(slices.Clone(l.runs), func(r *run) bool { return countReusable(p, r) == 0 })
	if chosen := l.reuse(); chosen != nil {
		if i := slices.IndexFunc(runs, func(r *run) bool { return r.Run == chosen.RunID }); i > 0 {
			runs = slices.Concat(runs[i:i+1], runs[:i], runs[i+1:])
		}
	}
	return runs
}

// measured counts the results of a run that is under way. It opens no file,
// since a fork's code may have made them.
func (l *reconciler) measured(r *run) (n int, started bool) {
	dir := l.queue.Task(r.Request).RunDir()
	return runfolder.CountResults(dir), exists(dir)
}
