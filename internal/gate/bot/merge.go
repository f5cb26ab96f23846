package bot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// publishMerge publishes a merged change: one run of the merge commit, which takes
// over the points that still hold and measures the rest.
func (l *reconciler) publishMerge(ctx context.Context) error {
	newest := l.findRun((*run).merges)
	for _, r := range l.runs {
		// A refused run is tried again only until a later one has taken over its points.
		if !r.merges() || r.Published || len(r.reusable) == 0 || r.Refusal != "" && r != newest {
			continue
		}
		if err := l.publish(ctx, r); err != nil {
			return err
		}
	}
	want := l.requestFor(l.plan, "merge "+l.record.Retry)
	want.MergedAt = l.pull.MergedAt
	// Asked alone decides: settings that change later must not measure an old merge again.
	answered := l.findRun(func(r *run) bool { return r.merges() && (r.Asked == want.Asked || len(r.reusable) == r.Points) }) != nil
	if r := l.active(); r != nil && r.merges() {
		r.Asked = want.Asked
	} else if r != nil {
		r.Cancelled = true
	} else if !answered {
		l.requestRun(want, l.plan, l.publishable())
	}
	return l.fillQueue()
}

// publish makes a merge's run official. Only a run with every point of the plan
// replaces its curves whole. Any other is refused if official points would be lost.
func (l *reconciler) publish(ctx context.Context, r *run) error {
	_, err := l.Store.Decide(ctx, store.Decision{
		Dir: l.queue.RunDir(r.Run), Standing: runfolder.Official, MergedAt: r.MergedAt, ReplaceIfWhole: len(r.reusable) >= l.plan.total(),
	})
	if loss, ok := errors.AsType[*store.LossError](err); ok {
		r.Refusal = fmt.Sprintf("%.1000s. To publish it even so: infersweep runs publish %d --replace", loss, r.Run)
		return nil
	}
	if errors.Is(err, store.ErrNothingToPublish) {
		r.Refusal = err.Error()
		return nil
	}
	if err != nil {
		return err
	}
	r.Published, r.Refusal = true, ""
	l.Log.Info("published", "pull", r.Pull, "run", r.Run, "points", len(r.reusable))
	return nil
}

// awaitsPool reports whether a merge of the last day has no run, since nothing
// could be launched. A cluster may have been down.
func (l *reconciler) awaitsPool() bool {
	return l.plan != nil && l.plan.Refused > 0 && l.findRun((*run).merges) == nil && l.Forge.Now().Sub(l.pull.MergedAt) < 24*time.Hour
}

func (r *run) merges() bool { return !r.MergedAt.IsZero() }

// publishable returns the runs whose points a merge takes. What a fork's code
// measured counts only after someone with write access gives the reuse command.
func (l *reconciler) publishable() (runs []*run) {
	chosen := l.reuse()
	for _, r := range l.sources(l.plan) {
		if !r.Fork || chosen != nil && chosen.RunID != 0 {
			runs = append(runs, r)
		}
	}
	return runs
}
