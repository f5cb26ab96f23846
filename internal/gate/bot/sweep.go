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

// steerSweep starts, keeps or cancels the sweep of an open pull request.
//
// The labels ask for points, not for runs. So a sweep goes on while its plan is
// the head's, and a new one takes over what the others measured. What failed is
// tried again only when someone asks again.
func (l *look) steerSweep(ctx context.Context) error {
	if len(l.wish.labels) != 1 || l.pull.Draft {
		return l.cancelSweeps(ctx)
	}
	p, err := l.planOf(ctx, l.base, l.commit, l.wish.scope)
	if err != nil {
		return err
	}
	labelling, err := l.Forge.LastLabelling(ctx, l.pull.Number, l.wish.labels[0])
	if err != nil {
		return err
	}
	want := l.orderFor(p, fmt.Sprint(labelling.ID, " ", l.record.Retry))
	want.Canary, want.FailFast = l.wish.canary, l.wish.failFast
	if l.held, err = l.hindrance(ctx, labelling); err != nil {
		return err
	}
	if r := l.active(); r != nil {
		if r.Plan == want.Plan && r.Scope == want.Scope && r.Canary == want.Canary && r.FailFast == want.FailFast {
			r.Asked = want.Asked
		} else {
			r.Cancelled = true
		}
	} else if l.held == "" && !l.tried(want) && l.findRun(func(r *run) bool { return countHeld(p, r) == len(p.Points) }) == nil {
		l.place(want, p, l.sources(p))
	}
	return l.fillQueue()
}

// hindrance says what keeps a label from starting a sweep of the head, or "".
func (l *look) hindrance(ctx context.Context, labelling forge.Labelling) (string, error) {
	message, err := l.mirror.git(ctx, "log", "-1", "--format=%B", string(l.commit), "--")
	if err != nil || strings.Contains(message, "[skip-sweep]") {
		return stepSkipped, err
	} else if !l.pull.Fork {
		return "", nil
	}
	// A fork's commit is approved by the writer who last added the label, in a
	// delivery that names it. Gitea's does not say which label it is about, but
	// its timeline tells of a later push.
	label := l.wish.labels[0]
	named := slices.ContainsFunc(l.facts, func(f fact) bool {
		return f.Head == l.commit && strings.EqualFold(f.Sender, labelling.By) &&
			(strings.EqualFold(f.Label, label) || f.Label == "" && containsFold(f.Labels, label) && !labelling.PushedSince)
	})
	if !named {
		return stepApprove, nil
	}
	if p, err := l.permission(ctx, labelling.By); err != nil || p < forge.Write {
		return stepApprove, err
	}
	return "", nil
}

func (l *look) orderFor(p *plan, asked string) runqueue.Request {
	o := runqueue.Request{Change: p.subject, Pull: l.pull.Number, Local: p.Local, Plan: p.id(), Asked: asked, Points: p.total(), Simulated: p.simulated}
	o.Settings = l.main
	return o
}

// tried reports whether the same request was carried out to its end.
func (l *look) tried(o runqueue.Request) bool {
	return l.findRun(func(r *run) bool { return !r.Cancelled && r.Plan == o.Plan && r.Scope == o.Scope && r.Asked == o.Asked }) != nil
}

// place records an order, unless none of its points can run.
func (l *look) place(o runqueue.Request, p *plan, sources []*run) {
	if p.total() == p.Refused {
		return
	}
	o.Run = runfolder.NewID(time.Now())
	for _, r := range sources {
		o.Sources = append(o.Sources, r.Run)
	}
	r := &run{placed: &placed{Request: o, Shared: p.shared}}
	l.record.Requests, l.runs = append(l.record.Requests, r.placed), slices.Insert(l.runs, 0, r)
}

func (l *look) cancelSweeps(context.Context) error {
	if r := l.active(); r != nil {
		r.Cancelled = true
	}
	return l.fillQueue()
}

// fillQueue tells the queue what the record says, once that is on disk.
func (l *look) fillQueue() error {
	r := l.active()
	if err := l.save(); err != nil || r == nil {
		return err
	}
	return l.queue.Put(r.Request, l.wish.priority, r.Cancelled)
}
