package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// A Run is what the store knows of one run. Only its highest attempt is kept.
type Run struct {
	ID        int64     `json:"run_id,string"`
	Attempt   int       `json:"attempt"`
	Date      string    `json:"date"`
	StartedAt time.Time `json:"started_at"`
	// MergedAt, if set, gives the run its date and its place among the others.
	MergedAt time.Time `json:"merged_at,omitzero"`
	// DateAssumed is set if nothing but its files' times dates the run.
	DateAssumed bool `json:"date_assumed,omitempty"`
	// UpdatedAt is the time of a run folder's last event.
	UpdatedAt time.Time          `json:"updated_at,omitzero"`
	Standing  runfolder.Standing `json:"standing"`
	State     runfolder.State    `json:"state"`
	// AppendOnly is set if the run adds to its curves, and does not replace them.
	AppendOnly bool `json:"append_only"`
	// Replace is set if it was published to replace the whole of each curve that it measured.
	Replace bool `json:"replace,omitempty"`
	// EvalsOnly is set if its points lie on no curve, and its jobs are not counted.
	EvalsOnly bool `json:"evals_only,omitempty"`
	// Simulated is set if any point, eval or job is.
	Simulated bool     `json:"simulated"`
	Commit    string   `json:"commit,omitempty"`
	Asked     []string `json:"asked,omitempty"`
	// URL is the run's page on its forge, if that is known.
	URL string `json:"url,omitempty"`
	// Planned counts the points that a run folder set out to measure, and the next
	// three those that the run has, by verdict.
	Planned int `json:"planned"`
	Valid   int `json:"valid"`
	Suspect int `json:"suspect"`
	Failed  int `json:"failed"`
	Evals   int `json:"evals"`
	// Mode is set if the run chose its points. Skipped counts those of the catalog that it left out, which are not among the planned.
	Mode    runfolder.Mode `json:"mode,omitempty"`
	Skipped int            `json:"skipped,omitempty"`
	// JobsFailed of the JobsEnded did not succeed.
	JobsEnded  int `json:"jobs_ended"`
	JobsFailed int `json:"jobs_failed"`
	// JobsTotal also counts those that were refused or stopped, or are still to end.
	JobsTotal int `json:"jobs_total"`
	// Refusals say why some planned points are in no job, not even a refused one.
	Refusals []model.Reason `json:"refusals,omitempty"`

	origin origin
}

// An origin says where a run was read from, and in what condition.
type origin struct {
	// Source is a run folder's absolute path, and empty for upstream's files.
	Source        string            `json:"source"`
	Stamp         string            `json:"stamp"`
	Progress      int               `json:"progress"`
	DateSource    ingest.DateSource `json:"dating"`
	StandingSince int64             `json:"standing_since"`
	WholeConfigs  bool              `json:"whole_configs,omitempty"`
	Experiment    bool              `json:"experiment,omitempty"`
	// Skipped and Added say how a run that chose its points left the catalog.
	Skipped []string            `json:"skipped,omitempty"`
	Added   []model.Fingerprint `json:"added,omitempty"`
	// NamesCut is set if format 1 stored rows of upstream's files for the run; see [dropCutRows].
	NamesCut bool `json:"names_cut,omitempty"`
}

// runBody is a run as it is stored.
type runBody struct {
	Run
	Origin origin `json:"origin"`
}

// Partial reports whether the run lacks some of what it set out to measure.
func (r Run) Partial() bool { return r.Failed+r.JobsFailed > 0 || r.Planned > r.Valid+r.Suspect }

// When returns the time that dates the run.
func (r Run) When() time.Time { return cmp.Or(r.MergedAt, r.StartedAt).UTC() }

// DateText returns the run's date for people, which says if it is a guess.
func (r Run) DateText() string { return DateText(r.Date, r.DateAssumed) }

// DateText marks a date that is a guess.
func DateText(date string, assumed bool) string {
	if assumed && date != "" {
		return date + " (guessed)"
	}
	return date
}

// setStanding changes the standing as of now. An official run that replaces
// its curves goes on doing so.
func (r *Run) setStanding(s runfolder.Standing, replace bool) {
	replace = s == runfolder.Official && (replace || r.Replace)
	implied := r.origin.StandingSince <= 1
	if r.Standing != s || r.Replace != replace || implied {
		r.Standing, r.Replace, r.origin.StandingSince = s, replace, max(time.Now().UnixNano(), r.origin.StandingSince+1)
	}
}

func (r *Run) setCounts(points map[model.Verdict]int) {
	r.Valid, r.Suspect, r.Failed = points[model.Valid], points[model.Suspect], points[model.Failed]
}

// countJobs counts a run folder's jobs or, for upstream's runs, sums the counts.
func (r *Run) countJobs(jobs []ingest.Job, counts []ingest.JobCount) {
	r.JobsTotal, r.JobsEnded, r.JobsFailed = len(jobs), 0, 0
	for _, j := range jobs {
		if j.State == runfolder.StateDone || j.State == runfolder.StateFailed {
			r.JobsEnded++
		}
		if j.State == runfolder.StateFailed {
			r.JobsFailed++
		}
	}
	if len(jobs) > 0 {
		return
	}
	for _, c := range counts {
		r.JobsTotal += c.Total
		r.JobsEnded += c.Total
		r.JobsFailed += c.Total - c.Succeeded
	}
}

// folder returns the run's folder, or "" if it came in any other way.
func (r Run) folder() string {
	if !filepath.IsAbs(r.origin.Source) {
		return ""
	}
	return r.origin.Source
}

