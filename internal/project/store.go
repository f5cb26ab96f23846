package project

import (
	"context"
	"errors"
	"fmt"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/store"
)

// StoreAt returns db or, if that is empty, where the project's store is.
func StoreAt(db string) (string, error) {
	if db != "" {
		return db, nil
	}
	if err := checkStoreFolder(); err != nil {
		return "", err
	}
	settings, err := loadSettings()
	return settings.Store, err
}

// Index reads run folders into the project's store, which is made if need be,
// and returns where that is. A folder that cannot be read is skipped.
func Index(ctx context.Context, dirs ...string) (db string, skipped []ingest.Refusal, err error) {
	if db, err = StoreAt(""); err != nil {
		return "", nil, err
	}
	ctx = context.WithoutCancel(ctx) // an interrupted run is stored too
	s, err := store.OpenOrCreate(ctx, db)
	if err != nil {
		return "", nil, err
	}
	for _, dir := range dirs {
		if _, err := s.Ingest(ctx, dir, ""); errors.Is(err, store.ErrDamaged) {
			return "", nil, errors.Join(fmt.Errorf("%s: %w", store.Name(db), err), s.Close())
		} else if err != nil {
			skipped = append(skipped, ingest.Refuse(diag.Place{File: dir}, 0, ingest.BadFile, err))
		}
	}
	return db, skipped, s.Close()
}

// Decide changes a run's standing in the store at db, or else in the project's,
// which is made if the run has a folder.
func Decide(ctx context.Context, db string, d store.Decision) (store.Run, error) {
	location, err := StoreAt(db)
	if err != nil {
		return store.Run{}, err
	}
	open := store.Open
	if d.Dir != "" && db == "" {
		open = store.OpenOrCreate
	}
	s, err := open(ctx, location)
	if err != nil {
		return store.Run{}, err
	}
	defer s.Close()
	return s.Decide(ctx, d)
}

// StoredRunNamed returns the id that [LatestRun] or [PreviousRun] stands for in the
// store at db, if one is named. Otherwise it returns name.
func StoredRunNamed(ctx context.Context, db, name string) (string, error) {
	newer, isWord := runsBack[name]
	if !isWord || db == "" {
		return name, nil
	}
	s, err := store.Open(ctx, db)
	if err != nil {
		return "", err
	}
	defer s.Close()
	var runs []store.Run
	err = s.Read(ctx, func(r *store.Reader) (err error) {
		runs, err = r.Runs(ctx, 0, newer+1)
		return err
	})
	if err != nil {
		return "", err
	}
	if len(runs) <= newer {
		return "", diag.WithFix(fmt.Errorf("%s has %s, so none is %s", store.Name(db), diag.Count(len(runs), "run"), name), "add one with `infersweep ingest`")
	}
	return fmt.Sprint(runs[newer].ID), nil
}
