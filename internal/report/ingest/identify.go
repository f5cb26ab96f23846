package ingest

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

func parseID(text string) (int64, bool) {
	id, err := runfolder.ParseRunID(text)
	return id, err == nil && text[0] > '0' // no sign, and no leading zero
}

// idsInPath finds RUN, or RUN/UPLOAD, among the folders and archives above a
// file. A number shorter than a forge's ids counts only as the first folder in
// what was named.
func idsInPath(e entry) (run, upload int64) {
	const digits = 9
	follows := false
	for part := range strings.SplitSeq(e.tail, "/") {
		id, ok := parseID(archiveStem(part))
		ok = ok && len(archiveStem(part)) >= digits
		switch {
		case ok && follows && id != run:
			upload = id
		case ok:
			run, upload = id, 0
		}
		follows = ok
	}
	first, _, _ := strings.Cut(e.rel, "/")
	if id, ok := parseID(first); ok && run == 0 {
		run = id
	}
	return run, upload
}

func newRun(id int64, e entry) *Run {
	return &Run{ID: id, Standing: runfolder.Unofficial, State: runfolder.StateDone, Path: e.root}
}

func (b *Batch) run(id int64, e entry) *Run {
	if b.named[id] == nil {
		b.named[id] = newRun(id, e)
	}
	return b.named[id]
}

func (b *Batch) unnamedRun(group string, e entry) *Run {
	if b.unnamed[group] == nil {
		b.unnamed[group] = newRun(0, e)
	}
	return b.unnamed[group]
}

// runOf returns the run of an artifact's file, and the attempt and upload of its rows.
// With no id, each path or tar that holds artifacts is a run, and the paths that are
// themselves artifacts are one together.
func (b *Batch) runOf(e entry) (*Run, RowVersion) {
	var run *Run
	id, upload := idsInPath(e)
	id = cmp.Or(b.given.RunID, id)
	switch {
	case id != 0:
		run = b.run(id, e)
	case e.bundle != "" && filepath.Dir(e.name) != filepath.Clean(e.bundle):
		e.root = e.bundle
		run = b.unnamedRun(e.root, e)
	case strings.Contains(e.rel, "/"):
		run = b.unnamedRun(e.root, e)
	default:
		run = b.unnamedRun("", e)
	}
	if !b.given.Date.IsZero() {
		run.StartedAt, run.DateSource = b.given.Date, ByCaller
	} else if run.DateSource == ByFileTime && e.modified.After(run.StartedAt) {
		run.StartedAt = e.modified.UTC()
	}
	attempt := max(b.given.Attempt, 1)
	run.Attempt = max(run.Attempt, attempt)
	return run, RowVersion{Attempt: attempt, Upload: cmp.Or(upload, lastUpload)}
}

// A listedStart is a run's start, and the list that gave it.
type listedStart struct {
	at   time.Time
	list entry
}

// takeListed takes an item of a list of runs, such as gh run list prints.
func (b *Batch) takeListed(row dump.Row, e entry) error {
	idText, startText := row.ListedRun()
	id, ok := parseID(idText)
	if !ok {
		return fmt.Errorf("%.40q is not the id of a run", idText)
	}
	start, err := ParseTime(startText)
	if err != nil {
		return err
	}
	b.listed[id] = listedStart{start, e}
	return nil
}

// contentID is the id of a run that has none. It is the same however the rows
// were packed, and above any that a clock or a forge gives for centuries.
func contentID(run *Run) int64 {
	var names []string
	for _, p := range run.Points {
		names = append(names, fmt.Sprint(p.Version.Key, p.Version.Value))
	}
	for _, e := range run.Evals {
		names = append(names, fmt.Sprint(e.Version.Key, e.Version.Value))
	}
	if names == nil {
		names = []string{string(encode([]any{run.JobCounts, run.Changelog}))}
	}
	slices.Sort(names)
	n, _ := strconv.ParseInt(digest(encode(slices.Compact(names)))[:10], 16, 64)
	return 9e15 + n
}

// finish names and dates the runs.
func (b *Batch) finish() {
	datedBy := map[string]int{}
	for _, id := range slices.Sorted(maps.Keys(b.named)) {
		run := b.named[id]
		if start, ok := b.listed[id]; ok {
			run.StartedAt, run.DateSource = BestKnownStart(run.StartedAt, run.DateSource, start.at, ByList)
			if start.list.unasked && run.DateSource == ByList {
				datedBy[start.list.name]++
			}
		}
		b.Runs = append(b.Runs, run)
	}
	for _, name := range slices.Sorted(maps.Keys(datedBy)) {
		b.Notes = append(b.Notes, fmt.Sprintf("took the date of %s from %s", diag.Count(datedBy[name], "run"), name))
	}
	for _, group := range slices.Sorted(maps.Keys(b.unnamed)) {
		run := b.unnamed[group]
		run.ID = contentID(run)
		b.Runs = append(b.Runs, run)
		b.Notes = append(b.Notes, fmt.Sprintf("%s names no run, so it is run %d; choose an id with --run-id", run.Path, run.ID))
	}
	b.notePeers()
	if b.given != (Given{Setup: b.given.Setup}) && b.selfNamed {
		b.Notes = append(b.Notes, "run folders and rows of the API keep their own run id, attempt and date")
	}
	for _, run := range b.Runs {
		if run.DateSource != ByFileTime {
			continue
		}
		if run.StartedAt.Year() < 2020 || InFuture(run.StartedAt) { // blanked times, or a wrong clock
			run.StartedAt = time.Now().UTC().Truncate(24 * time.Hour)
		}
		if b.named[run.ID] == run { // ids order a day's runs better than downloads do
			run.StartedAt = run.StartedAt.Truncate(24 * time.Hour)
		}
	}
}

// SumByAccelerator adds up the counts of one run's pools, in order of name.
func SumByAccelerator(counts []JobCount) []JobCount {
	var sums []JobCount
	for _, c := range counts {
		c.Hardware = hardware.OfLabel(c.Hardware)
		if i := slices.IndexFunc(sums, func(s JobCount) bool { return s.Hardware == c.Hardware && s.Simulated == c.Simulated }); i >= 0 {
			sums[i].Succeeded += c.Succeeded
			sums[i].Total += c.Total
		} else {
			sums = append(sums, c)
		}
	}
	slices.SortStableFunc(sums, func(a, b JobCount) int { return cmp.Compare(a.Hardware, b.Hardware) })
	return sums
}
