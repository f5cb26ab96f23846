package store

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/infersweep/infersweep/internal/report/curve"
)

// An Availability is a day on which a shown run measured a curve.
type Availability struct {
	curve.Key
	Date string `json:"date"`

	sortKey string // of that day's last run
}

// CompareTime orders by when the curve was last measured on the day.
func (a Availability) CompareTime(other Availability) int {
	return cmp.Compare(a.sortKey, other.sortKey)
}

// Availability lists every such day, oldest first.
func (r *Reader) Availability(ctx context.Context) ([]Availability, error) {
	stored, err := query(ctx, r.tx, scanCurve, "SELECT id, identity FROM curves")
	if err != nil {
		return nil, err
	}
	slices.SortFunc(stored, func(a, b storedCurve) int { return a.key.Compare(b.key) })
	all := []Availability{}
	for _, c := range stored {
		days, err := query(ctx, r.tx, func(rows *sql.Rows) (Availability, error) {
			a := Availability{Key: c.key}
			err := rows.Scan(&a.Date, &a.sortKey)
			return a, err
		}, `SELECT r.date, MAX(c.sort_key) FROM curve_runs c JOIN runs r ON r.id = c.run_id
			WHERE c.curve_id = $1 AND `+r.shown()+` GROUP BY r.date`, c.id)
		if err != nil {
			return nil, err
		}
		all = append(all, days...)
	}
	slices.SortStableFunc(all, Availability.CompareTime)
	return all, nil
}

// HasModel reports whether any run has measured the model with this key.
func (r *Reader) HasModel(ctx context.Context, key string) (has bool, err error) {
	err = r.tx.QueryRowContext(ctx, "SELECT EXISTS (SELECT 1 FROM curves c JOIN points p ON p.curve_id = c.id WHERE c.model = $1)", key).Scan(&has)
	return has, err
}

// NewestRun returns the newest of the shown runs, even one with no points.
func (r *Reader) NewestRun(ctx context.Context) (run Run, found bool, err error) {
	return firstRun(ctx, r.tx, "FROM runs r WHERE "+r.shown()+" ORDER BY r.sort_key DESC")
}
