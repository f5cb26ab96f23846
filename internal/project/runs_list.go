package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// A ListedRun is a run's report without its jobs and points.
type ListedRun struct {
	sweep.Report
	// Stored is set for a run that is only in the store.
	Stored *store.Run `json:"-"`
	// DateAssumed is set if its start is a guess.
	DateAssumed bool `json:"date_assumed,omitempty"`
}

// ListRuns gives the runs of the store at db or, without one, those of the
// project's folders and store, newest first. A run's standing is the store's,
// if it is there. What is passed over is told to warn.
func ListRuns(ctx context.Context, db string, warn func(error)) ([]ListedRun, error) {
	stored, err := storedRuns(ctx, db)
	if err != nil && db != "" {
		return nil, err
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		warn(fmt.Errorf("only run folders are listed: %w", err))
	}
	var ids []string
	if db == "" {
		if ids, err = runIDs(); err != nil {
			return nil, err
		}
	}
	runs, at := []ListedRun{}, map[int64]int{}
	for _, id := range ids {
		r, err := RunReport(id)
		if err != nil {
			warn(fmt.Errorf("skipped run %s: %w", id, err))
			continue
		}
		r.Jobs, r.Points = nil, nil
		at[r.ID], runs = len(runs), append(runs, ListedRun{Report: r})
	}
	for _, r := range stored {
		if i, ok := at[r.ID]; ok {
			runs[i].Standing = r.Standing
			continue
		}
		runs = append(runs, ListedRun{sweep.Report{
			ID: r.ID, StartedAt: r.StartedAt, Commit: r.Commit, Asked: append([]string{}, r.Asked...), Standing: r.Standing, State: r.State,
			Simulated: r.Simulated, Planned: r.Planned, Valid: r.Valid, Suspect: r.Suspect, Failed: r.Failed,
		}, &r, r.DateAssumed})
	}
	slices.SortStableFunc(runs, func(a, b ListedRun) int { return b.StartedAt.Compare(a.StartedAt) })
	return runs, nil
}

func storedRuns(ctx context.Context, db string) (runs []store.Run, err error) {
	if db, err = StoreAt(db); err != nil {
		return nil, err
	}
	s, err := store.Open(ctx, db)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	err = s.Read(ctx, func(r *store.Reader) error {
		runs, err = r.Runs(ctx, 0, math.MaxInt32)
		return err
	})
	return runs, err
}
