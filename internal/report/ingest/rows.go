package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// readFile takes the rows of one JSON file. Its content says what it is, and
// one that holds no results is skipped, unless it was named or is named as results are.
func (b *Batch) readFile(e entry) {
	var items []item
	data, err := readText(e.path)
	at := diag.Place{File: e.name}
	if err == nil {
		items, at.Line, err = split(data)
	}
	if err != nil {
		b.refuse(at, BadFile, err)
		return
	}
	expected := e.rel == "" || strings.HasPrefix(path.Base(e.name), "agg_")
	var strangers []Refusal
	for _, it := range items {
		at.Line = it.line
		f, err := decodeRow(it.RawMessage)
		if err != nil || !b.take(f, e, at) {
			err = cmp.Or(err, diag.WithFix(errors.New("this is no point, eval, count of jobs or changelog"),
				"a raw file of the load generator needs `infersweep results process` first"))
			strangers = append(strangers, Refuse(at, 1, BadRow, err))
		}
	}
	if expected || len(strangers) < len(items) {
		b.Refused = append(b.Refused, strangers...)
	} else if len(items) > 0 {
		b.Skipped++
	}
}

// take files a JSON object by its kind, and reports whether it has one.
func (b *Batch) take(f fields, e entry, at diag.Place) bool {
	var err error
	switch {
	case f.has("n_success"):
		err = b.takeLooseCount(f, e)
	case f.has("hw", "hardware", "tput_per_gpu", "em_strict"):
		err = b.takeResult(f, e, at)
	case f.has("benchmarks", "evaluations"): // the answer of /api/unofficial-run
		e.unofficial = true
		for _, row := range append(list(f["benchmarks"]), list(f["evaluations"])...) {
			object, _ := row.(map[string]any)
			if err := b.takeResult(object, e, at); err != nil {
				b.refuse(at, BadRow, err)
			}
		}
	case f.has("entries") && f.has("base_ref", "head_ref"):
		run, _ := b.runOf(e)
		if entries := f.changelog(); string(encode(entries)) > string(encode(run.Changelog)) || run.Changelog == nil {
			run.Changelog = entries
		}
	case f.has("databaseId", "run_id") && f.has(startKeys...):
		err = b.takeListed(f, e)
	default:
		return b.takeRunStats(f, e, at)
	}
	if err != nil {
		b.refuse(at, BadRow, err)
	}
	return true
}

func list(v any) []any {
	if items, ok := v.([]any); ok || v == nil {
		return items
	}
	return []any{v}
}

func (b *Batch) takeResult(f fields, e entry, at diag.Place) (err error) {
	var p Measurement
	var ev Eval
	isEval := f.has("task")
	if isEval {
		ev, err = f.eval(e.tail)
	} else {
		p, err = f.point(e.tail)
	}
	if err != nil {
		return err
	}
	run, from, err := b.runOfRow(f, e)
	if err != nil {
		return err
	}
	if from.At = at; isEval {
		run.Evals = append(run.Evals, ev.seal(from))
	} else {
		run.Points = append(run.Points, p.seal(from))
	}
	return nil
}

var runURL = regexp.MustCompile(`^(https?://[^\s?#@]+/runs/([0-9]+))(?:/attempts/([0-9]{1,6}))?/?$`)

// runOfRow returns the run that a row of the API names, or else its file's.
func (b *Batch) runOfRow(f fields, e entry) (*Run, RowVersion, error) {
	match := runURL.FindStringSubmatch(f.text("run_url"))
	if match == nil {
		match = []string{"", "", f.text("run_id"), ""}
	}
	if !f.fromAPI() || match[2] == "" && !f.has("date") {
		run, from := b.runOf(e)
		return run, from, nil
	}
	day, err := ParseTime(f.text("date"))
	if err != nil {
		return nil, RowVersion{}, fmt.Errorf("date: %w", err)
	}
	b.selfNamed = true
	var run *Run
	if match[2] == "" {
		run = b.unnamedRun("day "+f.text("date"), e)
	} else if id, ok := parseID(match[2]); ok {
		run = b.run(id, e)
	} else {
		return nil, RowVersion{}, fmt.Errorf("%.40q is not the id of a run", match[2])
	}
	attempt, _ := strconv.Atoi(match[3])
	run.Attempt, run.URL = max(run.Attempt, attempt), max(run.URL, match[1])
	dating := ByRow
	if f.flag("date_assumed") {
		dating = ByFileTime
	}
	run.StartedAt, run.DateSource = BestKnownStart(run.StartedAt, run.DateSource, day.Truncate(24*time.Hour), dating)
	if dating == ByFileTime && !b.given.Date.IsZero() {
		run.StartedAt, run.DateSource = b.given.Date, ByCaller
	}
	// Upstream's API serves only official rows, and ours says what each is.
	standing := runfolder.Standing(cmp.Or(f.text("standing"), string(runfolder.Official)))
	if standing == runfolder.Official && IsUpstreamRun(match[1]) && dating == ByRow && !e.unofficial {
		run.Standing, run.StandingSince = runfolder.Official, 1
	}
	return run, RowVersion{Attempt: attempt, Upload: lastUpload}, nil
}

func (f fields) jobCount(label string) (c JobCount, err error) {
	c = JobCount{Hardware: hardware.OfLabel(label), Succeeded: f.whole(&err, "n_success"), Total: f.whole(&err, "total"), Simulated: f.flag("simulated")}
	if err == nil && (c.Hardware == "" || c.Succeeded > c.Total) {
		err = fmt.Errorf("%d of %d jobs on %q is no count of successes", c.Succeeded, c.Total, label)
	}
	return c, err
}

// takeLooseCount takes a row of /reliability, which names no run.
func (b *Batch) takeLooseCount(f fields, e entry) error {
	c, err := f.jobCount(f.text("hardware"))
	if err != nil {
		return err
	}
	day, err := ParseTime(f.text("date"))
	if err != nil {
		return fmt.Errorf("date: %w", err)
	}
	c.Date = day.Format(time.DateOnly)
	b.JobCounts[e.name] = append(b.JobCounts[e.name], c)
	return nil
}

// takeRunStats takes the content of run_stats.json, and reports whether f is that.
func (b *Batch) takeRunStats(f fields, e entry, at diag.Place) bool {
	labels := slices.Sorted(maps.Keys(f))
	if !slices.ContainsFunc(labels, func(label string) bool { return f.object(label).has("n_success") }) {
		return len(f) == 0 && strings.HasPrefix(path.Base(e.name), "run_stats")
	}
	run, _ := b.runOf(e)
	for _, label := range labels {
		if c, err := f.object(label).jobCount(label); err != nil {
			b.refuse(at, BadRow, err)
		} else {
			c.Hardware = strings.ToLower(label) // see SumByAccelerator
			run.JobCounts = append(run.JobCounts, c)
		}
	}
	return true
}
