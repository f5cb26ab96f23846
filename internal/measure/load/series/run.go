package series

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/spend"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// jobName is the one job of a call's run folder.
const jobName = "bench"

// An Observer hears of a call as it goes, from one goroutine at a time.
type Observer interface {
	// Assumed tells of a choice that the user left open.
	Assumed(what string)
	// Loading tells of a tokenizer, which may have to be downloaded.
	Loading(name string)
	// Preparing, Progress and Measured follow a point. Preparing gives its name.
	Preparing(name string)
	Progress(load.Progress)
	Measured(Result)
}

// A Result is one measurement of a call.
type Result struct {
	Name string
	*load.Measurement
	// ResultPath is its raw file, if one was asked for.
	ResultPath string
}

// An Outcome is what a call measured.
type Outcome struct {
	Points []Result
	// Folder and Search are nil if the call has none.
	Folder *runfolder.Folder
	Search *workload.Search
}

// Failed reports whether the call should exit with a failure. A search expects
// to overload the server, and fails only by finding no load that will do.
func (o *Outcome) Failed() bool {
	if o.Search != nil {
		return o.Search.Highest == 0 || !o.Search.Finished
	}
	for _, p := range o.Points {
		if p.Verdict == model.Failed || p.Interrupted {
			return true
		}
	}
	return false
}

// A runner is a call under way. It is the [workload.Driver] of its points.
type runner struct {
	*Call
	Outcome
	observer Observer
	// name and curve are those of the point being measured.
	name  string
	curve model.Workload
	// stopped is set when no further point is worth measuring.
	stopped bool
	// release unlocks the run folder, once there is one.
	release func()
}

// Run measures a valid call, once. The outcome holds the points that were
// measured, also beside an error.
func (c *Call) Run(ctx context.Context, observer Observer) (*Outcome, error) {
	// The heap is mostly four bytes for each chunk, which the collector's default
	// would let grow to more than eight.
	defer debug.SetGCPercent(debug.SetGCPercent(50))
	r := &runner{Call: c, observer: observer}
	err := r.check(ctx)
	if err == nil {
		err = c.Server.Meter.Approve(func() (spend.Estimate, error) { return r.estimate(ctx) })
	}
	if err == nil {
		loop := workload.Loop{Options: workload.Options{Preparer: &c.preparer, Server: c.Server}}
		defer loop.Close()
		err = loop.Run(ctx, r)
	}
	if errors.Is(err, context.Canceled) || err != nil && ctx.Err() != nil && len(r.Points) == 0 {
		err = fmt.Errorf("interrupted after %s", diag.Count(len(r.Points), "point"))
	}
	err = cmp.Or(c.Server.Meter.Err(), err)
	if r.Folder != nil {
		err = errors.Join(err, r.closeFolder(ctx, err))
		r.release()
	}
	return &r.Outcome, err
}

// check finds what would lose the result or limit the load, cheapest first.
func (r *runner) check(ctx context.Context) error {
	if err := r.pin(r.observer); err != nil {
		return err
	}
	if r.Several() {
		if err := load.CheckStreams(r.highest()); err != nil {
			return err
		}
	}
	if err := r.Server.Reach(ctx); err != nil {
		return err
	}
	if err := r.assume(ctx, r.observer); err != nil {
		return err
	}
	if spec := r.Spec; spec.Search {
		spec.Concurrency = r.highest()
		r.Search = workload.NewSearch(spec)
		return nil
	}
	for _, spec := range r.listed() {
		if err := r.checkResultPath(spec); err != nil {
			return err
		}
	}
	return nil
}

// Next chooses by the points so far, so one that was not kept is measured again.
func (r *runner) Next() (workload.Workload, error) {
	if r.stopped {
		return nil, nil
	}
	choose := r.nextListed
	if r.Search != nil {
		choose = r.nextSearched
	}
	spec, err := choose()
	if spec == nil || err != nil {
		return nil, err
	}
	w := &workload.Fixed{Spec: *spec}
	r.name = r.pointName(*spec)
	r.curve = w.Traits().Curve
	r.observer.Preparing(r.name)
	return w, nil
}