// noticeAbandoned sees whether the process of a run has died since it was stored,
// which shows if its folder is on this machine.
func (r *Run) noticeAbandoned() {
	if r.State != runfolder.StateMeasuring || r.folder() == "" || !runfolder.Unattended(r.folder()) {
		return
	}
	folder := runfolder.Folder{Dir: r.folder()}
	events, err := folder.Events()
	if _, state := runfolder.Status(events); err == nil && !state.Final() {
		r.State = runfolder.StateAbandoned
	}
}

func (r *Run) setDate() {
	r.Date, r.DateAssumed = r.When().Format(time.DateOnly), r.MergedAt.IsZero() && r.origin.DateSource == ingest.ByFileTime
}

func (r *Run) setAppendOnly(changelog []dump.ChangelogEntry) {
	r.AppendOnly = len(changelog) > 0 && !slices.ContainsFunc(changelog, func(e dump.ChangelogEntry) bool { return !e.AppendOnly })
}

// sortKey orders runs by time, then id. It holds digits only, so that every
// collation agrees.
func (r Run) sortKey() string {
	start := r.When()
	return fmt.Sprintf("%s%09d%019d", start.Format("20060102150405"), start.Nanosecond(), r.ID)
}

// dayKey sorts before the keys of that day's runs. With afterAll appended, it
// sorts after them.
func dayKey(date string) string { return strings.ReplaceAll(date, "-", "") }

func dayOf(sortKey string) string { return sortKey[:4] + "-" + sortKey[4:6] + "-" + sortKey[6:8] }

const afterAll = "9999999999"

// A visibility groups the standings that are shown together. Its column is called shelf.
type visibility int

const (
	withdrawnRuns visibility = iota - 1
	unofficialRuns
	officialRuns
)

func visibilityOf(s runfolder.Standing) visibility {
	switch s {
	case runfolder.Official:
		return officialRuns
	case runfolder.Withdrawn:
		return withdrawnRuns
	}
	return unofficialRuns
}

func scanRun(rows *sql.Rows) (Run, error) {
	body, err := scanJSON[runBody](rows)
	body.origin = body.Origin
	return body.Run, err
}

// firstRun returns the first run of a query, given from its FROM on, with the
// table of runs named r.
func firstRun(ctx context.Context, tx *sql.Tx, from string, args ...any) (run Run, found bool, err error) {
	runs, err := query(ctx, tx, scanRun, "SELECT r.body "+from+" LIMIT 1", args...)
	if len(runs) == 0 {
		return Run{}, false, err
	}
	return runs[0], true, err
}

func runByID(ctx context.Context, tx *sql.Tx, id int64) (Run, bool, error) {
	return firstRun(ctx, tx, "FROM runs r WHERE r.id = $1", id)
}

// ErrUnknownRun is the answer to a query for a run that the store lacks.
var ErrUnknownRun = errors.New("no such run in the store")

// Run returns the run with this id, whatever its standing.
func (r *Reader) Run(ctx context.Context, id int64) (Run, error) {
	if run, ok := r.runs[id]; ok {
		return run, nil
	}
	run, found, err := runByID(ctx, r.tx, id)
	if err != nil {
		return run, err
	} else if !found {
		return run, ErrUnknownRun
	}
	run.noticeAbandoned()
	r.runs[id] = run
	return run, nil
}

// NewestRun returns the newest of the shown runs, even one with no points.
func (r *Reader) NewestRun(ctx context.Context) (run Run, found bool, err error) {
	return firstRun(ctx, r.tx, "FROM runs r WHERE r.shelf = $1 ORDER BY r.sort_key DESC", r.shown())
}

// Runs returns at most limit runs of every standing, newest first. If before is
// not 0, they start after that run.
func (r *Reader) Runs(ctx context.Context, before int64, limit int) ([]Run, error) {
	key := afterAll
	if before != 0 {
		run, err := r.Run(ctx, before)
		if err != nil {
			return nil, err
		}
		key = run.sortKey()
	}
	runs, err := query(ctx, r.tx, scanRun, "SELECT body FROM runs WHERE sort_key < $1 ORDER BY sort_key DESC LIMIT $2", key, limit)
	for i := range runs {
		runs[i].noticeAbandoned()
	}
	return runs, err
}

// ShownRuns returns the shown runs of a day or, if date is empty, of all days, oldest first.
func (r *Reader) ShownRuns(ctx context.Context, date string) ([]Run, error) {
	return query(ctx, r.tx, scanRun, "SELECT body FROM runs WHERE shelf = $1 AND sort_key >= $2 AND sort_key < $3 ORDER BY sort_key",
		r.shown(), dayKey(date), dayKey(date)+afterAll)
}

// Jobs returns the jobs of a run. Upstream's runs have none.
func (r *Reader) Jobs(ctx context.Context, runID int64) ([]ingest.Job, error) {
	jobs, err := runList[ingest.Job](ctx, r.tx, "jobs", runID)
	if len(jobs) == 0 || err != nil {
		return jobs, err
	}
	run, err := r.Run(ctx, runID)
	if run.State == runfolder.StateAbandoned {
		for i := range jobs {
			jobs[i].Abandon(runID, run.folder())
		}
	}
	return jobs, err
}

// Changelog returns the entries that asked for a run.
func (r *Reader) Changelog(ctx context.Context, runID int64) ([]dump.ChangelogEntry, error) {
	return runList[dump.ChangelogEntry](ctx, r.tx, "changelog", runID)
}

// runList reads a column of runs that holds a list.
func runList[T any](ctx context.Context, tx *sql.Tx, column string, runID int64) ([]T, error) {
	lists, err := query(ctx, tx, scanJSON[[]T], "SELECT "+column+" FROM runs WHERE id = $1", runID)
	if len(lists) == 0 || lists[0] == nil {
		return []T{}, err
	}
	return lists[0], err
}
