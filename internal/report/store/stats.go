package store

import (
	"context"
	"database/sql"
)

// RunCounts are how many runs the store has of each standing.
type RunCounts struct {
	Official, Withdrawn int
	// Unofficial includes the staged runs.
	Unofficial int
}

// CountRuns counts the runs without reading them.
func (r *Reader) CountRuns(ctx context.Context) (c RunCounts, err error) {
	into := map[visibility]*int{officialRuns: &c.Official, unofficialRuns: &c.Unofficial, withdrawnRuns: &c.Withdrawn}
	_, err = query(ctx, r.tx, func(rows *sql.Rows) (n int, err error) {
		var s visibility
		if err = rows.Scan(&s, &n); err == nil {
			*into[s] = n
		}
		return n, err
	}, "SELECT shelf, COUNT(*) FROM runs GROUP BY shelf")
	return c, err
}
