package workload

import (
	"context"
	"sync"
	"time"
)

// A Driver chooses the points of a [Loop], and keeps their results. The loop
// calls its methods in turn for each point, and ends at the first error.
type Driver interface {
	// Next returns the workload of the next point, or nil at the end.
	Next() (Workload, error)
	// Start is called when the point's plan is ready, and says where it runs.
	Start(ctx context.Context) (Target, error)
	// Finish gets the outcome, also if the plan could not be built. Its context
	// has ended if the target's limit has passed.
	Finish(ctx context.Context, r Result) error
}

// A Result is the outcome of one point: a measurement, or an error.
type Result struct {
	Measurement
	Err error
	// Preparing is how long the point waited for its plan, and Running how long
	// it took with its warm-up.
	Preparing, Running time.Duration
}

// mostAhead bounds the plans that wait in memory.
const mostAhead = 16

// A Loop measures points one after another. It builds no plan while a point is
// measured, when that would take the client's CPU. It must be closed.
type Loop struct {
	Options

	building sync.WaitGroup
	stop     context.CancelFunc
	ready    map[Workload]Plan
}

// PlanAhead builds the plans of the first of these workloads in the background.
// If one cannot be built, it stops and calls failed with that one's index.
func (l *Loop) PlanAhead(ctx context.Context, workloads []Workload, failed func(i int, err error)) {
	ctx, l.stop = context.WithCancel(ctx)
	l.ready = map[Workload]Plan{}
	l.building.Go(func() {
		for i, w := range workloads[:min(len(workloads), mostAhead)] {
			plan, err := w.Prepare(ctx, l.Options)
			if err != nil {
				if ctx.Err() == nil {
					failed(i, err)
				}
				return
			}
			l.ready[w] = plan
			if w.Traits().LargePlan {
				return
			}
		}
	})
}

// UseLetters sets [Options.Letters], for an engine that counts a common word as
// several tokens. The plans that this changes are built again.
func (l *Loop) UseLetters() {
	l.building.Wait()
	l.Letters = true
	for w, plan := range l.ready {
		if w.Traits().CountsWords {
			plan.Close()
			delete(l.ready, w)
		}
	}
}

// Run measures the points that d chooses.
func (l *Loop) Run(ctx context.Context, d Driver) error {
	for {
		w, err := d.Next()
		if err != nil || w == nil {
			return err
		}
		if err := l.measure(ctx, w, d); err != nil {
			return err
		}
	}
}

func (l *Loop) measure(ctx context.Context, w Workload, d Driver) error {
	began := time.Now()
	plan, err := l.plan(ctx, w)
	if err != nil {
		return d.Finish(ctx, Result{Err: err})
	}
	defer plan.Close()
	target, err := d.Start(ctx)
	if err != nil {
		return err
	}
	r := Result{Preparing: time.Since(began)}
	if target.Limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, target.Limit, target.Overdue)
		defer cancel()
	}
	r.Measurement, r.Err = plan.Run(ctx, target)
	r.Running = time.Since(began) - r.Preparing
	return d.Finish(ctx, r)
}

// plan returns the plan that was built ahead, or builds one now.
func (l *Loop) plan(ctx context.Context, w Workload) (Plan, error) {
	l.building.Wait()
	if plan, ok := l.ready[w]; ok {
		delete(l.ready, w)
		return plan, nil
	}
	return w.Prepare(ctx, l.Options)
}

// Close stops the building of plans, and frees those that were not run.
func (l *Loop) Close() {
	if l.stop != nil {
		l.stop()
	}
	l.building.Wait()
	for _, plan := range l.ready {
		plan.Close()
	}
	l.ready = nil
}
