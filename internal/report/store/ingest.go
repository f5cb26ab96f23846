package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/result"
)

// An Ingest is the outcome of reading one run folder.
type Ingest struct {
	Path   string `json:"path"`
	Change Change `json:"change"`
	Run
}

// Ingest makes the store hold the run folder at dir as it is now: all of it or,
// on an error, no more than before. A folder whose files have not changed is
// not read again. A standing that is not empty overrides the folder's own,
// until that one changes.
func (s *Store) Ingest(ctx context.Context, dir string, standing result.Standing) (Ingest, error) {
	folder, err := result.Open(dir)
	if err != nil {
		return Ingest{}, err
	}
	// The stamp is taken first, so that a point which lands during the reading
	// makes the next ingest read again.
	from, err := stamp(folder)
	if err != nil {
		return Ingest{}, err
	}
	var stored Run
	err = s.transact(ctx, readOnly, func(tx *sql.Tx) (err error) {
		stored, _, err = runByID(ctx, tx, folder.Run.ID)
		return err
	})
	if err != nil {
		return Ingest{}, fmt.Errorf("read the store: %w", err)
	}
	if stored.origin.source == from.source && stored.origin.stamp == from.stamp && (standing == "" || standing == stored.Standing) {
		return Ingest{dir, Unchanged, stored}, nil
	}
	run, points, err := readFolder(folder, from)
	if err != nil {
		return Ingest{}, err
	}
	run, change, err := s.put(ctx, run, points, standing)
	if err != nil {
		return Ingest{}, fmt.Errorf("store run %d: %w", folder.Run.ID, err)
	}
	return Ingest{dir, change, run}, nil
}

// A Refusal is a run folder that was not stored.
type Refusal struct {
	Path   string `json:"path"`
	Reason string `json:"error"`
	Err    error  `json:"-"`
}

// IngestAll ingests each of dirs into the store at path. One that is refused
// does not stop the others. A missing store is made only once a folder proves
// to be a run.
func IngestAll(ctx context.Context, path string, dirs []string, standing result.Standing) ([]Ingest, []Refusal, error) {
	runs, refused := []Ingest{}, []Refusal{}
	var s *Store
	for _, dir := range dirs {
		if _, err := result.Open(dir); err != nil {
			refused = append(refused, Refusal{dir, err.Error(), err})
			continue
		}
		if s == nil {
			var err error
			if s, err = OpenOrCreate(ctx, path); err != nil {
				return runs, refused, err
			}
		}
		if in, err := s.Ingest(ctx, dir, standing); err == nil {
			runs = append(runs, in)
		} else if ctx.Err() == nil {
			refused = append(refused, Refusal{dir, err.Error(), err})
		} else {
			return runs, refused, errors.Join(fmt.Errorf("interrupted, with %s stored", diag.Count(len(runs), "run")), s.Close())
		}
	}
	if s == nil {
		return runs, refused, nil
	}
	return runs, refused, s.Close()
}

// stamp hashes the name, size and time of each file that ingest reads.
func stamp(folder *result.Folder) (origin, error) {
	source, err := filepath.Abs(folder.Dir)
	if err != nil {
		return origin{}, err
	}
	dir := os.DirFS(source)
	records, err := fs.Glob(dir, "jobs/*/*/"+result.RecordFile)
	if err != nil {
		return origin{}, err
	}
	hash := sha256.New()
	for _, name := range append(records, result.RunFile, result.EventsFile) {
		// A file that cannot be read is reported by whatever reads it.
		if info, err := fs.Stat(dir, name); err == nil {
			fmt.Fprintln(hash, name, info.Size(), info.ModTime().UnixNano())
		}
	}
	return origin{source: source, stamp: hex.EncodeToString(hash.Sum(nil))}, nil
}

func readFolder(folder *result.Folder, from origin) (Run, map[string]curve.Point, error) {
	events, err := folder.Events()
	if err != nil {
		return Run{}, nil, err
	}
	records, err := folder.Points()
	if err != nil {
		return Run{}, nil, err
	}
	run := Run{
		ID: folder.Run.ID, Attempt: 1, Date: folder.Run.StartedAt.UTC().Format(time.DateOnly), StartedAt: folder.Run.StartedAt.UTC(),
		Commit: folder.Run.Commit, Planned: folder.Run.Points, origin: from,
	}
	run.origin.standing, run.State = result.Status(events)
	run.origin.progress = len(events) + len(records)

	var faults diag.List
	const fix = "restore the file from a copy of the run folder, or remove it"
	points := make(map[string]curve.Point, len(records))
	for _, r := range records {
		at := diag.Place{File: filepath.Join(folder.JobDir(r.Job), r.Name, result.RecordFile)}
		switch v := r.Record.Verdict; v {
		case "", result.Valid, result.Suspect, result.Failed:
		default:
			faults.Add(at, "bad-record", fmt.Sprintf("verdict %q is not valid, suspect or failed", v), fix)
		}
		p := curve.NewPoint(r.Record)
		if p.Model == "" {
			faults.Add(at, "bad-record", "the record names no model", fix)
		}
		points[r.Job+"/"+r.Name] = p
	}
	return run, points, faults.Err()
}
