package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/gate/forge"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// updateSweep starts, keeps or cancels the sweep of an open pull request.
//
// The labels ask for points, not for runs. So a sweep goes on while its plan is
// the head's, and a new one takes over what the others measured. What failed is
// tried again only when someone asks again.
func (l *reconciler) updateSweep(ctx context.Context) error {
	if len(l.labels.names) != 1 || l.pull.Draft {
		return l.cancelSweeps(ctx)
	}
	p, err := l.planOf(ctx, l.base, l.commit, l.labels.scope)
	if err != nil {
		return err
	}
	labelling, err := l.Forge.LastLabelling(ctx, l.pull.Number, l.labels.names[0])
	if err != nil {
		return err
	}
	want := l.requestFor(p, fmt.Sprint(labelling.ID, " ", l.record.Retry))
	want.Canary, want.FailFast = l.labels.canary, l.labels.failFast
	message, err := l.mirror.git(ctx, "log", "-1", "--format=%B", string(l.commit), "--")
	if err != nil {
		return err
	}
	approved, err := l.approved(ctx, labelling)
	if err != nil {
		return err
	}
	l.labelled, l.skipped, l.unapproved = p, strings.Contains(message, "[skip-sweep]"), !approved
	if r := l.active(); r != nil {
		if r.Plan == want.Plan && r.Scope == want.Scope && r.Canary == want.Canary && r.FailFast == want.FailFast {
			r.Asked = want.Asked
		} else {
			r.Cancelled = true
		}
	} else if approved && !l.skipped && !l.tried(want) && l.findRun(func(r *run) bool { return countReusable(p, r) == len(p.Points) }) == nil {
		l.requestRun(want, p, l.sources(p))
	}
	return l.fillQueue()
}

// approved reports whether the head's code may run.
func (l *reconciler) approved(ctx context.Context, labelling forge.Labelling) (bool, error) {
	if !l.pull.Fork {
		return true, nil
	}
	// A fork's commit runs only if someone with write access added the label while it
	// was the head. Gitea's delivery does not say which label was added, but its
	// timeline shows whether a push came later.
	label := l.labels.names[0]
	named := slices.ContainsFunc(l.deliveries, func(f delivery) bool {
		return f.Head == l.commit && strings.EqualFold(f.Sender, labelling.By) &&
			(strings.EqualFold(f.Label, label) || f.Label == "" && containsFold(f.Labels, label) && !labelling.PushedSince)
	})
	if !named {
		return false, nil
	}
	permission, err := l.permission(ctx, labelling.By)
	return permission >= forge.Write, err
}

func (l *reconciler) requestFor(p *plan, asked string) runqueue.Request {
	o := runqueue.Request{Change: p.subject, Pull: l.pull.Number, PullURL: l.pull.URL, Local: p.Local, Plan: p.id(), Asked: asked, Points: p.total(), Simulated: p.simulated}
	o.Settings = l.main
	return o
}

// tried reports whether the same request was carried out to its end.
func (l *reconciler) tried(o runqueue.Request) bool {
	return l.findRun(func(r *run) bool { return !r.Cancelled && r.Plan == o.Plan && r.Scope == o.Scope && r.Asked == o.Asked }) != nil
}

// requestRun records a request, unless none of its points can run.
func (l *reconciler) requestRun(o runqueue.Request, p *plan, sources []*run) {
	if p.total() == p.Refused {
		return
	}
	o.Run = runfolder.NewID(time.Now())
	for _, r := range sources {
		o.Sources = append(o.Sources, r.Run)
	}
	r := &run{recordedRequest: &recordedRequest{Request: o, Shared: p.shared}}
	l.record.Requests, l.runs = append(l.record.Requests, r.recordedRequest), slices.Insert(l.runs, 0, r)
}

func (l *reconciler) cancelSweeps(context.Context) error {
	if r := l.active(); r != nil {
		r.Cancelled = true
	}
	return l.fillQueue()
}

// fillQueue tells the queue what the record says, once that is on disk.
func (l *reconciler) fillQueue() error {
	r := l.active()
	if err := l.save(); err != nil || r == nil {
		return err
	}
	return l.queue.Put(r.Request, l.labels.priority, r.Cancelled)
}
