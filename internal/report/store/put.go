package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// A Change says what an ingest did to a run.
type Change string

// The changes.
const (
	Added     Change = "added"
	Updated   Change = "updated"
	Unchanged Change = "unchanged"
	// Superseded means that the store keeps a later copy or attempt of the run.
	Superseded Change = "superseded"
)

// A put brings one run into the store: a run folder replaces what is there, and
// upstream's rows are added to it.
type put struct {
	in *ingest.Run
	// from has the Source and Stamp of a run folder.
	from origin
	// standing, unless empty, is the one that the caller asked for.
	standing runfolder.Standing
	replace  bool
	pushed   bool

	*writer
	files map[int64]packedFile
	out   Ingest
}

func (p put) into(ctx context.Context, s *Store) (Ingest, error) {
	if err := refuseExperiment(p.in.ID, p.in.Experiment, p.standing); err != nil {
		return Ingest{}, err
	}
	if p.files = runFiles(p.in); len(p.files) > 0 {
		var stored map[int64]fileState
		err := s.transact(ctx, readOnly, func(tx *sql.Tx) (err error) {
			stored, err = storedFiles(ctx, tx, p.in.ID)
			return err
		})
		if err != nil {
			return Ingest{}, err
		}
		eachChanged(p.files, stored, func(int64, string, []byte) {})
	}
	p.out = Ingest{Path: p.in.Path, Rows: p.in.Rows()}
	err := s.write(ctx, func(w *writer) error {
		p.writer = w
		return p.run()
	})
	return p.out, err
}

func (p *put) run() error {
	old, found, err := runByID(p.ctx, p.tx, p.in.ID)
	switch {
	case err != nil:
		return err
	case found && p.pushed && old.Standing != runfolder.Unofficial:
		return &ProtectedError{old.ID, old.Standing}
	case !found:
		p.exec("INSERT INTO runs VALUES ($1, '', 0, '', 'null', 'null', 'null')", p.in.ID)
	}
	run := old
	if why := p.supersededBy(old); why != "" {
		p.out.Change = Superseded
		p.out.Refused = []ingest.Refusal{ingest.Refuse(diag.Place{File: p.in.Path}, p.in.Rows(), ingest.Superseded, errors.New(why))}
	} else {
		run = p.describe(old)
		p.putLists(&run, old)
		p.putRows(&run, old)
	}
	p.decideStanding(&run, old)
	if err := p.admit(run, old, p.standing != ""); err != nil {
		return err
	}
	changed := p.changed > 0 || p.encode(run) != p.encode(old)
	p.saveRun(run)
	p.out.Run = run
	switch {
	case !found:
		p.out.Change = Added
	case p.out.Change == Superseded:
	case changed:
		p.out.Change = Updated
	case 0 < p.in.Attempt && p.in.Attempt < old.Attempt:
		p.out.Change = Superseded
	default:
		p.out.Change = Unchanged
	}
	return nil
}

// supersededBy says why the stored run stays as it is, if it does. The folder
// that a run came from is always believed, so that a point removed from it goes;
// a copy elsewhere, or a push that was overtaken, must have come at least as far.
func (p *put) supersededBy(old Run) string {
	switch {
	case !p.in.Whole && old.origin.Source != "":
		return "the store has this run from its own folder"
	case p.in.Whole && (p.pushed || old.origin.Source != p.from.Source) && old.origin.Progress > p.in.Progress:
		return "the store has a later copy of this run"
	}
	return ""
}