func (r *runner) nextListed() (*load.Spec, error) {
	done := len(r.Points)
	left := r.listed()[done:]
	if len(left) == 0 {
		return nil, nil
	}
	if done > 0 && r.Points[done-1].MeanConcurrency == nil {
		return nil, fmt.Errorf("no request of %s succeeded, so %s went unmeasured", r.name, diag.Count(len(left), "point"))
	}
	return new(r.sized(left[0])), nil
}

func (r *runner) nextSearched() (*load.Spec, error) {
	value, more := r.Search.Next()
	if !more {
		return nil, nil
	}
	spec := r.pointSpec(r.Spec, int(value), 0)
	if r.Search.Varied == workload.RequestRate {
		spec = r.pointSpec(r.Spec, r.highest(), value)
	}
	return new(r.sized(spec)), r.checkResultPath(spec)
}

// sized makes an open loop as long as the point before it had to be, so that it is measured once.
func (r *runner) sized(spec load.Spec) load.Spec {
	if len(r.Points) == 0 {
		return spec
	}
	return spec.SizedBy(r.Points[len(r.Points)-1].Measurement).AtRate(spec.Rate)
}

// Start implements [workload.Driver].
func (r *runner) Start(context.Context) (workload.Target, error) {
	return workload.Target{Server: r.Server, Metrics: r.Metrics, Progress: r.observer.Progress}, r.startPoint(r.name)
}

// Finish saves a point wherever the call asks.
func (r *runner) Finish(ctx context.Context, result workload.Result) error {
	if result.Err != nil {
		return cmp.Or(ctx.Err(), result.Err)
	}
	m := result.Measurement.(*workload.FixedMeasurement)
	if m.RefusedIgnoreEOS && r.assumedFullLength && !r.refusesIgnoreEOS {
		r.refusesIgnoreEOS = true
		r.observer.Assumed("replies that the model may end, since the server refuses ignore_eos")
		return nil
	}
	diagnose(m)
	m.Costs = r.Deployment.costs(m.Measurement)
	if r.Deployment.Prices.Any() {
		m.Costs = r.Deployment.hostedCosts(m, r.curve)
	}
	p := Result{Name: r.name, Measurement: m.Measurement}
	var err error
	if r.SaveResult {
		p.ResultPath, err = r.saveResult(m)
	}
	if r.Folder != nil {
		err = errors.Join(err, r.saveRecord(m))
	}
	m.DropRequests() // a long series would pile them up
	r.Points = append(r.Points, p)
	r.observer.Measured(p)
	r.stopped = m.Interrupted
	if err == nil && r.Search != nil {
		r.Search.Observe(m.Measurement)
	}
	return err
}

func (r *runner) saveRecord(m *workload.FixedMeasurement) error {
	record, err := m.Record(r.Deployment.identity(m.Measurement, r.curve), nil)
	if err != nil {
		return err
	}
	return m.Save(runfolder.PointDir(r.Folder.JobDir(jobName), r.name), &record)
}

// startPoint notes a point in the run folder, which it makes for the first.
func (r *runner) startPoint(name string) error {
	if !r.Several() && !r.Deployment.described() {
		return nil
	}
	if r.Folder == nil {
		run := runfolder.Run{Asked: []string{"bench"}, Points: r.listedPoints()}
		if r.Search != nil {
			run.Points = 0 // not known
		}
		folder, err := runfolder.Create(r.RunsDir, run)
		if err != nil {
			return diag.WithFix(fmt.Errorf("make the run folder: %w", err), "name a project folder that can be written with -C")
		}
		r.Folder, r.release = folder, folder.Hold()
	}
	return r.Folder.Append(runfolder.Event{Job: jobName, State: runfolder.StateMeasuring, Point: name})
}

func (r *runner) closeFolder(ctx context.Context, cause error) error {
	job := runfolder.Event{Job: jobName, State: runfolder.StateDone}
	switch {
	case ctx.Err() != nil && r.Server.Meter.Err() == nil:
		job.State = runfolder.StateInterrupted
	case cause != nil:
		job.State, job.Cause = runfolder.StateFailed, &model.Reason{Code: "bench-stopped", Message: cause.Error(), Fix: diag.Fix(cause)}
	case r.Failed():
		job.State = runfolder.StateFailed
	}
	return errors.Join(r.Folder.WriteAggregate(), r.Folder.Append(job), r.Folder.Append(runfolder.Event{State: job.State}))
}
