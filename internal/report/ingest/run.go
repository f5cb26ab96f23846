// Package ingest reads runs from files: our run folders, and upstream's
// artifacts and API answers, loose or in archives. Package dump knows their formats.
//
// A row is one point, one eval or one accelerator's count of jobs. Each row
// read ends in a run or in a [Refusal], and a file that cannot be read is one
// refused row. Names that no table knows are kept.
//
// A run folder is the whole of its run. Upstream's runs come in pieces, which
// may repeat or contradict each other; [Deduplicate] chooses among them in a way that
// does not depend on their order.
package ingest

import (
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// A DateSource says how a run's start is known.
type DateSource int

// The sources, from the least reliable to the most.
const (
	ByFileTime DateSource = iota
	ByRow
	ByList
	ByCaller
)

// A Run is all or part of one run, as its files give it.
type Run struct {
	ID int64
	// Attempt is the highest that a row names, or 0.
	Attempt    int
	StartedAt  time.Time
	DateSource DateSource
	// MergedAt, unless zero, dates the run in place of its start.
	MergedAt time.Time
	// URL is the run's page on its forge, with no attempt.
	URL      string
	Standing runfolder.Standing
	// Replace is set if the run was published to replace whole curves.
	Replace bool
	// StandingSince is the time in nanoseconds of the event that gave the standing, so
	// that the latest wins. It is 0 or 1 for a standing that no event gave.
	StandingSince int64
	// Path is where the run was read from, as the caller named it.
	Path string

	Points    []Measurement
	Evals     []Eval
	JobCounts []JobCount
	Changelog []dump.ChangelogEntry

	// The fields from here on are those of a run folder.

	// Whole is set for a run folder, which holds all of its run.
	Whole      bool
	Experiment bool
	// WholeConfigs is that of [runfolder.Run].
	WholeConfigs bool
	// So are these, of a run that chose its points.
	Mode    runfolder.Mode
	Skipped []runfolder.SkippedPoint
	Added   []model.Fingerprint

	State     runfolder.State
	UpdatedAt time.Time
	Commit    string
	Asked     []string
	Planned   int
	// Progress rises as the run goes on.
	Progress int
	Jobs     []Job
	// Refusals say why some planned points are in no job.
	Refusals []model.Reason
	Files    []File
}

// Rows counts the run's rows. A run folder's job counts are derived, and no rows.
func (r *Run) Rows() int {
	if r.Whole {
		return len(r.Points) + len(r.Evals)
	}
	return len(r.Points) + len(r.Evals) + len(r.JobCounts)
}

// A JobCount says how many of a run's jobs on one accelerator succeeded.
type JobCount struct {
	Hardware  string `json:"hardware"`
	Date      string `json:"date"`
	Succeeded int    `json:"n_success"`
	Total     int    `json:"total"`
	Simulated bool   `json:"simulated,omitempty"`
	// DateAssumed is set if Date is a guess.
	DateAssumed bool `json:"date_assumed,omitempty"`
}

// The codes of refusals.
const (
	BadFile = "bad-file"
	BadRow  = "bad-row"
	// BadRun is a run that cannot have its date or its standing.
	BadRun = "bad-run"
	// Superseded and Conflict are sound rows that give way to another.
	Superseded = "superseded"
	Conflict   = "conflict"
)

// A Refusal is rows that were not stored, and why.
type Refusal struct {
	Path   string `json:"path"`
	Line   int    `json:"line,omitempty"`
	Rows   int    `json:"rows"`
	Code   string `json:"code"`
	Reason string `json:"error"`
	Err    error  `json:"-"`
}

// Refuse makes a refusal of so many rows.
func Refuse(at diag.Place, rows int, code string, err error) Refusal {
	return Refusal{at.File, at.Line, rows, code, err.Error(), err}
}

// Fault reports whether something is wrong with the input.
func (r Refusal) Fault() bool { return r.Code != Superseded && r.Code != Conflict }
