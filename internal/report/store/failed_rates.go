package store

import (
	"context"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
)

// failedRates reads [Curve.FailedRates]. A failure counts while its run has a point on
// the curve, and until a later run has a point at its load.
func (r *Reader) failedRates(ctx context.Context, stored storedCurve, c Curve) (failed []Entry, err error) {
	if !c.Traffic.OpenLoop {
		return nil, nil
	}
	read := map[int64]bool{}
	for _, p := range c.Points {
		if read[p.Run.ID] {
			continue
		}
		read[p.Run.ID] = true
		points, err := r.points(ctx, p.Run, "AND curve_id = $2 AND verdict = 'failed'", stored.id)
		if err != nil {
			return nil, err
		}
		failed = append(failed, points...)
	}
	failed = slices.DeleteFunc(failed, func(p Entry) bool { return p.interrupted() || c.measuredAfter(p) })
	slices.SortFunc(failed, comparePoints)
	return failed, nil
}

// interrupted reports whether the user ended the point, which says nothing of its rate.
func (p Entry) interrupted() bool {
	return slices.ContainsFunc(p.Reasons, func(r model.Reason) bool { return r.Code == "interrupted" })
}

// measuredAfter reports whether a later run has a point in the place of this one.
func (c Curve) measuredAfter(old Entry) bool {
	return slices.ContainsFunc(c.Points, func(p Entry) bool {
		return p.Run.sortKey() > old.Run.sortKey() && p.PlannedLoad() == old.PlannedLoad() && sameConfig(p, old) && sameTopology(p, old)
	})
}
