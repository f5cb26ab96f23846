package store

import (
	"context"
	"slices"
)

// A span holds the runs of one visibility whose sort keys are at least from and less than before.
type span struct {
	visibility   visibility
	from, before string
}

func (r *Reader) runsWithin(ctx context.Context, c storedCurve, s span, limit int) (runs []Run, err error) {
	ids, err := query(ctx, r.tx, scanValue[int64], `SELECT run_id FROM curve_runs
		WHERE curve_id = $1 AND shelf = $2 AND sort_key >= $3 AND sort_key < $4 ORDER BY sort_key DESC LIMIT $5`,
		c.id, s.visibility, s.from, s.before, limit)
	for _, id := range ids {
		run, err := r.Run(ctx, id)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, err
}

// measuredBy returns the points that one run has to draw on a curve.
func (r *Reader) measuredBy(ctx context.Context, c storedCurve, run Run) (Curve, error) {
	points, err := r.points(ctx, run, "AND curve_id = $2 AND verdict IN ('valid', 'suspect')", c.id)
	slices.SortFunc(points, comparePoints)
	return Curve{Key: c.key, Run: run, Points: points}, err
}

// curvesWithin returns a curve after each of its last runs in a span, newest first.
func (r *Reader) curvesWithin(ctx context.Context, c storedCurve, s span, limit int) ([]Curve, error) {
	runs, err := r.runsWithin(ctx, c, s, limit)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	oldest := runs[len(runs)-1]
	now, err := r.curveAfter(ctx, c, s.visibility, oldest)
	if err != nil {
		return nil, err
	}
	curves := []Curve{now}
	for _, run := range slices.Backward(runs[:len(runs)-1]) {
		measured, err := r.measuredBy(ctx, c, run)
		if err != nil {
			return nil, err
		}
		now = Combine(now, measured)
		curves = append(curves, now)
	}
	slices.Reverse(curves)
	return curves, nil
}

// curveAfter returns a curve as one run leaves it, on top of the earlier runs of one
// visibility. It reads back only to a run that leaves nothing of those before it.
func (r *Reader) curveAfter(ctx context.Context, c storedCurve, on visibility, run Run) (Curve, error) {
	var newestFirst []Curve
	for runs := []Run{run}; len(runs) > 0; {
		measured, err := r.measuredBy(ctx, c, runs[0])
		if err != nil {
			return Curve{}, err
		}
		newestFirst = append(newestFirst, measured)
		if enough, err := r.isWholeCurve(ctx, c, measured); err != nil {
			return Curve{}, err
		} else if enough {
			break
		}
		if runs, err = r.runsWithin(ctx, c, span{visibility: on, before: runs[0].sortKey()}, 1); err != nil {
			return Curve{}, err
		}
	}
	var now Curve
	for _, measured := range slices.Backward(newestFirst) {
		now = Combine(now, measured)
	}
	return now, nil
}

// isWholeCurve reports whether a run's points are the whole curve, whatever came
// before: it replaces the curve, or has a valid point for every row that the curve ever had.
func (r *Reader) isWholeCurve(ctx context.Context, c storedCurve, measured Curve) (bool, error) {
	if measured.replacesAll() {
		return true, nil
	}
	if !measured.ours() || slices.ContainsFunc(measured.Points, Entry.suspect) {
		return false, nil
	}
	var rows int
	err := r.tx.QueryRowContext(ctx, "SELECT COUNT(*) FROM curve_rows WHERE curve_id = $1", c.id).Scan(&rows)
	return rows == len(measured.Points), err
}

// listRows adds the rows of a run's points to those that their curves ever had.
func (w *writer) listRows(runID int64) {
	r := Reader{tx: w.tx}
	points, err := r.points(w.ctx, Run{ID: runID}, "AND verdict IN ('valid', 'suspect')")
	w.fail(err)
	seen := map[int64]int{}
	for _, p := range points {
		load := p.PlannedLoad()
		identity := []any{p.Key, p.Topology, load.Conc, p.ConfigKey}
		if load.Rate > 0 {
			identity = append(identity, load.Rate)
		}
		row := hashID("%s", w.encode(identity))
		seen[row]++
		w.exec("INSERT INTO curve_rows VALUES ($1, $2) ON CONFLICT DO NOTHING", curveID(p.Curve()), hashID("%d %d", row, seen[row]))
	}
}
