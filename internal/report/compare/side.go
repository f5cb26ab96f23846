package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Side is one of two things to compare: a run, or the records of some files.
type Side struct {
	Name   string
	Curves []store.Curve
	// Notes say what is amiss with it.
	Notes []string

	run store.Run
	// failed are the curves that have failed points and no others.
	failed []curve.Key
	// ownRuns are the runs that its points come from, if it is no one run.
	ownRuns []int64
}

// RunSide returns a run of the store, whatever its standing.
func RunSide(ctx context.Context, r *store.Reader, id int64) (Side, error) {
	run, curves, err := r.Measured(ctx, id)
	if err != nil {
		return Side{}, fmt.Errorf("run %d: %w", id, err)
	}
	s := Side{Name: fmt.Sprintf("run %d of %s", id, run.DateText()), Curves: curves, run: run}
	if run.Failed > 0 {
		points, err := r.RunPoints(ctx, id)
		if err != nil {
			return Side{}, err
		}
		for _, p := range points {
			s.noteFailed(p.Member)
		}
	}
	s.noteShortfall(run.Planned, run.Valid+run.Suspect, run.Failed)
	if run.Skipped > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("In %s, the search skipped %s of the catalog.", s.Name, diag.Count(run.Skipped, "point")))
	}
	return s, nil
}

// NewestSide returns the newest run that is not withdrawn, and did not make only evals.
// It passes over the first skip of them.
func NewestSide(ctx context.Context, r *store.Reader, skip int) (Side, error) {
	for before := int64(0); ; {
		runs, err := r.Runs(ctx, before, 1)
		if err != nil {
			return Side{}, err
		} else if len(runs) == 0 {
			return Side{}, diag.WithFix(errors.New("the store has no run to compare"), "measure one with `infersweep run`, or add one with `infersweep ingest`")
		}
		run := runs[0]
		if run.Standing != runfolder.Withdrawn && !run.EvalsOnly && run.Planned+run.Valid+run.Suspect+run.Failed > 0 {
			skip--
			if skip < 0 {
				return RunSide(ctx, r, run.ID)
			}
		}
		before = run.ID
	}
}

// undated is the run of records that do not say when they were measured. It
// comes after every other, and stands for the whole of its curves.
var undated = store.Run{StartedAt: time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC), Replace: true}

// PointSide returns some points of these runs as one run, later than any other.
// [WithHistory] compares it with none of them.
func PointSide(name string, points []curve.Member, runs ...int64) Side {
	s := Side{Name: name, run: undated, ownRuns: runs}
	for n, p := range slices.SortedStableFunc(slices.Values(points), func(a, b curve.Member) int {
		return cmp.Or(a.Curve().Compare(b.Curve()), a.Compare(b))
	}) {
		if len(s.Curves) == 0 || s.Curves[len(s.Curves)-1].Key != p.Curve() {
			s.Curves = append(s.Curves, store.Curve{Key: p.Curve(), Run: undated})
		}
		last := &s.Curves[len(s.Curves)-1]
		last.Points = append(last.Points, store.Entry{ID: int64(n + 1), Member: p, Run: undated})
	}
	return s
}

// FileSide returns the one run that a file, folder or archive holds. It is read
// as ingest reads it, into a store that lasts for the call. A row that cannot be
// read is an error, since the rest could hide a regression.
func FileSide(ctx context.Context, path string) (side Side, err error) {
	dir, err := os.MkdirTemp("", "infersweep-compare-")
	if err != nil {
		return Side{}, err
	}
	defer os.RemoveAll(dir)
	db := filepath.Join(dir, "side.db")
	read, err := store.IngestPaths(ctx, db, []string{path}, ingest.Given{}, "")
	if err != nil {
		return Side{}, err
	}
	if i := slices.IndexFunc(read.Refused, ingest.Refusal.Fault); i >= 0 {
		return Side{}, refused(read.Refused[i])
	} else if len(read.Runs) == 0 {
		return Side{Name: path, run: undated}, nil
	} else if len(read.Runs) > 1 {
		return Side{}, diag.WithFix(fmt.Errorf("%s holds %d runs", path, len(read.Runs)), "name one of them, or ingest them all and give a run's id")
	}
	s, err := store.Open(ctx, db)
	if err != nil {
		return Side{}, err
	}
	defer s.Close()
	run := read.Runs[0].Run
	err = s.Read(ctx, func(r *store.Reader) (err error) {
		side, err = RunSide(ctx, r, run.ID)
		return err
	})
	side.Name, side.Notes = path, nil
	side.noteShortfall(run.Planned, run.Valid+run.Suspect, run.Failed)
	if read.RowsRefused > 0 {
		side.Notes = append(side.Notes, fmt.Sprintf("In %s, %s gave way to another of the same point.", path, diag.Count(read.RowsRefused, "row")))
	}
	if run.DateAssumed {
		side.run.StartedAt = undated.StartedAt
		for _, c := range side.Curves {
			for i := range c.Points {
				c.Points[i].Run.Date = ""
			}
		}
	}
	return side, err
}

func refused(r ingest.Refusal) error {
	if errors.As(r.Err, new(diag.List)) {
		return r.Err
	} else if r.Line > 0 {
		return fmt.Errorf("%s:%d: %w", r.Path, r.Line, r.Err)
	}
	return fmt.Errorf("%s: %w", r.Path, r.Err)
}

func (s *Side) noteFailed(p curve.Member) {
	key := p.Curve()
	if p.Verdict == model.Failed && !slices.Contains(s.failed, key) && !slices.ContainsFunc(s.Curves, func(c store.Curve) bool { return c.Key == key }) {
		s.failed = append(s.failed, key)
	}
}

func (s *Side) noteShortfall(planned, drawn, failed int) {
	if failed > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("In %s, %s failed.", s.Name, diag.Count(failed, "point")))
	}
	if missing := planned - drawn - failed; missing > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("In %s, %d of %s had no result.", s.Name, missing, diag.Count(planned, "planned point")))
	}
}
