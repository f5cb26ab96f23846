package store

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/source"
	"github.com/infersweep/infersweep/internal/result"
)

// A Decision gives a run its standing.
type Decision struct {
	// Dir is the run's folder, which need not have been ingested. The decision is
	// recorded there first. Without a folder, RunID names a stored run.
	Dir      string
	RunID    int64
	Standing result.Standing
	// MergedAt, unless zero, dates the run in place of its start.
	MergedAt time.Time
	// Changelog, unless empty, replaces the run's entries.
	Changelog []source.ChangelogEntry
}

// Decide stages, publishes or withdraws a run. The standing holds until a later
// event in the run's folder gives another. A second call changes nothing. Only a
// run that has ended can be staged or published.
func (s *Store) Decide(ctx context.Context, d Decision) (run Run, err error) {
	if d.MergedAt = d.MergedAt.UTC(); d.Dir != "" {
		if err := d.record(); err != nil {
			return run, err
		}
		in, err := s.Ingest(ctx, d.Dir, "")
		if err != nil {
			return run, err
		}
		d.RunID = in.ID
	}
	err = s.write(ctx, func(w *writer) error {
		var found bool
		if run, found, err = runByID(ctx, w.tx, d.RunID); err != nil {
			return err
		} else if !found {
			return diag.WithFix(fmt.Errorf("run %d: %w", d.RunID, ErrUnknownRun), "ingest it first, or name its store with --db")
		}
		// Of an experiment whose folder is elsewhere, the store has only the command.
		if err := cmp.Or(refuseExperiment(run.ID, slices.Contains(run.Asked, "--vary"), d.Standing), d.allowed(run.ID, run.State)); err != nil {
			return err
		}
		if run.Standing != d.Standing {
			run.setStanding(d.Standing)
		}
		if len(d.Changelog) > 0 {
			run.setAppendOnly(d.Changelog)
			if d.Dir == "" {
				w.exec("UPDATE runs SET changelog = $2 WHERE id = $1 AND changelog <> $2", run.ID, w.encode(d.Changelog))
			}
		}
		run.MergedAt = cmp.Or(d.MergedAt, run.MergedAt)
		run.setDate()
		w.saveRun(run)
		return nil
	})
	return run, err
}

func (d Decision) allowed(id int64, state result.State) error {
	if (d.Standing == result.Staged || d.Standing == result.Official) && !state.Final() {
		return diag.WithFix(fmt.Errorf("run %d has not ended", id), "wait for it, or end it with: infersweep runs cancel %d", id)
	}
	return nil
}

// refuseExperiment keeps launches that no commit holds off the official curves.
func refuseExperiment(id int64, experiment bool, standing result.Standing) error {
	if experiment && (standing == result.Staged || standing == result.Official) {
		return diag.WithFix(fmt.Errorf("run %d is an experiment, so it cannot be %s", id, standing), "keep its winner with `infersweep results best --save`, and run that; after the bot's trial, ask for a full sweep")
	}
	return nil
}

// record writes into the run's folder what it does not yet say.
func (d Decision) record() error {
	run, err := source.Folder{Dir: d.Dir, Name: d.Dir}.Read()
	if err != nil {
		return err
	} else if err := cmp.Or(refuseExperiment(run.ID, run.Experiment, d.Standing), d.allowed(run.ID, run.State)); err != nil {
		return err
	}
	if len(d.Changelog) > 0 && !reflect.DeepEqual(d.Changelog, run.Changelog) {
		if err := source.WriteChangelog(d.Dir, d.Changelog); err != nil {
			return err
		}
	}
	if run.Standing == d.Standing && cmp.Or(d.MergedAt, run.MergedAt).Equal(run.MergedAt) {
		return nil
	}
	folder := result.Folder{Dir: d.Dir}
	return folder.Append(result.Event{Standing: d.Standing, MergedAt: d.MergedAt})
}
