package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/result"
)

var readOnly = &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}

// A Reader answers from the store as it stood at one moment.
type Reader struct {
	tx *sql.Tx
	// Official is set if the store has an official run, and so shows no others.
	Official bool
}

// Read calls do with a reader that lasts until do returns.
func (s *Store) Read(ctx context.Context, do func(*Reader) error) error {
	return s.transact(ctx, readOnly, func(tx *sql.Tx) (err error) {
		r := &Reader{tx: tx}
		if _, r.Official, err = firstRun(ctx, tx, "FROM runs r WHERE r.standing = $1", result.Official); err != nil {
			return err
		}
		return do(r)
	})
}

// shown is the condition on the runs, named r, that the store shows.
func (r *Reader) shown() string {
	if r.Official {
		return "r.standing = 'official'"
	}
	return "r.standing IN ('unofficial', 'staged')"
}

// A Point is a stored point and the run that measured it.
type Point struct {
	// ID is a hash of the run and the point's name, so every store gives the same.
	ID int64
	curve.Point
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

// ErrUnknownRun is the answer to a query for a run that the store lacks.
var ErrUnknownRun = errors.New("no such run in the store")

// Latest returns the chosen curves, in the order of [curve.Key.Compare].
//
// The newest run with points on a curve owns all of it, so points that it did
// not measure disappear. While the run last added is append-only, the one
// before it is added too, provided that both name one and the same image for
// all their points on the curve. Of a point that two such runs measured, the
// newer stays.
func (r *Reader) Latest(ctx context.Context, q Query) ([]Curve, error) {
	span := span{before: afterAll}
	if q.Date != "" {
		span.before = dayKey(q.Date) + afterAll
		if q.OnlyDate {
			span.from = dayKey(q.Date)
		}
	}
	if q.RunID != 0 {
		run, found, err := runByID(ctx, r.tx, q.RunID)
		if err != nil {
			return nil, err
		} else if !found {
			return nil, ErrUnknownRun
		}
		span.before = min(span.before, run.sortKey()+afterAll)
		if q.OnlyRun {
			span.from, span.before, span.also = run.sortKey(), run.sortKey()+afterAll, run.ID
		}
	}
	var curves []Curve
	for _, model := range q.Models {
		stored, err := query(ctx, r.tx, scanCurve, "SELECT id, identity FROM curves WHERE model = $1", model)
		if err != nil {
			return nil, err
		}
		for _, c := range stored {
			if q.Sequence != "" && c.key.Sequence() != q.Sequence {
				continue
			}
			points, err := r.latestPoints(ctx, c.id, span)
			if err != nil {
				return nil, err
			} else if len(points) == 0 {
				continue
			}
			curves = append(curves, Curve{c.key, points[0].Run, points})
			slices.SortStableFunc(points, func(a, b Point) int { return a.Compare(b.Point) })
		}
	}
	slices.SortFunc(curves, func(a, b Curve) int { return a.Compare(b.Key) })
	return curves, nil
}

// A span holds the shown runs, and the run also, whose sort keys are at least
// from and less than before.
type span struct {
	from, before string
	also         int64
}

// latestPoints returns the points of one curve, the newest run's first. That
// run lies in the span; those that it appends to may be older.
func (r *Reader) latestPoints(ctx context.Context, curveID string, s span) ([]Point, error) {
	var all, newer []Point
	for {
		run, found, err := firstRun(ctx, r.tx, `FROM curve_runs c JOIN runs r ON r.id = c.run_id
			WHERE c.curve_id = $1 AND c.sort_key >= $2 AND c.sort_key < $3 AND (r.id = $4 OR `+r.shown()+`)
			ORDER BY c.sort_key DESC`, curveID, s.from, s.before, s.also)
		if err != nil || !found {
			return all, err
		}
		points, err := r.points(ctx, curveID, run)
		if err != nil || newer != nil && !oneImage(slices.Concat(newer, points)) {
			return all, err
		}
		measured := all
		for _, p := range points {
			if !slices.ContainsFunc(measured, p.sameRow) {
				all = append(all, p)
			}
		}
		if !run.AppendOnly {
			return all, nil
		}
		newer, s = points, span{before: run.sortKey()}
	}
}

func (r *Reader) points(ctx context.Context, curveID string, run Run) ([]Point, error) {
	return query(ctx, r.tx, func(rows *sql.Rows) (Point, error) {
		var name string
		var body sql.RawBytes
		if err := rows.Scan(&name, &body); err != nil {
			return Point{}, err
		}
		sum := sha256.Sum256(fmt.Appendf(nil, "%d/%s", run.ID, name))
		p := Point{ID: int64(binary.BigEndian.Uint64(sum[:]) >> 1), Run: run}
		err := json.Unmarshal(body, &p.Point)
		return p, err
	}, "SELECT name, body FROM points WHERE curve_id = $1 AND run_id = $2 AND verdict <> 'failed' ORDER BY name", curveID, run.ID)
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

type storedCurve struct {
	id  string
	key curve.Key
}

func scanCurve(rows *sql.Rows) (c storedCurve, err error) {
	var identity sql.RawBytes
	if err := rows.Scan(&c.id, &identity); err != nil {
		return c, err
	}
	err = json.Unmarshal(identity, &c.key)
	return c, err
}
