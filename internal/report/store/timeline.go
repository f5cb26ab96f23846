package store

import (
	"context"
	"slices"

	"github.com/infersweep/infersweep/internal/report/curve"
)

// Plain returns the curve's points without their runs.
func (c Curve) Plain() []curve.Point {
	points := make([]curve.Point, len(c.Points))
	for i, p := range c.Points {
		points[i] = p.Point
	}
	return points
}

// Measured returns a run, whatever its standing, and the curves of every model
// as it left them.
func (r *Reader) Measured(ctx context.Context, id int64) (Run, []Curve, error) {
	run, found, err := runByID(ctx, r.tx, id)
	if err != nil {
		return run, nil, err
	} else if !found {
		return run, nil, ErrUnknownRun
	}
	stored, err := query(ctx, r.tx, scanCurve, "SELECT c.id, c.identity FROM curves c JOIN curve_runs m ON m.curve_id = c.id WHERE m.run_id = $1", id)
	if err != nil {
		return run, nil, err
	}
	slices.SortFunc(stored, func(a, b storedCurve) int { return a.key.Compare(b.key) })
	curves := make([]Curve, len(stored))
	for i, c := range stored {
		if curves[i], err = r.leftBy(ctx, c, run); err != nil {
			return run, nil, err
		}
	}
	return run, curves, nil
}

// Timelines returns for each chosen curve what every shown run left of it,
// oldest first. Of q's times, only Date counts.
func (r *Reader) Timelines(ctx context.Context, q Query) ([][]Curve, error) {
	var all [][]Curve
	for _, model := range q.Models {
		timelines, err := r.timelines(ctx, model, dayKey(q.Date)+afterAll, func(k curve.Key) bool { return q.Sequence == "" || k.Sequence() == q.Sequence })
		if err != nil {
			return nil, err
		}
		all = append(all, timelines...)
	}
	slices.SortFunc(all, func(a, b []Curve) int { return a[0].Compare(b[0].Key) })
	return all, nil
}

// Before returns the timeline of one curve up to a run, which is left out.
func (r *Reader) Before(ctx context.Context, key curve.Key, run Run) ([]Curve, error) {
	timelines, err := r.timelines(ctx, key.Model, run.sortKey(), func(k curve.Key) bool { return k == key })
	return slices.Concat(timelines...), err
}

func (r *Reader) timelines(ctx context.Context, model, before string, wanted func(curve.Key) bool) (all [][]Curve, err error) {
	stored, err := query(ctx, r.tx, scanCurve, "SELECT id, identity FROM curves WHERE model = $1", model)
	if err != nil {
		return nil, err
	}
	for _, c := range slices.DeleteFunc(stored, func(c storedCurve) bool { return !wanted(c.key) }) {
		runs, err := query(ctx, r.tx, scanRun, "SELECT "+runColumns+` FROM curve_runs c JOIN runs r ON r.id = c.run_id
			WHERE c.curve_id = $1 AND c.sort_key < $2 AND `+r.shown()+" ORDER BY c.sort_key", c.id, before)
		if err != nil {
			return nil, err
		}
		timeline := make([]Curve, len(runs))
		for i, run := range runs {
			if timeline[i], err = r.leftBy(ctx, c, run); err != nil {
				return nil, err
			}
		}
		if len(timeline) > 0 {
			all = append(all, timeline)
		}
	}
	return all, nil
}

func (r *Reader) leftBy(ctx context.Context, c storedCurve, run Run) (Curve, error) {
	points, err := r.latestPoints(ctx, c.id, span{from: run.sortKey(), before: run.sortKey() + afterAll, also: run.ID})
	slices.SortStableFunc(points, func(a, b Point) int { return a.Compare(b.Point) })
	return Curve{Key: c.key, Run: run, Points: points}, err
}
