package store

import (
	"context"
	"slices"

	"github.com/infersweep/infersweep/internal/report/curve"
)

// Members returns the curve's points without their runs.
func (c Curve) Members() []curve.Member {
	points := make([]curve.Member, len(c.Points))
	for i, p := range c.Points {
		points[i] = p.Member
	}
	return points
}

// Measured returns a run, whatever its standing, and the curves of every model
// as it left them. If it is append-only, they include the shown points that it adds to.
func (r *Reader) Measured(ctx context.Context, id int64) (Run, []Curve, error) {
	run, err := r.Run(ctx, id)
	if err != nil {
		return run, nil, err
	}
	curves, err := r.runCurves(ctx, run, func(curve.Key) bool { return true })
	return run, curves, err
}

// Timelines returns for each chosen curve what every shown run left of it,
// oldest first. Of q's times, only Date counts.
func (r *Reader) Timelines(ctx context.Context, q Query) (all [][]Curve, err error) {
	stored, err := r.modelCurves(ctx, q.Models)
	for _, c := range stored {
		if q.Sequence != "" && c.key.Sequence() != q.Sequence {
			continue
		}
		timeline, err := r.timeline(ctx, c, dayKey(q.Date)+afterAll)
		if err != nil {
			return nil, err
		} else if len(timeline) > 0 {
			all = append(all, timeline)
		}
	}
	return all, err
}

// Before returns the timeline of one curve up to a run, which is left out and
// need not be stored.
func (r *Reader) Before(ctx context.Context, key curve.Key, run Run) ([]Curve, error) {
	return r.timeline(ctx, storedCurve{curveID(key), key}, run.sortKey())
}

func (r *Reader) timeline(ctx context.Context, c storedCurve, before string) ([]Curve, error) {
	const everyRun = 1 << 30
	timeline, err := r.curvesWithin(ctx, c, span{visibility: r.shown(), before: before}, everyRun)
	slices.Reverse(timeline)
	// A run that changed nothing is no step.
	return slices.CompactFunc(timeline, func(a, b Curve) bool { return a.Run.ID == b.Run.ID }), err
}
