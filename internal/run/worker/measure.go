package worker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/measure/telemetry"

	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/result"
)

// measure measures point i and saves it. An error ends the job; if the engine
// is at fault, the point has been saved as failed. A point that a cancel cuts
// short is not saved.
func (w *worker) measure(ctx context.Context, p Point, plans *plans, i int) (result.Record, error) {
	began := time.Now()
	err := w.status.set(func(s *Status) {
		*s = Status{State: result.StateMeasuring, Node: s.Node, Finished: s.Finished, Point: p.Name, WarmingUp: true}
	})
	if err != nil {
		return result.Record{}, err
	}
	plan, err := plans.take(ctx, i)
	if err != nil {
		return result.Record{}, cmp.Or(context.Cause(ctx), err)
	}
	defer plan.Close()
	w.engine.resetCache(ctx)
	prepared := time.Now()

	limit := w.job.Timeouts.Point
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fail("point-timeout", "raise timeouts.point in the recipe, or --point-timeout", "point %s did not end within %v", p.Name, limit))
	defer cancel()
	var counters *telemetry.EngineWatch
	plan.OnWarm = func() { counters = w.engine.watch(ctx) }
	m, err := plan.Run(ctx, load.Server{BaseURL: w.engine.url(), Header: authorization()}, func(now load.Progress) {
		w.status.tick(func(s *Status) { s.WarmingUp, s.Done, s.Total = now.WarmingUp, now.Done, now.Total })
	})
	took := time.Since(prepared)
	if err != nil || m.Failed > 0 || m.Verdict == result.Failed {
		awaitNews(ctx)
	}
	cause := context.Cause(ctx)
	fault, isFault := errors.AsType[*failure](cause)
	if err != nil || cause != nil && !isFault && (m.Interrupted || m.Failed > 0 || m.Verdict == result.Failed) {
		return result.Record{}, cmp.Or(cause, err)
	}

	record, err := w.record(p, m, fault)
	if err != nil {
		return record, err
	}
	duration, _ := m.Raw.Number("duration")
	record.Phases["prompts"], record.Phases["warmup"], record.Phases["measure"] = prepared.Sub(began).Seconds(), took.Seconds()-duration, duration
	if record.Verdict != result.Failed {
		if err := w.engine.attachTelemetry(ctx, &record, m, counters, filepath.Join(w.dir, p.Name)); err != nil {
			return record, err
		}
	}
	if err := m.Save(filepath.Join(w.dir, p.Name), record); err != nil {
		return record, err
	}
	return record, cmp.Or(w.status.set(func(s *Status) { s.Finished = append(s.Finished, p.Name) }), cause)
}

// awaitNews gives word of the engine's death, or of a cancel that reached the
// engine first, a moment to arrive. Either explains more than a broken connection.
func awaitNews(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(time.Second):
	}
}

// record makes a point's record. A fault of the engine fails it, and leads its reasons.
func (w *worker) record(p Point, m *load.Measurement, fault *failure) (result.Record, error) {
	if fault != nil {
		others := slices.DeleteFunc(slices.Clone(m.Reasons), func(r result.Reason) bool { return r.Code == "interrupted" })
		m.Raw.Set("verdict", result.Failed)
		m.Raw.Set("reasons", append([]result.Reason{fault.Reason}, others...))
	}
	r, err := result.NewRecord(p.Identity, m.Raw)
	w.share(&r)
	return r, err
}

// share gives a record what all of this boot have in common.
func (w *worker) share(r *result.Record) {
	r.Simulated = r.Simulated || w.job.Simulated
	r.Launch, r.Node, r.Packed, r.EngineVersion = w.shared.Launch, w.shared.Node, w.shared.Packed, w.shared.EngineVersion
	r.ImageDigest, r.ModelRevision, r.Phases = w.shared.ImageDigest, w.shared.ModelRevision, maps.Clone(w.shared.Phases)
}