// describe returns the run without its standing and its counts.
func (p *put) describe(old Run) Run {
	in := p.in
	run := Run{
		ID: in.ID, Attempt: max(in.Attempt, 1), StartedAt: in.StartedAt, UpdatedAt: in.UpdatedAt, State: in.State,
		Commit: in.Commit, Asked: in.Asked, URL: in.URL, Planned: in.Planned, Refusals: in.Refusals, origin: p.from,
	}
	run.origin.Progress, run.origin.DateSource = in.Progress, in.DateSource
	run.origin.Experiment = in.Experiment
	run.Mode, run.Skipped = in.Mode, len(in.Skipped)
	run.origin.Skipped, run.origin.Added = skipKeys(in.Skipped), in.Added
	run.origin.WholeConfigs, run.origin.NamesCut = in.WholeConfigs, old.origin.NamesCut && !in.Whole
	if !in.Whole {
		run.Attempt, run.URL, run.Simulated = max(run.Attempt, old.Attempt), max(run.URL, old.URL), old.Simulated
		run.StartedAt, run.origin.DateSource = ingest.BestKnownStart(old.StartedAt, old.origin.DateSource, in.StartedAt, in.DateSource)
	}
	run.Simulated = run.Simulated || slices.ContainsFunc(in.Points, func(p ingest.Measurement) bool { return p.Simulated }) ||
		slices.ContainsFunc(in.Evals, func(e ingest.Eval) bool { return e.Simulated }) ||
		slices.ContainsFunc(in.Jobs, func(j ingest.Job) bool { return j.Simulated })
	return run
}

// decideStanding takes the standing that was set last. One that the caller asks for is
// the latest, but does not bring back a withdrawn run.
func (p *put) decideStanding(run *Run, old Run) {
	run.Standing, run.origin.StandingSince = cmp.Or(old.Standing, runfolder.Unofficial), old.origin.StandingSince
	run.MergedAt, run.Replace = old.MergedAt, old.Replace
	if !p.pushed && p.in.StandingSince > run.origin.StandingSince {
		run.Standing, run.origin.StandingSince, run.MergedAt = p.in.Standing, p.in.StandingSince, cmp.Or(p.in.MergedAt, old.MergedAt)
		run.Replace = p.in.Replace
	}
	if p.pushed && ingest.InFuture(run.StartedAt) { // its project may have corrected the date
		run.MergedAt = p.in.MergedAt
	}
	run.setDate()
	if run.Standing != runfolder.Withdrawn && (p.standing != "" || p.replace) {
		run.setStanding(cmp.Or(p.standing, run.Standing), p.replace)
	}
}

// putLists writes the run's jobs, their counts and its changelog.
func (p *put) putLists(run *Run, old Run) {
	counts, changelog := slices.Clone(p.in.JobCounts), p.in.Changelog
	oldChangelog, err := runList[dump.ChangelogEntry](p.ctx, p.tx, "changelog", run.ID)
	p.fail(err)
	if len(oldChangelog) > 0 && (changelog == nil || !p.in.Whole && p.encode(oldChangelog) > p.encode(changelog)) {
		changelog = oldChangelog
	}
	if !p.in.Whole {
		oldCounts, err := runList[ingest.JobCount](p.ctx, p.tx, "job_counts", run.ID)
		p.fail(err)
		if p.in.Attempt < old.Attempt {
			counts = nil
		}
		if p.in.Attempt <= old.Attempt {
			counts = append(counts, oldCounts...)
		}
		// A retry only adds jobs and successes.
		slices.SortFunc(counts, func(a, b ingest.JobCount) int {
			return cmp.Or(cmp.Compare(a.Hardware, b.Hardware), cmp.Compare(b.Total, a.Total), cmp.Compare(b.Succeeded, a.Succeeded))
		})
		counts = slices.CompactFunc(counts, func(a, b ingest.JobCount) bool { return a.Hardware == b.Hardware })
		run.EvalsOnly = slices.ContainsFunc(changelog, func(e dump.ChangelogEntry) bool { return e.EvalsOnly })
	}
	run.setAppendOnly(changelog)
	run.countJobs(p.in.Jobs, counts)
	p.exec("UPDATE runs SET job_counts = $2, changelog = $3, jobs = $4 WHERE id = $1 AND (job_counts <> $2 OR changelog <> $3 OR jobs <> $4)",
		run.ID, p.encode(counts), p.encode(changelog), p.encode(p.in.Jobs))
}

