package compare

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/result"
)

// A Side is one of two things to compare: a run, or the records of some files.
type Side struct {
	Name   string
	Curves []store.Curve
	// Notes say what is amiss with it.
	Notes []string
}

// RunSide returns a run of the store, whatever its standing.
func RunSide(ctx context.Context, r *store.Reader, id int64) (Side, error) {
	run, curves, err := r.Measured(ctx, id)
	if err != nil {
		return Side{}, fmt.Errorf("run %d: %w", id, err)
	}
	s := Side{Name: fmt.Sprintf("run %d of %s", id, run.Date), Curves: curves}
	s.noteShortfall(run.Planned, run.Valid+run.Suspect, run.Failed)
	return s, nil
}

// NewestSide returns the newest run of the store.
func NewestSide(ctx context.Context, r *store.Reader) (Side, error) {
	run, found, err := r.NewestRun(ctx)
	if err != nil {
		return Side{}, err
	} else if !found {
		return Side{}, diag.WithFix(errors.New("the store has no run to compare"), "measure one with `infersweep run`, or add one with `infersweep ingest`")
	}
	return RunSide(ctx, r, run.ID)
}

// undated is the run of records that do not say when they were measured. It
// comes after every other.
var undated = store.Run{StartedAt: time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)}

// RecordSide returns some records as one run, later than any other.
func RecordSide(name string, records []result.Record) Side {
	s, drawn := Side{Name: name}, 0
	for _, c := range curve.FromRecords(records) {
		stored := store.Curve{Key: c.Key, Run: undated}
		for _, p := range c.Points {
			drawn++
			stored.Points = append(stored.Points, store.Point{ID: int64(drawn), Point: p, Run: undated})
		}
		s.Curves = append(s.Curves, stored)
	}
	s.noteShortfall(0, drawn, len(records)-drawn)
	return s
}

// FileSide returns a run folder or a file of records. It needs no store.
func FileSide(_ context.Context, path string) (Side, error) {
	var records []result.Record
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		err := result.ReadJSON(path, &records)
		return RecordSide(path, records), err
	}
	folder, err := result.Open(path)
	if err != nil {
		return Side{}, err
	}
	points, err := folder.Points()
	for _, p := range points {
		records = append(records, p.Record)
	}
	return RecordSide(path, records), err
}

func (s *Side) noteShortfall(planned, drawn, failed int) {
	if failed > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("In %s, %s failed.", s.Name, diag.Count(failed, "point")))
	}
	if missing := planned - drawn - failed; missing > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("In %s, %d of %s had no result.", s.Name, missing, diag.Count(planned, "planned point")))
	}
}
