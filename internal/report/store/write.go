package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/result"
)

// A Change says what an ingest did to a run.
type Change string

// The changes.
const (
	Added     Change = "added"
	Updated   Change = "updated"
	Unchanged Change = "unchanged"
	// Superseded means that the store keeps a later copy or attempt of the run.
	Superseded Change = "superseded"
)

// put replaces what the store has of a run with these points, which are keyed
// by name. It returns the run as it then stands in the store.
//
// A standing that is not empty overrides the source's own, and holds until the
// source's changes.
func (s *Store) put(ctx context.Context, run Run, points map[string]curve.Point, standing result.Standing) (Run, Change, error) {
	counts := map[result.Verdict]int{}
	for _, p := range points {
		counts[p.Verdict]++
	}
	run.Valid, run.Suspect, run.Failed = counts[result.Valid], counts[result.Suspect], counts[result.Failed]
	run.Standing = run.origin.standing
	change := Added
	err := s.transact(ctx, nil, func(tx *sql.Tx) error {
		old, found, err := runByID(ctx, tx, run.ID)
		if err != nil {
			return err
		}
		if found {
			change = Updated
			if supersedes(old, run) {
				run, change = old, Superseded
			} else if old.origin.standing == run.origin.standing {
				run.Standing = old.Standing
			}
		}
		if standing != "" {
			run.Standing = standing
		}
		if err := putRun(ctx, tx, run); err != nil || change == Superseded {
			return err
		}
		return putPoints(ctx, tx, run, points)
	})
	return run, change, err
}

// supersedes reports whether the stored run is further on than the one read.
// The folder that a run came from is always believed, so that a point removed
// from it goes; a copy elsewhere must have come at least as far.
func supersedes(stored, read Run) bool {
	if stored.Attempt != read.Attempt {
		return stored.Attempt > read.Attempt
	}
	return stored.origin.source != read.origin.source && stored.origin.progress > read.origin.progress
}

func putRun(ctx context.Context, tx *sql.Tx, r Run) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO runs (id, attempt, date, started_at, sort_key, standing, source_standing, state, append_only,
			git_commit, planned, valid, suspect, failed, source, stamp, progress)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)
		ON CONFLICT (id) DO UPDATE SET attempt = $2, date = $3, started_at = $4, sort_key = $5, standing = $6,
			source_standing = $7, state = $8, append_only = $9, git_commit = $10, planned = $11, valid = $12,
			suspect = $13, failed = $14, source = $15, stamp = $16, progress = $17`,
		r.ID, r.Attempt, r.Date, r.StartedAt.UTC().Format(time.RFC3339Nano), r.sortKey(), r.Standing, r.origin.standing, r.State,
		r.AppendOnly, r.Commit, r.Planned, r.Valid, r.Suspect, r.Failed, r.origin.source, r.origin.stamp, r.origin.progress)
	return err
}

func putPoints(ctx context.Context, tx *sql.Tx, run Run, points map[string]curve.Point) (err error) {
	exec := func(text string, args ...any) {
		if err == nil {
			_, err = tx.ExecContext(ctx, text, args...)
		}
	}
	encode := func(v any) string {
		var data []byte
		if err == nil {
			data, err = json.Marshal(v)
		}
		return string(data)
	}
	exec("DELETE FROM points WHERE run_id = $1", run.ID)
	exec("DELETE FROM curve_runs WHERE run_id = $1", run.ID)
	curveIDs, drawn := map[curve.Key]string{}, map[curve.Key]bool{}
	for _, name := range slices.Sorted(maps.Keys(points)) {
		p := points[name]
		key := p.Curve()
		if curveIDs[key] == "" {
			identity := encode(key)
			sum := sha256.Sum256([]byte(identity))
			curveIDs[key] = hex.EncodeToString(sum[:12])
			exec("INSERT INTO curves (id, model, identity) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", curveIDs[key], key.Model, identity)
		}
		if p.Verdict != result.Failed && !drawn[key] {
			drawn[key] = true
			exec("INSERT INTO curve_runs (curve_id, sort_key, run_id) VALUES ($1, $2, $3)", curveIDs[key], run.sortKey(), run.ID)
		}
		exec("INSERT INTO points (run_id, name, curve_id, verdict, body) VALUES ($1, $2, $3, $4, $5)", run.ID, name, curveIDs[key], p.Verdict, encode(p))
	}
	return err
}
