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

// Find returns the run folders that path stands for: itself, or those directly
// in it. A project's folder stands for its runs.
func Find(path string) ([]string, error) {
	const fix = "name a run folder, a folder of them, or the id of a run under " + result.RunsDir
	if isRunFolder(path) {
		return []string{path}, nil
	}
	if info, err := os.Stat(path); err != nil {
		return nil, diag.WithFix(fmt.Errorf("read %s: %w", path, errors.Unwrap(err)), fix)
	} else if !info.IsDir() {
		return nil, diag.WithFix(fmt.Errorf("%s is not a folder", path), fix)
	}
	for _, parent := range []string{path, filepath.Join(path, result.RunsDir)} {
		if dirs, err := RunFolders(parent); err != nil || len(dirs) > 0 {
			return dirs, err
		}
	}
	return nil, diag.WithFix(fmt.Errorf("%s is not a run folder, and holds none: no %s", path, result.RunFile), fix)
}

// RunFolders lists the run folders directly in parent, which may be missing.
func RunFolders(parent string) ([]string, error) {
	entries, err := os.ReadDir(parent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var dirs []string
	for _, e := range entries {
		if dir := filepath.Join(parent, e.Name()); isRunFolder(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// isRunFolder also takes a folder that has lost its run.json or may not be
// read, so that ingest reports it.
func isRunFolder(dir string) bool {
	_, runErr := os.Stat(filepath.Join(dir, result.RunFile))
	_, eventsErr := os.Stat(filepath.Join(dir, result.EventsFile))
	return runErr == nil || eventsErr == nil || errors.Is(runErr, fs.ErrPermission)
}
