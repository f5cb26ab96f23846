package store

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/result"
)

// A Run is what the store knows of one run. Only its highest attempt is kept.
type Run struct {
	ID        int64           `json:"run_id,string"`
	Attempt   int             `json:"attempt"`
	Date      string          `json:"date"`
	StartedAt time.Time       `json:"started_at"`
	Standing  result.Standing `json:"standing"`
	State     result.State    `json:"state"`
	// AppendOnly is set if the run adds to its curves, and does not replace them.
	AppendOnly bool   `json:"append_only"`
	Commit     string `json:"commit,omitempty"`
	// Planned counts the points that the run set out to measure, and the other
	// three those that it has, by verdict.
	Planned int `json:"planned"`
	Valid   int `json:"valid"`
	Suspect int `json:"suspect"`
	Failed  int `json:"failed"`

	origin origin
}

// An origin says where a run was read from, and in what condition.
type origin struct {
	source, stamp string
	standing      result.Standing
	progress      int
}

// sortKey orders runs by date, then start, then id. It holds digits only, so
// that every collation agrees.
func (r Run) sortKey() string {
	start := r.StartedAt.UTC()
	return fmt.Sprintf("%s%s%09d%019d", dayKey(r.Date), start.Format("20060102150405"), start.Nanosecond(), r.ID)
}

// dayKey sorts before the keys of that day's runs. With afterAll appended, it
// sorts after them.
func dayKey(date string) string { return strings.ReplaceAll(date, "-", "") }

const afterAll = "9999999999"

const runColumns = `r.id, r.attempt, r.date, r.started_at, r.standing, r.state, r.append_only, r.git_commit,
	r.planned, r.valid, r.suspect, r.failed, r.source, r.stamp, r.source_standing, r.progress`

func scanRun(rows *sql.Rows) (r Run, err error) {
	var started string
	err = rows.Scan(&r.ID, &r.Attempt, &r.Date, &started, &r.Standing, &r.State, &r.AppendOnly, &r.Commit,
		&r.Planned, &r.Valid, &r.Suspect, &r.Failed, &r.origin.source, &r.origin.stamp, &r.origin.standing, &r.origin.progress)
	if err == nil {
		r.StartedAt, err = time.Parse(time.RFC3339Nano, started)
	}
	return r, err
}

// firstRun returns the first run of a query, given from its FROM on, with the
// table of runs named r.
func firstRun(ctx context.Context, tx *sql.Tx, from string, args ...any) (run Run, found bool, err error) {
	runs, err := query(ctx, tx, scanRun, "SELECT "+runColumns+" "+from+" LIMIT 1", args...)
	if len(runs) == 0 {
		return Run{}, false, err
	}
	return runs[0], true, err
}

func runByID(ctx context.Context, tx *sql.Tx, id int64) (Run, bool, error) {
	return firstRun(ctx, tx, "FROM runs r WHERE r.id = $1", id)
}
