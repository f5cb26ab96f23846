package worker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// measure measures point i and saves it. An error ends the job; if the engine
// is at fault, the point has been saved as failed. A point that a cancel cuts
// short is not saved.
func (w *worker) measure(ctx context.Context, p PointSpec, plans *plans, i int) (model.Point, error) {
	began := time.Now()
	if err := w.beginPoint(p); err != nil {
		return model.Point{}, err
	}
	plan, err := plans.take(ctx, i)
	if err != nil {
		return model.Point{}, cmp.Or(context.Cause(ctx), err)
	}
	defer plan.Close()
	reset := w.resetFor(ctx, p)
	prepared := time.Now()

	ctx, cancel := w.limitPoint(ctx, p)
	defer cancel()
	var counters *telemetry.EngineWatch
	plan.OnWarm = func() { counters = w.engine.watch(ctx) }
	m, err := plan.Run(ctx, w.engine.server(), w.tellProgress)
	took := time.Since(prepared)
	fault, err := interruption(ctx, err, err == nil && (m.Interrupted || m.Failed > 0 || m.Verdict == model.Failed))
	if err != nil {
		return model.Point{}, err
	}
	cause := context.Cause(ctx) // the deadline does not cover what follows

	record, err := w.record(p, m, fault)
	if err != nil {
		return record, err
	}
	reset.judge(&record)
	duration, _ := m.Raw.Number("duration")
	record.Phases["prompts"], record.Phases["warmup"], record.Phases["measure"] = prepared.Sub(began).Seconds(), took.Seconds()-duration, duration
	if record.Verdict != model.Failed {
		var window telemetry.Window
		window.Start, _ = m.Raw.Number("benchmark_start_time_unix")
		window.End, _ = m.Raw.Number("benchmark_end_time_unix")
		if err := w.engine.attachTelemetry(ctx, &record, window, counters, filepath.Join(w.dir, p.Name)); err != nil {
			return record, err
		}
	}
	if err := m.Save(filepath.Join(w.dir, p.Name), record); err != nil {
		return record, err
	}
	return record, cmp.Or(w.finished(p), cause)
}

func (w *worker) beginPoint(p PointSpec) error {
	return w.status.set(func(s *Status) {
		*s = Status{State: runfolder.StateMeasuring, Node: s.Node, Finished: s.Finished, Point: p.Name, WarmingUp: true}
	})
}

func (w *worker) limitPoint(ctx context.Context, p PointSpec) (context.Context, context.CancelFunc) {
	limit := w.job.Timeouts.Point
	return context.WithTimeoutCause(ctx, limit,
		fail("point-timeout", "raise timeouts.point in the recipe, or --point-timeout", "point %s did not end within %v", p.Name, limit))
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
// engine, which fails the point, or an error, which leaves it unsaved. harmed
// is whether the measurement lost any request.
func interruption(ctx context.Context, err error, harmed bool) (*failure, error) {
	if err != nil || harmed {
		awaitNews(ctx)
	}
	cause := context.Cause(ctx)
	fault, isFault := errors.AsType[*failure](cause)
	if err != nil || cause != nil && !isFault && harmed {
		return nil, cmp.Or(cause, err)
	}
	return fault, nil
}

// before returns a point's reasons, led by the fault that explains them.
func (f *failure) before(reasons []model.Reason) []model.Reason {
	return append([]model.Reason{f.Reason}, slices.DeleteFunc(slices.Clone(reasons), func(r model.Reason) bool { return r.Code == "interrupted" })...)
}

// awaitNews gives word of the engine's death, or of a cancel that reached the
// engine first, a moment to arrive. Either explains more than a broken connection.
func awaitNews(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
}

// benchFlag matches the flags that a point's fix may name, and a recipe has in another form.
var benchFlag = regexp.MustCompile(`--(extra-body|num-prompts|tokenizer|random-|shared-prefix)`)

// record makes a point's record. A fault of the engine fails it, and leads its reasons.
func (w *worker) record(p PointSpec, m *load.Measurement, fault *failure) (model.Point, error) {
	if fault != nil {
		m.Raw.Set("verdict", model.Failed)
		m.Raw.Set("reasons", fault.before(m.Reasons))
	}
	r, err := resultjson.FromRaw(p.Identity, m.Raw)
	for i, reason := range r.Reasons {
		if fault == nil && benchFlag.MatchString(reason.Fix) {
			r.Reasons[i].Fix += " (in a recipe, bench's flags are fields under bench, and the lengths are the config's isl and osl)"
		}
	}
	w.share(&r)
	return r, err
}

// share gives a record what all of this boot have in common.
func (w *worker) share(r *model.Point) {
	r.Simulated = r.Simulated || w.job.Simulated
	r.Launch, r.Node, r.Packed, r.EngineVersion = w.shared.Launch, w.shared.Node, w.shared.Packed, w.shared.EngineVersion
	r.ImageDigest, r.ModelRevision, r.Phases = w.shared.ImageDigest, w.shared.ModelRevision, maps.Clone(w.shared.Phases)
}