// deduplicate removes the rows of a table that the run no longer has, and returns
// those to write.
func deduplicate[R ingest.Row](p *put, table string, rows []R, attempt int) []R {
	versions, err := query(p.ctx, p.tx, scanJSON[ingest.RowVersion], "SELECT claim FROM "+table+" WHERE run_id = $1", p.in.ID)
	p.fail(err)
	read := map[string]string{}
	for _, row := range rows {
		read[ingest.VersionOf(row).Key] = ingest.VersionOf(row).Digest
	}
	stored := map[string]ingest.RowVersion{}
	for _, c := range versions {
		if c.Outdated(attempt) || p.in.Whole && read[c.Key] != c.Digest {
			p.exec("DELETE FROM "+table+" WHERE run_id = $1 AND id = $2", p.in.ID, rowID(p.in.ID, c.Key))
		} else {
			stored[c.Key] = c
		}
	}
	write, refused, notes := ingest.Deduplicate(rows, stored, attempt)
	p.out.Refused, p.out.Notes = append(p.out.Refused, refused...), append(p.out.Notes, notes...)
	return write
}

func (p *put) putRows(run *Run, old Run) {
	before := p.changed
	if run.origin.NamesCut {
		dropCutRows(p, "points", p.in.Points)
		dropCutRows(p, "evals", p.in.Evals)
	}
	curveIDs := map[curve.Key]int64{}
	for _, point := range deduplicate(p, "points", p.in.Points, run.Attempt) {
		point.Data = p.storedName(point.Data)
		key := point.Curve()
		if curveIDs[key] == 0 {
			curveIDs[key] = p.putCurve(key)
		}
		p.exec("INSERT INTO points VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (run_id, id) DO UPDATE SET curve_id = $3, verdict = $4, claim = $5, body = $6",
			run.ID, rowID(run.ID, point.Version.Key), curveIDs[key], point.Verdict, p.encode(point.Version), p.encode(point))
	}
	run.Valid, run.Suspect, run.Failed = old.Valid, old.Suspect, old.Failed
	if p.changed > before || run.EvalsOnly != old.EvalsOnly {
		p.index(run)
	}
	p.putEvalsAndFiles(run)
}

func (p *put) putEvalsAndFiles(run *Run) {
	written := map[int64]bool{}
	for _, e := range deduplicate(p, "evals", p.in.Evals, run.Attempt) {
		id := rowID(run.ID, e.Version.Key)
		written[id] = true
		p.exec("INSERT INTO evals VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET claim = $4, body = $5",
			id, run.ID, modelID(e.Model), p.encode(e.Version), p.encode(e))
	}
	p.fail(p.tx.QueryRowContext(p.ctx, "SELECT COUNT(*) FROM evals WHERE run_id = $1", run.ID).Scan(&run.Evals))
	stored, err := storedFiles(p.ctx, p.tx, run.ID)
	p.fail(err)
	for id := range stored {
		if _, has := p.files[id]; !has && p.in.Whole || !p.in.Whole && written[id] {
			p.exec("DELETE FROM files WHERE run_id = $1 AND id = $2", run.ID, id)
			delete(stored, id)
		} else if !p.in.Whole { // the samples of an eval that stays
			delete(p.files, id)
		}
	}
	p.out.Notes = append(p.out.Notes, eachChanged(p.files, stored, func(id int64, stamp string, data []byte) {
		p.exec("INSERT INTO files VALUES ($1, $2, $3, $4, $5) ON CONFLICT (run_id, id) DO UPDATE SET stamp = $3, size = $4, data = $5",
			run.ID, id, stamp, len(data), data)
	})...)
}

// putJobCounts adds the counts of one file that name no run. Equal ones in a
// file are different runs'.
func (s *Store) putJobCounts(ctx context.Context, counts []ingest.JobCount) error {
	return s.write(ctx, func(w *writer) error {
		seen := map[ingest.JobCount]int{}
		for _, c := range counts {
			seen[c]++
			body := w.encode(c)
			w.exec("INSERT INTO job_counts VALUES ($1, $2) ON CONFLICT DO NOTHING", hashID("%d %s", seen[c], body), body)
		}
		return nil
	})
}
