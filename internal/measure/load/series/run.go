package series

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/metrics"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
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
	Measured(Point)
}

// A Point is one measurement of a call.
type Point struct {
	Name string
	*load.Measurement
	// ResultPath is its raw file, if one was asked for.
	ResultPath string
}

// An Outcome is what a call measured.
type Outcome struct {
	Points []Point
	// Folder and Search are nil if the call has none.
	Folder *runfolder.Folder
	Search *Search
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

// A runner is a call under way.
type runner struct {
	*Call
	Outcome
	observer Observer
	isl, osl int // of every record, so that they make one curve
}

// Run measures a valid call, once. The outcome holds the points that were
// measured, also beside an error.
func (c *Call) Run(ctx context.Context, observer Observer) (*Outcome, error) {
	// The heap is mostly four bytes for each chunk, which the collector's default
	// would let grow to more than eight.
	defer debug.SetGCPercent(debug.SetGCPercent(50))
	r := &runner{Call: c, observer: observer}
	err := r.check(ctx)
	switch {
	case err != nil:
	case c.Search:
		err = r.search(ctx)
	default:
		err = r.list(ctx)
	}
	if errors.Is(err, context.Canceled) || err != nil && ctx.Err() != nil && len(r.Points) == 0 {
		err = fmt.Errorf("interrupted after %s", diag.Count(len(r.Points), "point"))
	}
	if r.Folder != nil {
		err = errors.Join(err, r.closeFolder(ctx, err))
	}
	return &r.Outcome, err
}

// check finds what would lose the result or limit the load, cheapest first.
func (r *runner) check(ctx context.Context) error {
	if path := r.Spec.Prompts.Dataset; path != "" {
		if err := prompts.CheckDataset(path); err != nil {
			return err
		}
	}
	if r.Several() {
		if err := load.CheckStreams(r.highest()); err != nil {
			return err
		}
	}
	if err := r.Server.Reach(ctx); err != nil {
		return err
	}
	return r.assume(ctx, r.observer)
}

func (r *runner) list(ctx context.Context) error {
	concurrencies := r.Concurrencies
	if len(concurrencies) == 0 {
		concurrencies = []int{0}
	}
	for _, n := range concurrencies {
		if err := r.checkResultPath(r.pointSpec(n, r.Spec.Rate)); err != nil {
			return err
		}
	}
	for i, n := range concurrencies {
		p, err := r.measure(ctx, r.pointSpec(n, r.Spec.Rate))
		if err != nil || p.Interrupted {
			return err
		}
		if left := len(concurrencies) - i - 1; left > 0 && p.MeanConcurrency == nil {
			return fmt.Errorf("no request of %s succeeded, so %s went unmeasured", p.Name, diag.Count(left, "point"))
		}
	}
	return nil
}

func (r *runner) search(ctx context.Context) error {
	s, at := searchConcurrency(r.highest(), r.Attainment), func(v float64) load.Spec { return r.pointSpec(int(v), 0) }
	if r.Spec.Rate > 0 {
		s, at = searchRate(r.Spec.Rate, r.Attainment), func(v float64) load.Spec { return r.pointSpec(r.highest(), v) }
	}
	r.Outcome.Search = s
	for v, ok := s.next(); ok; v, ok = s.next() {
		if err := r.checkResultPath(at(v)); err != nil {
			return err
		}
		p, err := r.measure(ctx, at(v))
		if err != nil || p.Interrupted {
			return err
		}
		if p.MeanConcurrency == nil && s.Highest == 0 {
			return nil // the fault is not the load's
		}
		met := p.Verdict != model.Failed && p.Attainment != nil && *p.Attainment >= s.Attainment
		// Attainment counts from the due time, so a wait for a slot is in it.
		doubted := slices.ContainsFunc(p.Reasons, func(why model.Reason) bool { return why.Code != metrics.SlotWait })
		s.observe(v, met, p.Verdict == model.Suspect && doubted)
	}
	s.Finished = true
	return nil
}

// measure measures one point, and saves it wherever the call asks.
func (r *runner) measure(ctx context.Context, spec load.Spec) (Point, error) {
	p := Point{Name: pointName(spec)}
	r.observer.Preparing(p.Name)
	plan, err := r.preparer.Prepare(ctx, spec)
	if err != nil {
		return p, err
	}
	defer plan.Close()
	if err := r.startPoint(p.Name); err != nil {
		return p, err
	}
	if p.Measurement, err = plan.Run(ctx, r.Server, r.observer.Progress); err != nil {
		return p, cmp.Or(ctx.Err(), err)
	}
	if p.RefusedIgnoreEOS && r.assumedFullLength && !r.refusesIgnoreEOS {
		r.refusesIgnoreEOS = true
		r.observer.Assumed("replies that the model may end, since the server refuses ignore_eos")
		return r.measure(ctx, r.pointSpec(spec.Concurrency, spec.Rate))
	}
	costs := r.Deployment.costs(p.Measurement)
	for _, name := range costs.Names() {
		p.Raw.Set(name, costs[name])
	}
	if r.SaveResult {
		p.ResultPath, err = r.saveResult(p.Measurement)
	}
	if r.Folder != nil {
		record, recordErr := resultjson.FromRaw(r.identity(p.Measurement), p.Raw)
		for name, cost := range costs {
			record.Metrics.Set(name, cost)
		}
		if recordErr == nil {
			recordErr = p.Save(filepath.Join(r.Folder.JobDir(jobName), p.Name), record)
		}
		err = errors.Join(err, recordErr)
	}
	// The copy leaves the requests behind, so that a long series does not pile them up.
	p.Measurement = &load.Measurement{Spec: p.Spec, Report: p.Report, Raw: p.Raw}
	r.Points = append(r.Points, p)
	r.observer.Measured(p)
	return p, err
}

// identity names a point by its longest lengths, as upstream does. Where those
// would mislead it takes the means: of a wide range, and for a user's own
// prompts those of the first point that has any.
func (r *runner) identity(m *load.Measurement) model.Identity {
	completed, _ := m.Figures.Number("completed")
	switch p := m.Spec.Prompts; {
	case p.Dataset == "" && p.RangeRatio >= prompts.UpstreamRangeRatio:
		r.isl, r.osl = p.InputLen+p.PrefixLen, p.OutputLen
	case p.Dataset == "":
		middle := func(longest int) int { return int(math.Round(float64(longest) * (1 + p.RangeRatio) / 2)) }
		r.isl, r.osl = middle(p.InputLen)+p.PrefixLen, middle(p.OutputLen)
	case r.osl == 0 && completed > 0:
		in, _ := m.Figures.Number("total_input_tokens")
		out, _ := m.Figures.Number("total_output_tokens")
		r.isl, r.osl = int(math.Round(in/completed)), int(math.Round(out/completed))
	}
	return r.Deployment.identity(m, r.isl, r.osl)
}

// startPoint notes a point in the run folder, which it makes for the first.
func (r *runner) startPoint(name string) error {
	if !r.Several() && !r.Deployment.described() {
		return nil
	}
	if r.Folder == nil {
		run := runfolder.Run{Asked: []string{"bench"}, Points: max(1, len(r.Concurrencies))}
		if r.Call.Search {
			run.Points = 0 // not known
		}
		folder, err := runfolder.Create(r.RunsDir, run)
		if err != nil {
			return diag.WithFix(fmt.Errorf("make the run folder: %w", err), "name a project folder that can be written with -C")
		}
		r.Folder = folder
	}
	return r.Folder.Append(runfolder.Event{Job: jobName, State: runfolder.StateMeasuring, Point: name})
}

func (r *runner) closeFolder(ctx context.Context, cause error) error {
	job := runfolder.Event{Job: jobName, State: runfolder.StateDone}
	switch {
	case ctx.Err() != nil:
		job.State = runfolder.StateInterrupted
	case cause != nil:
		job.State, job.Cause = runfolder.StateFailed, &model.Reason{Code: "bench-stopped", Message: cause.Error(), Fix: diag.Fix(cause)}
	case r.Failed():
		job.State = runfolder.StateFailed
	}
	return errors.Join(r.Folder.WriteAggregate(), r.Folder.Append(job), r.Folder.Append(runfolder.Event{State: job.State}))
}
