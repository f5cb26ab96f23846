package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// A Decision gives a run its standing.
type Decision struct {
	// Dir is the run's folder, which need not have been ingested. The decision is
	// recorded there first. Without a folder, RunID names a stored run.
	Dir      string
	RunID    int64
	Standing runfolder.Standing
	// MergedAt, unless zero, dates the run in place of its start.
	MergedAt time.Time
	// Changelog, unless empty, replaces the run's entries.
	Changelog []dump.ChangelogEntry
	// Replace lets an official run replace the whole of each curve that it measured.
	// ReplaceIfWhole does so if it has a valid point for all that it planned, and is
	// not append-only.
	Replace, ReplaceIfWhole bool
}

// Decide stages, publishes or withdraws a run. The standing holds until a later
// event in the run's folder gives another. A second call changes nothing. Only a
// run that has ended can be staged or published, and to be published it needs a result.
// A run that would take valid points off an official curve without Replace is a [LossError].
func (s *Store) Decide(ctx context.Context, d Decision) (run Run, err error) {
	d.MergedAt = d.MergedAt.UTC()
	if d.Dir != "" {
		if err := s.record(ctx, d); err != nil {
			return run, err
		}
		in, err := s.Ingest(ctx, d.Dir, "")
		if err != nil {
			return run, err
		}
		d.RunID = in.ID
	}
	err = s.write(ctx, func(w *writer) error {
		was, found, err := runByID(ctx, w.tx, d.RunID)
		if err != nil {
			return err
		} else if !found {
			return diag.WithFix(fmt.Errorf("run %d: %w", d.RunID, ErrUnknownRun), "ingest it first, or name its store with --db")
		}
		// Of an experiment that format 1 stored, the store has only the command.
		if err := checkStanding(was.ID, was.origin.Experiment || slices.Contains(was.Asked, "--vary"), was.State, d.Standing); err != nil {
			return err
		}
		run = d.applied(was)
		if err := w.refuseEmpty(ctx, run); err != nil {
			return err
		}
		if err := w.admit(run, was, true); err != nil {
			return err
		}
		if len(d.Changelog) > 0 && d.Dir == "" {
			w.exec("UPDATE runs SET changelog = $2 WHERE id = $1 AND changelog <> $2", run.ID, w.encode(d.Changelog))
		}
		w.saveRun(run)
		return nil
	})
	return run, err
}

// applied returns a run as the decision leaves it.
func (d Decision) applied(run Run) Run {
	if len(d.Changelog) > 0 {
		run.setAppendOnly(d.Changelog)
	}
	replace := d.Replace || d.ReplaceIfWhole && !run.Partial() && run.Suspect == 0 && !run.AppendOnly
	run.setStanding(d.Standing, replace)
	run.MergedAt = cmp.Or(d.MergedAt, run.MergedAt)
	run.setDate()
	return run
}

// checkStanding refuses to stage or publish an experiment, or a run that has not ended.
func checkStanding(id int64, experiment bool, state runfolder.State, standing runfolder.Standing) error {
	if err := refuseExperiment(id, experiment, standing); err != nil {
		return err
	}
	if (standing == runfolder.Staged || standing == runfolder.Official) && !state.Final() {
		return diag.WithFix(fmt.Errorf("run %d has not ended", id), "wait for it, or end it with: infersweep runs cancel %d", id)
	}
	return nil
}

// refuseExperiment keeps launches that no commit holds off the official curves.
func refuseExperiment(id int64, experiment bool, standing runfolder.Standing) error {
	if experiment && (standing == runfolder.Staged || standing == runfolder.Official) {
		return diag.WithFix(fmt.Errorf("run %d is an experiment, so it cannot be %s", id, standing), "keep its winner with `infersweep results best --save`, and run that; after the bot's trial, ask for a full sweep")
	}
	return nil
}

// ErrNothingToPublish is the error of a run that would be official with no result.
var ErrNothingToPublish = errors.New("it has no valid point and no eval, so nothing was published")

// mayBeEmpty reports whether a run is official with no valid point and no eval.
func (r Run) mayBeEmpty() bool { return r.Standing == runfolder.Official && r.Valid+r.Evals == 0 }

// refuseEmpty reads a stored run's points only if they can decide.
func (w *writer) refuseEmpty(ctx context.Context, run Run) error {
	if !run.mayBeEmpty() {
		return nil
	}
	reader := &Reader{tx: w.tx, runs: map[int64]Run{}}
	points, err := reader.points(ctx, run, "")
	if err != nil {
		return err
	}
	return refuseEmpty(run, points)
}

// refuseEmpty counts a load that was not sustained as a result, as a curve does.
func refuseEmpty(run Run, points []Entry) error {
	notSustained := slices.ContainsFunc(points, func(p Entry) bool { return !p.Sustained() })
	if !run.mayBeEmpty() || notSustained {
		return nil
	}
	return diag.WithFix(fmt.Errorf("run %d: %w", run.ID, ErrNothingToPublish), "see why with `infersweep runs show %d`, and measure again", run.ID)
}

// record writes into the run's folder what it does not yet say, if the store would take that.
func (s *Store) record(ctx context.Context, d Decision) error {
	in, err := ingest.Folder{Dir: d.Dir, Name: d.Dir}.Read()
	if err != nil {
		return err
	}
	if err := checkStanding(in.ID, in.Experiment, in.State, d.Standing); err != nil {
		return err
	}
	was := runOfFolder(in)
	run := d.applied(was)
	points := asStored(run, in.Points)
	if err := refuseEmpty(run, points); err != nil {
		return err
	}
	err = s.Read(ctx, func(r *Reader) error {
		stored, _, err := runByID(ctx, r.tx, run.ID)
		if err != nil {
			return err
		}
		return r.admit(ctx, run, stored, true, func() ([]Entry, error) { return points, nil })
	})
	if err != nil {
		return err
	}
	if len(d.Changelog) > 0 && !reflect.DeepEqual(d.Changelog, in.Changelog) {
		if err := ingest.WriteChangelog(d.Dir, d.Changelog); err != nil {
			return err
		}
	}
	if run.Standing == was.Standing && run.Replace == was.Replace && run.MergedAt.Equal(was.MergedAt) {
		return nil
	}
	folder := runfolder.Folder{Dir: d.Dir}
	return folder.Append(runfolder.Event{Standing: run.Standing, MergedAt: d.MergedAt, Replace: run.Replace})
}

// runOfFolder returns what a decision needs to know of a run folder.
func runOfFolder(in *ingest.Run) Run {
	run := Run{
		ID: in.ID, StartedAt: in.StartedAt, MergedAt: in.MergedAt, Standing: in.Standing, Replace: in.Replace, Planned: in.Planned,
		Evals: len(in.Evals), origin: origin{DateSource: in.DateSource},
	}
	run.setAppendOnly(in.Changelog)
	run.countJobs(in.Jobs, in.JobCounts)
	counts := map[model.Verdict]int{}
	for _, p := range in.Points {
		counts[p.Verdict]++
	}
	run.setCounts(counts)
	return run
}
