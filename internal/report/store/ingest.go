package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// An Ingest is the outcome of reading one run.
type Ingest struct {
	Path   string `json:"path"`
	Change Change `json:"change"`
	Run
	// Rows were read, and those in Refused not stored.
	Rows    int              `json:"rows_read"`
	Refused []ingest.Refusal `json:"-"`
	Notes   []string         `json:"-"`
}

// Ingest makes the store hold the run folder at dir as it is now: all of it or,
// on an error, no more than before. A folder whose files have not changed is
// not read again. A standing that is not empty overrides the folder's own until
// that one changes, unless the run is withdrawn.
func (s *Store) Ingest(ctx context.Context, dir string, standing runfolder.Standing) (Ingest, error) {
	return s.ingestFolder(ctx, ingest.Folder{Dir: dir, Name: dir}, options{standing: standing})
}

func (s *Store) ingestFolder(ctx context.Context, f ingest.Folder, o options) (Ingest, error) {
	folder, err := runfolder.Open(f.Dir)
	if err != nil {
		return Ingest{}, err
	}
	// The stamp is taken first, so that a point which lands during the reading
	// makes the next ingest read again.
	var from origin
	if from.Source, err = filepath.Abs(f.Name); err != nil {
		return Ingest{}, err
	}
	if from.Stamp, err = f.Stamp(); err != nil {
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
	sameStanding := (o.standing == "" || o.standing == stored.Standing) && (!o.replace || stored.Replace)
	if stored.origin.Source == from.Source && stored.origin.Stamp == from.Stamp && sameStanding {
		return Ingest{Path: f.Name, Change: Unchanged, Run: stored, Rows: stored.Valid + stored.Suspect + stored.Failed + stored.Evals}, nil
	}
	run, err := f.Read()
	if err != nil {
		return Ingest{}, err
	}
	return s.put(ctx, put{in: run, from: from, standing: o.standing, replace: o.replace})
}

func (s *Store) put(ctx context.Context, p put) (Ingest, error) {
	in, err := p.into(ctx, s)
	if err != nil && !errors.As(err, new(*ProtectedError)) && !errors.As(err, new(refusal)) {
		err = fmt.Errorf("store run %d: %w", p.in.ID, err)
	}
	return in, err
}

// A Report accounts for every row of a batch: RowsRead is RowsStored and
// RowsRefused together. A row that repeats a stored one counts as stored.
type Report struct {
	RowsRead    int              `json:"rows_read"`
	RowsStored  int              `json:"rows_stored"`
	RowsRefused int              `json:"rows_refused"`
	Runs        []Ingest         `json:"runs"`
	Refused     []ingest.Refusal `json:"refused"`
	// FilesSkipped hold no results.
	FilesSkipped int      `json:"files_skipped"`
	Notes        []string `json:"notes"`
	// Official is set if the store has official runs, and so hides the others.
	Official bool `json:"-"`
}

func (r *Report) refuse(refusals ...ingest.Refusal) {
	for _, refusal := range refusals {
		r.Refused = append(r.Refused, refusal)
		r.RowsRead, r.RowsRefused = r.RowsRead+refusal.Rows, r.RowsRefused+refusal.Rows
	}
}

func (r *Report) stored(rows int) { r.RowsRead, r.RowsStored = r.RowsRead+rows, r.RowsStored+rows }

func (r *Report) add(in Ingest) {
	before := r.RowsRefused
	r.refuse(in.Refused...)
	r.stored(in.Rows - (r.RowsRefused - before))
	r.Runs, r.Notes = append(r.Runs, in), append(r.Notes, in.Notes...)
}

// options are what the caller asks for the runs that are ingested.
type options struct {
	standing runfolder.Standing
	replace  bool
}

// IngestPaths brings what [ingest.Scan] finds into the store at location, a run at
// a time. One that is refused does not stop the others. A missing store is made
// only if there is something to put in it.
func IngestPaths(ctx context.Context, location string, paths []string, given ingest.Given, standing runfolder.Standing) (Report, error) {
	return ingestPaths(ctx, location, paths, given, options{standing: standing})
}

// IngestToReplace is [IngestPaths] but lets official runs replace the
// whole of each curve that they measured.
func IngestToReplace(ctx context.Context, location string, paths []string, given ingest.Given, standing runfolder.Standing) (Report, error) {
	return ingestPaths(ctx, location, paths, given, options{standing: standing, replace: true})
}

func ingestPaths(ctx context.Context, location string, paths []string, given ingest.Given, o options) (Report, error) {
	b, err := ingest.Scan(ctx, paths, given)
	if err != nil {
		return Report{}, err
	}
	defer b.Close()
	r := Report{Runs: []Ingest{}, Refused: []ingest.Refusal{}, FilesSkipped: b.Skipped, Notes: append([]string{}, b.Notes...)}
	r.refuse(b.Refused...)
	var folders []ingest.Folder
	for _, f := range b.Folders {
		if _, err := runfolder.Open(f.Dir); err != nil {
			r.refuse(f.Refuse(ingest.BadFile, err))
		} else {
			folders = append(folders, f)
		}
	}
	if len(folders)+len(b.Runs)+len(b.JobCounts) == 0 {
		return r, nil
	}
	s, err := OpenOrCreate(ctx, location)
	if err != nil {
		return r, err
	}
	err = s.ingestAll(ctx, &r, folders, b, o)
	if ctx.Err() != nil {
		err = fmt.Errorf("interrupted, with %s stored", diag.Count(len(r.Runs), "run"))
	}
	return r, errors.Join(err, s.Close())
}

func (s *Store) ingestAll(ctx context.Context, r *Report, folders []ingest.Folder, b *ingest.Batch, o options) error {
	for _, f := range folders {
		in, err := s.ingestFolder(ctx, f, o)
		switch {
		case err == nil:
			r.add(in)
		case errors.Is(err, ErrDamaged):
			return err
		case errors.As(err, new(refusal)):
			r.refuse(f.Refuse(ingest.BadRun, err))
		case ctx.Err() == nil:
			r.refuse(f.Refuse(ingest.BadFile, err))
		}
	}
	for _, run := range b.Runs {
		in, err := s.put(ctx, put{in: run, standing: o.standing, replace: o.replace})
		switch {
		case errors.As(err, new(refusal)):
			r.refuse(ingest.Refuse(diag.Place{File: run.Path}, max(run.Rows(), 1), ingest.BadRun, err))
		case err != nil:
			return err
		default:
			r.add(in)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(b.JobCounts)) {
		if err := s.putJobCounts(ctx, b.JobCounts[file]); err != nil {
			return fmt.Errorf("store the counts of %s: %w", file, err)
		}
		r.stored(len(b.JobCounts[file]))
	}
	return s.Read(ctx, func(reader *Reader) error {
		r.Official = reader.Official
		return nil
	})
}
