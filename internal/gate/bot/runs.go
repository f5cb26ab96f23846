package bot

import (
	"cmp"
	"io/fs"
	"os"
	"slices"

	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A run is an order, and what has come of it.
type run struct {
	*placed
	// end is nil while the order is on the queue. kept is set once its folder is the project's.
	end  *ending
	kept bool
	// holds has the points that it can pass on, by key.
	holds map[string]runqueue.ReusablePoint
}

func (l *look) readRuns() (err error) {
	for _, o := range slices.Backward(l.record.Requests) {
		r := &run{placed: o}
		if r.end, err = l.journal.ending(o.Request); err != nil {
			return err
		}
		if dir := l.queue.RunDir(o.Run); r.end != nil && exists(dir) {
			if r.holds, err = runqueue.ReusablePoints(dir); err != nil {
				return err
			}
			r.kept = true
		}
		l.runs = append(l.runs, r)
	}
	return nil
}

func (l *look) findRun(is func(*run) bool) *run {
	if i := slices.IndexFunc(l.runs, is); i >= 0 {
		return l.runs[i]
	}
	return nil
}

// active returns the order that has not ended. There is never more than one.
func (l *look) active() *run { return l.findRun(func(r *run) bool { return r.end == nil }) }

// serves reports whether a plan may take points from the run. A trial serves
// only another of its kind.
func (r *run) serves(p *plan) bool {
	return r.kept && r.Shared == p.shared && (!r.Scope.Trial() || r.Scope == p.subject.Scope)
}

// countHeld counts the points of a plan that some runs hold between them.
func countHeld(p *plan, runs ...*run) (n int) {
	for _, key := range p.Points {
		if slices.ContainsFunc(runs, func(r *run) bool { _, held := r.holds[key]; return held && r.serves(p) }) {
			n++
		}
	}
	return n
}

// evidence returns the runs that serve the full plan. A run is judged by its
// points, and not by its age or how it ended, so the one with most comes first.
func (l *look) evidence() []*run {
	runs := slices.DeleteFunc(slices.Clone(l.runs), func(r *run) bool { return !r.serves(l.plan) })
	slices.SortStableFunc(runs, func(a, b *run) int { return cmp.Compare(countHeld(l.plan, b), countHeld(l.plan, a)) })
	return runs
}

// sources returns the runs from which a new one takes its points, the chosen one first.
func (l *look) sources(p *plan) []*run {
	runs := slices.DeleteFunc(slices.Clone(l.runs), func(r *run) bool { return countHeld(p, r) == 0 })
	if chosen := l.reuse(); chosen != nil {
		if i := slices.IndexFunc(runs, func(r *run) bool { return r.Run == chosen.RunID }); i > 0 {
			runs = slices.Concat(runs[i:i+1], runs[:i], runs[i+1:])
		}
	}
	return runs
}

// measured counts the results of a run that is under way. It opens no file,
// since a fork's code may have made them.
func (l *look) measured(r *run) (n int, started bool) {
	dir := l.queue.Task(r.Request).RunDir()
	for _, name := range []string{runfolder.RecordFile, runfolder.EvalRecordFile} {
		found, _ := fs.Glob(os.DirFS(dir), "jobs/*/*/"+name)
		n += len(found)
	}
	return n, exists(dir)
}
