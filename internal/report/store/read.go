package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/source"
)

var readOnly = &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}

// A Reader answers from the store as it stood at one moment.
type Reader struct {
	tx *sql.Tx
	// Official is set if the store has an official run, and so shows no others.
	Official bool

	runs map[int64]Run // those read so far
}

// Read calls do with a reader that lasts until do returns.
func (s *Store) Read(ctx context.Context, do func(*Reader) error) error {
	return s.transact(ctx, readOnly, func(tx *sql.Tx) error {
		r := &Reader{tx: tx, runs: map[int64]Run{}}
		if err := tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM runs WHERE shelf = $1)", officialShelf).Scan(&r.Official); err != nil {
			return err
		}
		return do(r)
	})
}

func (r *Reader) shown() shelf {
	if r.Official {
		return officialShelf
	}
	return unofficialShelf
}

// A Point is a stored point and the run that measured it.
type Point struct {
	// ID is a hash of the run and the point's name, so every store gives the same.
	ID int64
	curve.Point
	source.Extras
	Run Run
}

// A Curve is a curve as it stood at some time.
type Curve struct {
	curve.Key
	// Run is the newest run that has points in it.
	Run    Run
	Points []Point
}

// A Query chooses curves, and a time in their history. Its zero fields choose
// nothing away, but for Models.
type Query struct {
	// Models are model keys.
	Models []string
	// Sequence is a workload, as [curve.Workload.Sequence] names it.
	Sequence string
	// Date, as YYYY-MM-DD, leaves out later runs; with OnlyDate, also the
	// curves that were not measured on that day.
	Date     string
	OnlyDate bool
	// RunID leaves out the runs after that one; with OnlyRun, also the curves
	// that it did not measure, and the run is shown whatever its standing.
	RunID   int64
	OnlyRun bool
}

// Latest returns the chosen curves, in the order of [curve.Key.Compare].
//
// The newest run with points on a curve owns all of it, so points that it did
// not measure disappear. While the run last added is append-only, the one
// before it is added too, provided that both name one and the same image for
// all their points on the curve. Of a point that two such runs measured, the
// newer stays.
func (r *Reader) Latest(ctx context.Context, q Query) ([]Curve, error) {
	span := span{before: dayKey(q.Date) + afterAll}
	if q.OnlyDate {
		span.from = dayKey(q.Date)
	}
	chosen := func(k curve.Key) bool {
		return slices.Contains(q.Models, k.Model) && (q.Sequence == "" || k.Sequence() == q.Sequence)
	}
	if q.RunID != 0 {
		run, err := r.Run(ctx, q.RunID)
		if err != nil {
			return nil, err
		} else if q.OnlyRun {
			return r.runCurves(ctx, run, chosen)
		}
		span.before = min(span.before, run.sortKey()+afterAll)
	}
	stored, err := r.modelCurves(ctx, q.Models)
	if err != nil {
		return nil, err
	}
	return r.collect(slices.DeleteFunc(stored, func(c storedCurve) bool { return !chosen(c.key) }), func(c storedCurve) ([]Curve, error) {
		return r.within(ctx, c, span, 1)
	})
}

func (r *Reader) runCurves(ctx context.Context, run Run, chosen func(curve.Key) bool) ([]Curve, error) {
	stored, err := r.curvesOf(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	return r.collect(slices.DeleteFunc(stored, func(c storedCurve) bool { return !chosen(c.key) }), func(c storedCurve) ([]Curve, error) {
		after, err := r.after(ctx, c, run)
		return []Curve{after}, err
	})
}

func (r *Reader) collect(stored []storedCurve, read func(storedCurve) ([]Curve, error)) (all []Curve, err error) {
	for _, c := range stored {
		curves, err := read(c)
		if err != nil {
			return nil, err
		}
		all = append(all, curves...)
	}
	return all, nil
}

// A span holds the shown runs whose sort keys are at least from and less than before.
type span struct{ from, before string }

func (r *Reader) runsWithin(ctx context.Context, c storedCurve, s span, limit int) (runs []Run, err error) {
	ids, err := query(ctx, r.tx, scanValue[int64], `SELECT run_id FROM curve_runs
		WHERE curve_id = $1 AND shelf = $2 AND sort_key >= $3 AND sort_key < $4 ORDER BY sort_key DESC LIMIT $5`,
		c.id, r.shown(), s.from, s.before, limit)
	for _, id := range ids {
		run, err := r.Run(ctx, id)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, err
}

// within returns a curve after each of its last runs in a span, newest first.
func (r *Reader) within(ctx context.Context, c storedCurve, s span, limit int) (curves []Curve, err error) {
	runs, err := r.runsWithin(ctx, c, s, limit)
	for _, run := range runs {
		after, err := r.after(ctx, c, run)
		if err != nil {
			return nil, err
		}
		curves = append(curves, after)
	}
	return curves, err
}

// after returns a curve as one of its runs left it.
func (r *Reader) after(ctx context.Context, c storedCurve, run Run) (Curve, error) {
	out := Curve{Key: c.key, Run: run}
	var newer []Point
	for runs := []Run{run}; len(runs) > 0; {
		run = runs[0]
		points, err := r.points(ctx, run, "AND curve_id = $2 AND verdict IN ('valid', 'suspect')", c.id)
		if err != nil {
			return out, err
		} else if newer != nil && !oneImage(slices.Concat(newer, points)) {
			break
		}
		measured := out.Points
		for _, p := range points {
			if !slices.ContainsFunc(measured, p.sameRow) {
				out.Points = append(out.Points, p)
			}
		}
		if newer = points; !run.AppendOnly {
			break
		}
		if runs, err = r.runsWithin(ctx, c, span{before: run.sortKey()}, 1); err != nil {
			return out, err
		}
	}
	slices.SortFunc(out.Points, comparePoints)
	return out, nil
}

func comparePoints(a, b Point) int {
	return cmp.Or(a.Compare(b.Point), cmp.Compare(a.Job, b.Job), cmp.Compare(a.ID, b.ID))
}

// points returns those of a run that meet a further condition, whose parameters start at $2.
func (r *Reader) points(ctx context.Context, run Run, and string, args ...any) ([]Point, error) {
	return query(ctx, r.tx, func(rows *sql.Rows) (Point, error) {
		var id int64
		var body source.Point
		err := rows.Scan(&id, jsonInto{&body})
		return Point{id, body.Point, body.Extras, run}, err
	}, "SELECT id, body FROM points WHERE run_id = $1 "+and, append([]any{run.ID}, args...)...)
}

// RunPoints returns all the points of a run, failed ones too, in order of curve.
func (r *Reader) RunPoints(ctx context.Context, runID int64) ([]Point, error) {
	run, err := r.Run(ctx, runID)
	if err != nil {
		return nil, err
	}
	points, err := r.points(ctx, run, "")
	slices.SortFunc(points, func(a, b Point) int {
		if a.Curve() != b.Curve() {
			return a.Curve().Compare(b.Curve())
		}
		return comparePoints(a, b)
	})
	return points, err
}

func oneImage(points []Point) bool {
	return !slices.ContainsFunc(points, func(p Point) bool { return p.Image == nil || !equal(p.Image, points[0].Image) })
}

// sameRow reports whether two points of a curve measure the same thing.
func (p Point) sameRow(other Point) bool {
	return p.Key == other.Key && p.Topology == other.Topology && p.Conc == other.Conc &&
		p.ConfigKey == other.ConfigKey && equal(p.RecipeFingerprint, other.RecipeFingerprint)
}

func equal(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }
