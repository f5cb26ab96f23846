package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// measureAll boots the engine, plans the points meanwhile, and measures them in
// order. It goes on past a point that fails, and stops at an error.
func (w *worker) measureAll(ctx context.Context, points []PointSpec) error {
	loop := workload.Loop{Options: w.planOptions()}
	defer loop.Close()
	var workloads []workload.Workload
	for _, p := range points {
		workloads = append(workloads, p.Workload)
	}
	if err := w.startMeter(ctx, workloads, loop.Options); err != nil {
		return err
	}
	defer w.tellSpend()
	var planErr error
	loop.PlanAhead(ctx, workloads, func(i int, err error) {
		planErr = fmt.Errorf("build the prompts of point %s: %w", points[i].Name, withInputCode(err))
		w.engine.died(planErr) // which ends the boot
	})
	splitsWords, err := w.boot(ctx, workloads[0].Traits().Probe)
	if err != nil {
		loop.Close() // it waits for the planning, so planErr can be read
		return cmp.Or(planErr, during(err, "while booting"))
	}
	if splitsWords {
		loop.UseLetters()
	}
	d := &driver{worker: w, left: points}
	if err := loop.Run(ctx, d); err != nil {
		return during(err, "during "+d.point.title())
	}
	return cmp.Or(d.firstFailure, w.profileAll(ctx, loop.Options))
}

func (w *worker) planOptions() workload.Options {
	url := w.job.Launch.Endpoint
	o := workload.Options{
		Preparer: new(load.Preparer), Server: endpoint.Server{BaseURL: url}, Launched: url == "",
		IdleTimeout: w.job.Timeouts.Idle, FromRecipe: true,
	}
	if !o.Launched { // it may remember the prompts of an earlier run
		o.Salt = "-" + rand.Text()
	}
	return o
}

// withInputCode gives the error of a changed input its own code and advice.
func withInputCode(err error) error {
	if errors.Is(err, workload.ErrInputChanged) {
		return fail("input-changed", "put it back, or start a new run", "%v", err)
	}
	return err
}

// A driver is the [workload.Driver] of a job's points.
type driver struct {
	*worker
	left         []PointSpec
	firstFailure error
	// lastTook is how long the last point took.
	lastTook time.Duration

	// The rest is of the point being measured.
	point PointSpec
	reset reset
}

// Next implements [workload.Driver].
func (d *driver) Next() (workload.Workload, error) {
	if len(d.left) == 0 || d.job.Hold && d.firstFailure != nil {
		return nil, nil
	}
	if !d.affords(d.lastTook) {
		return nil, errOutOfBudget
	}
	d.point, d.left = d.left[0], d.left[1:]
	return d.point.Workload, d.status.set(func(s *Status) {
		*s = Status{State: runfolder.StateMeasuring, Node: s.Node, Finished: s.Finished, Point: d.point.Name, WarmingUp: !d.point.IsEval()}
	})
}

// Start empties the engine's caches if the point needs that.
func (d *driver) Start(ctx context.Context) (workload.Target, error) {
	p, limit := d.point, d.job.Timeouts.Point
	d.reset = d.resetFor(ctx, p)
	return workload.Target{
		Server: d.engine.server(), Metrics: d.engine.metricsRoutes(), Logs: d.engine.workerLogs(),
		Limit:    limit,
		Overdue:  fail("point-timeout", "raise timeouts.point in the recipe, or --point-timeout", "%s did not end within %v", p.title(), limit),
		Progress: d.tellProgress,
		Dir:      runfolder.PointDir(d.dir, p.Name), Identity: p.Identity, Simulated: d.job.Simulated,
	}, nil
}

// Finish saves the point. An error ends the job; if the engine is at fault, the
// point has been saved as failed. A point that a cancel cuts short is not saved.
func (d *driver) Finish(ctx context.Context, r workload.Result) error {
	fault, err := interruption(ctx, r)
	if err != nil {
		return err
	}
	cause := context.Cause(ctx) // the deadline does not cover what follows
	p, dir := d.point, runfolder.PointDir(d.dir, d.point.Name)
	record, err := r.Record(p.Identity, fault)
	if err != nil {
		return err
	}
	d.share(&record)
	if !p.IsEval() {
		if err := d.addObservations(ctx, &record, r, dir); err != nil {
			return err
		}
	}
	if err := r.Save(dir, &record); err != nil {
		return err
	}
	if record.Verdict == model.Failed && d.firstFailure == nil {
		f := pointFailure(p, record)
		if p.Workload.Traits().Program != "" {
			f.log = runfolder.EvalLogPath(dir)
		}
		d.firstFailure = f
	}
	d.lastTook = TimeOf(record)
	if d.job.Choice != nil {
		err = d.chooseNext()
	}
	return cmp.Or(d.finished(p), cause, err)
}

// addObservations adds to a record what the worker saw around the measurement.
func (d *driver) addObservations(ctx context.Context, record *model.Point, r workload.Result, dir string) error {
	d.reset.judge(record)
	window := r.Window()
	measured := window.End - window.Start
	record.Phases["prompts"] = r.Preparing.Seconds()
	record.Phases["warmup"] = r.Running.Seconds() - measured
	record.Phases["measure"] = measured
	if record.Verdict == model.Failed {
		return nil
	}
	if err := d.engine.attachTelemetry(ctx, record, window, r.Readings(), dir); err != nil {
		return err
	}
	record.Diagnosis = d.diagnose(*record, r, dir)
	return nil
}

func (w *worker) tellProgress(now load.Progress) {
	w.status.tick(func(s *Status) {
		s.WarmingUp, s.Done, s.Total = now.WarmingUp, now.Done, now.Total
		s.Seconds, s.LimitSeconds = int(min(now.Elapsed, now.Limit).Seconds()), int(now.Limit.Seconds())
	})
}

func (w *worker) finished(p PointSpec) error {
	return w.status.set(func(s *Status) { s.Finished = append(s.Finished, p.Name) })
}

// interruption says what ended a measurement besides itself: a fault of the
// engine, which fails the point, or an error, which leaves it unsaved.
func interruption(ctx context.Context, r workload.Result) (fault *model.Reason, err error) {
	incomplete := r.Err != nil || r.Incomplete()
	if incomplete {
		awaitCause(ctx)
	}
	cause := context.Cause(ctx)
	if r.Err != nil {
		return nil, cmp.Or(cause, withInputCode(r.Err))
	}
	if f, ok := errors.AsType[*failure](cause); ok {
		return &f.Reason, nil
	}
	if incomplete {
		return nil, cause
	}
	return nil, nil
}

// awaitCause waits a moment to hear of the engine's death, or of a cancel that
// reached the engine first. Either explains more than a broken connection.
func awaitCause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
}

// share gives a record what all of this boot have in common.
func (w *worker) share(r *model.Point) {
	r.Simulated = r.Simulated || w.job.Simulated
	r.Boot, r.Packed = w.shared.Boot, w.shared.Packed
	r.Phases = maps.Clone(w.shared.Phases)
}
