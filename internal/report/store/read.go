package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/infersweep/infersweep/internal/model/floors"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

var readOnly = &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}

// A Reader answers from the store as it stood at one moment.
type Reader struct {
	tx *sql.Tx
	// Official is set if the store has an official run, and so shows no others.
	Official bool
	// Floors judge each eval that is read.
	Floors floors.Table

	runs map[int64]Run // those read so far
}

// Read calls do with a reader that lasts until do returns.
func (s *Store) Read(ctx context.Context, do func(*Reader) error) error {
	return s.transact(ctx, readOnly, func(tx *sql.Tx) error {
		r := &Reader{tx: tx, Floors: s.Floors, runs: map[int64]Run{}}
		if err := tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM runs WHERE shelf = $1)", officialRuns).Scan(&r.Official); err != nil {
			return err
		}
		return do(r)
	})
}

func (r *Reader) shown() visibility {
	if r.Official {
		return officialRuns
	}
	return unofficialRuns
}

// An Entry is a stored point and the run that measured it.
type Entry struct {
	// ID is a hash of the run and the point's name, so every store gives the same.
	ID int64
	curve.Member
	dump.Extras
	Run Run
}

// A Curve is a curve as it stood at some time.
type Curve struct {
	curve.Key
	// Run is the newest run that has points in it.
	Run    Run
	Points []Entry
	// HeldBack are the later runs that measured it and are not shown; see [Combine].
	HeldBack []Run
	// FailedRates are the failed points of an open loop. They have no figures to draw,
	// but no higher rate counts as served. A timeline has none.
	FailedRates []Entry
}

// A Query chooses curves, and a time in their history. A zero field allows
// every value, except that Models is needed.
type Query struct {
	// Models are model keys.
	Models []string
	// Sequence is a workload, as [model.Workload.Sequence] names it.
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
// [Combine] says what each run makes of a curve.
func (r *Reader) Latest(ctx context.Context, q Query) ([]Curve, error) {
	span := span{visibility: r.shown(), before: dayKey(q.Date) + afterAll}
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
	return r.collect(ctx, slices.DeleteFunc(stored, func(c storedCurve) bool { return !chosen(c.key) }), func(c storedCurve) ([]Curve, error) {
		curves, err := r.curvesWithin(ctx, c, span, 1)
		// The day's runs may all have left the curve as it was.
		return slices.DeleteFunc(curves, func(c Curve) bool { return c.Run.sortKey() < span.from }), err
	})
}

func (r *Reader) runCurves(ctx context.Context, run Run, chosen func(curve.Key) bool) ([]Curve, error) {
	stored, err := r.curvesOf(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	return r.collect(ctx, slices.DeleteFunc(stored, func(c storedCurve) bool { return !chosen(c.key) }), func(c storedCurve) ([]Curve, error) {
		measured, err := r.measuredBy(ctx, c, run)
		if err != nil || !run.AppendOnly {
			return []Curve{measured}, err
		}
		after, err := r.curveAfter(ctx, c, r.shown(), run)
		if after.Run.ID != run.ID {
			after = measured
		}
		return []Curve{after}, err
	})
}

func (r *Reader) collect(ctx context.Context, stored []storedCurve, read func(storedCurve) ([]Curve, error)) (all []Curve, err error) {
	for _, c := range stored {
		curves, err := read(c)
		if err != nil {
			return nil, err
		}
		for _, found := range curves {
			found.FailedRates, err = r.failedRates(ctx, c, found)
			if err != nil {
				return nil, err
			}
			all = append(all, found)
		}
	}
	return all, nil
}

func comparePoints(a, b Entry) int {
	return cmp.Or(a.Compare(b.Member), cmp.Compare(a.Job, b.Job), cmp.Compare(a.ID, b.ID))
}

// points returns those of a run that meet a further condition, whose parameters start at $2.
func (r *Reader) points(ctx context.Context, run Run, and string, args ...any) ([]Entry, error) {
	return query(ctx, r.tx, func(rows *sql.Rows) (Entry, error) {
		var id int64
		var body ingest.Measurement
		err := rows.Scan(&id, jsonInto{&body})
		return Entry{id, body.Member, body.Extras, run}, err
	}, "SELECT id, body FROM points WHERE run_id = $1 "+and, append([]any{run.ID}, args...)...)
}

// RunPoints returns all the points of a run, failed ones too, in order of curve.
func (r *Reader) RunPoints(ctx context.Context, runID int64) ([]Entry, error) {
	run, err := r.Run(ctx, runID)
	if err != nil {
		return nil, err
	}
	points, err := r.points(ctx, run, "")
	slices.SortFunc(points, func(a, b Entry) int {
		if a.Curve() != b.Curve() {
			return a.Curve().Compare(b.Curve())
		}
		return comparePoints(a, b)
	})
	return points, err
}
