package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/report/peer"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// readFile takes the rows of one JSON file. Its content says what it is. A file that
// holds no results is skipped, unless the caller named it or its name starts with agg_.
func (b *Batch) readFile(e entry) {
	var items []dump.Item
	data, err := readText(e.path)
	at := diag.Place{File: e.name}
	if err == nil {
		items, at.Line, err = dump.Split(data)
	}
	if err != nil {
		b.refuse(at, BadFile, err)
		return
	}
	expected := e.rel == "" || strings.HasPrefix(path.Base(e.name), "agg_")
	var unknown []Refusal
	for _, item := range items {
		at.Line = item.Line
		row, err := dump.Decode(item.RawMessage)
		if err != nil || !b.take(row, e, at) {
			err = cmp.Or(err, diag.WithFix(errors.New("this is no point, eval, count of jobs or changelog"),
				"a raw file of the load generator needs `infersweep results process` first"))
			unknown = append(unknown, Refuse(at, 1, BadRow, err))
		}
	}
	if expected || len(unknown) < len(items) {
		b.Refused = append(b.Refused, unknown...)
	} else if len(items) > 0 {
		b.Skipped++
	}
}

// take adds a row to the batch or refuses it. It returns false for a row of no known kind.
func (b *Batch) take(row dump.Row, e entry, at diag.Place) bool {
	if client, ok := peer.ClientOf(row); ok {
		return b.takePeer(client, row, e, at)
	}
	var faults []error
	switch row.Kind() {
	case dump.KindResult:
		faults = append(faults, b.takeResult(row, e, at))
	case dump.KindUnofficialRun:
		e.unofficial = true
		for _, result := range row.Results() {
			faults = append(faults, b.takeResult(result, e, at))
		}
	case dump.KindChangelog:
		b.takeChangelog(row, e)
	case dump.KindListedRun:
		faults = append(faults, b.takeListed(row, e))
	case dump.KindReliability:
		faults = append(faults, b.takeReliability(row, e))
	case dump.KindRunStats:
		faults = b.takeRunStats(row, e)
	default: // a run with no jobs has empty stats
		return len(row) == 0 && strings.HasPrefix(path.Base(e.name), "run_stats")
	}
	for _, err := range faults {
		if err != nil {
			b.refuse(at, BadRow, err)
		}
	}
	return true
}

func (b *Batch) takeResult(row dump.Row, e entry, at diag.Place) (err error) {
	var point Measurement
	var eval Eval
	if row.IsEval() {
		eval, err = readEval(row, e.tail)
	} else {
		point, err = readMeasurement(row, e.tail)
	}
	if err != nil {
		return err
	}
	run, file, err := b.runOfRow(row, e)
	if err != nil {
		return err
	}
	file.At = at
	if row.IsEval() {
		run.Evals = append(run.Evals, eval.versioned(file))
	} else {
		run.Points = append(run.Points, point.versioned(file))
	}
	return nil
}

// runOfRow returns the run that a row of the API names, or else its file's.
func (b *Batch) runOfRow(row dump.Row, e entry) (*Run, RowVersion, error) {
	origin, named := row.Origin()
	if !named {
		run, file := b.runOf(e)
		return run, file, nil
	}
	day, err := ParseTime(origin.Date)
	if err != nil {
		return nil, RowVersion{}, fmt.Errorf("date: %w", err)
	}
	b.selfNamed = true
	var run *Run
	if origin.RunID == "" {
		run = b.unnamedRun("day "+origin.Date, e)
	} else if id, ok := parseID(origin.RunID); ok {
		run = b.run(id, e)
	} else {
		return nil, RowVersion{}, fmt.Errorf("%.40q is not the id of a run", origin.RunID)
	}
	run.Attempt, run.URL = max(run.Attempt, origin.Attempt), max(run.URL, origin.URL)
	source := ByRow
	if origin.DateAssumed {
		source = ByFileTime
	}
	run.StartedAt, run.DateSource = BestKnownStart(run.StartedAt, run.DateSource, day.Truncate(24*time.Hour), source)
	if origin.DateAssumed && !b.given.Date.IsZero() {
		run.StartedAt, run.DateSource = b.given.Date, ByCaller
	}
	if origin.Official && !origin.DateAssumed && !e.unofficial {
		run.Standing, run.StandingSince = runfolder.Official, 1
	}
	return run, RowVersion{Attempt: origin.Attempt, Upload: lastUpload}, nil
}

// takeChangelog chooses among several changelogs of a run by their text, so that
// the order of files does not matter.
func (b *Batch) takeChangelog(row dump.Row, e entry) {
	run, _ := b.runOf(e)
	if entries := row.Changelog(); run.Changelog == nil || string(encode(entries)) > string(encode(run.Changelog)) {
		run.Changelog = entries
	}
}

func (b *Batch) takeReliability(row dump.Row, e entry) error {
	jobs, date, err := row.Reliability()
	if err != nil {
		return err
	}
	day, err := ParseTime(date)
	if err != nil {
		return fmt.Errorf("date: %w", err)
	}
	b.JobCounts[e.name] = append(b.JobCounts[e.name], JobCount{
		Hardware: hardware.OfLabel(jobs.Label), Date: day.Format(time.DateOnly), Succeeded: jobs.Succeeded, Total: jobs.Total, Simulated: jobs.Simulated,
	})
	return nil
}

// takeRunStats keeps each runner label whole, for [SumByAccelerator] to add up later.
func (b *Batch) takeRunStats(row dump.Row, e entry) (faults []error) {
	run, _ := b.runOf(e)
	all, faults := row.RunStats()
	for _, jobs := range all {
		run.JobCounts = append(run.JobCounts, JobCount{Hardware: strings.ToLower(jobs.Label), Succeeded: jobs.Succeeded, Total: jobs.Total, Simulated: jobs.Simulated})
	}
	return faults
}
