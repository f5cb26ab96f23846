package store

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A refusal is the store's answer to a run that it will not take as it was offered.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// admit checks a run, as it is about to be stored, against the rules of dates and of
// official curves. Every way into the store and to a standing passes here. was is the
// run as it is stored now, and asked says whether the caller chose the standing.
func (r *Reader) admit(ctx context.Context, run, was Run, asked bool, points func() ([]Entry, error)) error {
	if run.Standing != runfolder.Withdrawn && ingest.InFuture(run.When()) {
		verb := "stage"
		if run.Standing == runfolder.Official {
			verb = "publish"
		}
		return refusal{diag.WithFix(fmt.Errorf("run %d is dated %s, which is in the future", run.ID, run.When().Format(time.RFC3339)),
			"check this machine's clock; if the run's date is wrong, give the true one in its project: infersweep runs %s %d --date DATE", verb, run.ID)}
	}
	if run.Standing != runfolder.Official {
		return nil
	}
	if run.DateAssumed {
		return refusal{diag.WithFix(fmt.Errorf("run %d cannot be official: its date, %s, is only a guess from the times of its files", run.ID, run.Date),
			"add --date with the day on which it ran")}
	}
	// An official run is checked against the curves again if it has moved in time, or grown.
	wasOfficial := was.Standing == runfolder.Official
	if wasOfficial && was.When().Equal(run.When()) && was.Valid == run.Valid && was.Suspect == run.Suspect {
		return nil
	}
	measured, err := points()
	if err != nil {
		return err
	}
	// A folder that says it is official was checked against its own project's runs when it was published.
	sameProject := func(p Entry) bool {
		return !asked && !wasOfficial && p.Run.origin.Source != "" && filepath.Dir(p.Run.origin.Source) == filepath.Dir(run.origin.Source)
	}
	return r.checkLoss(ctx, run, measured, sameProject)
}

// admit is [Reader.admit] for a run whose points are stored.
func (w *writer) admit(run, was Run, asked bool) error {
	r := &Reader{tx: w.tx, runs: map[int64]Run{}}
	return r.admit(w.ctx, run, was, asked, func() ([]Entry, error) { return r.points(w.ctx, run, "") })
}
