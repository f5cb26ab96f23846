// Package runfolder knows every path and schema of a run on disk, and is the one
// place that hides secrets in a run's files.
//
// The run folder is the truth, and a database is only an index of it. Its files
// appear whole or not at all, and changes of state are appended to events.jsonl.
package runfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// FormatVersion is the newest layout of a run folder that this build reads,
// and the one that it writes.
const FormatVersion = 1

// MaxRunID is the highest id of a run: JavaScript holds it exactly.
const MaxRunID = 1<<53 - 1

// A Run is the content of run.json.
type Run struct {
	FormatVersion int       `json:"format_version"`
	ID            int64     `json:"id"`
	StartedAt     time.Time `json:"started_at"`
	// Commit is the project's git commit, if it has one.
	Commit string `json:"commit,omitempty"`
	// Asked is the command that made the run, and the config keys given to it.
	Asked []string `json:"asked"`
	// Points is how many points were planned.
	Points int `json:"points"`
	// Evals is how many evals were planned besides.
	Evals int `json:"evals,omitempty"`
	// WholeConfigs is set if the run was asked for every concurrency of its configs.
	WholeConfigs bool `json:"whole_configs,omitempty"`
	// Experiment is set if the run measures launches that no commit holds. Such a
	// run cannot be official.
	Experiment bool `json:"experiment,omitempty"`
	// Mode is set if the run chose its points as it went. Points then counts those
	// that it chose, and Skipped has the catalog's others.
	Mode    Mode           `json:"mode,omitempty"`
	Skipped []SkippedPoint `json:"skipped,omitempty"`
	// Added has the measured points that lie between the catalog's concurrencies.
	Added []model.Fingerprint `json:"added,omitempty"`
}

// A Folder is one run on disk.
type Folder struct {
	Dir string
	Run Run
}

// NewID returns an id for a run. Ids rise with the millisecond, and stay below
// 2^53, which JavaScript holds exactly, until the year 2255.
func NewID(now time.Time) int64 { return now.UnixMilli()*1000 + rand.Int64N(1000) }

// Create makes a new run folder under runsDir. It sets the run's format
// version and start time, and its id unless it has one.
func Create(runsDir string, run Run) (*Folder, error) {
	return CreateWith(runsDir, run, func(*Folder) error { return nil })
}

// CreateWith is Create with a function that fills the folder first. The folder
// appears with all of that in it, or not at all.
func CreateWith(runsDir string, run Run, fill func(*Folder) error) (*Folder, error) {
	run.FormatVersion, run.StartedAt = FormatVersion, time.Now().UTC()
	if run.ID == 0 {
		run.ID = NewID(run.StartedAt)
	}
	name := strconv.FormatInt(run.ID, 10)
	draft := &Folder{Dir: filepath.Join(runsDir, ".partial-"+name), Run: run}
	if err := os.MkdirAll(draft.Dir, 0o755); err != nil {
		return nil, err
	}
	defer os.RemoveAll(draft.Dir)
	if err := fill(draft); err != nil {
		return nil, err
	}
	if err := WriteJSON(RunPath(draft.Dir), run); err != nil {
		return nil, err
	}
	f := &Folder{Dir: RunDir(runsDir, run.ID), Run: run}
	return f, os.Rename(draft.Dir, f.Dir)
}

// Open reads the run folder at dir. One of a newer format is refused.
func Open(dir string) (*Folder, error) {
	path := RunPath(dir)
	// The version is read alone, since a newer format may change any other field.
	var head struct {
		FormatVersion int `json:"format_version"`
	}
	switch err := ReadJSON(path, &head); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, diag.WithFix(fmt.Errorf("%s is not a run folder: it has no %s", dir, RunFile), "name a folder under %s", RunsDir)
	case err != nil:
		return nil, err
	case head.FormatVersion > FormatVersion:
		return nil, diag.WithFix(
			fmt.Errorf("%s has format version %d, and this infersweep reads up to %d", path, head.FormatVersion, FormatVersion),
			"use a newer infersweep; the folder was not changed")
	}
	f := &Folder{Dir: dir}
	if err := ReadJSON(path, &f.Run); err != nil {
		return nil, err
	}
	if r := f.Run; r.FormatVersion < 1 || r.ID < 1 || r.ID > MaxRunID || r.StartedAt.IsZero() {
		return nil, fmt.Errorf("%s lacks a valid format_version, id or started_at", path)
	}
	return f, nil
}

// JobDir returns the folder of a job.
func (f *Folder) JobDir(job string) string { return JobDir(f.Dir, job) }

// Jobs returns the names of the run's jobs, in order.
func (f *Folder) Jobs() ([]string, error) { return subfolders(f.JobDir("")) }

// Points reads every finished point, failed ones too, in order of job and name.
// The repeats of a point are one; see [model.Pool].
func (f *Folder) Points() ([]model.Point, error) {
	measurements, err := f.Measurements()
	return model.Pool(measurements), err
}

// Measurements reads every record as its job wrote it.
func (f *Folder) Measurements() (points []model.Point, err error) {
	err = eachRecord(f, RecordFile, func(place model.Place, r resultjson.Record) {
		r.Place = place
		points = append(points, r.Point)
	})
	if err != nil {
		return nil, err
	}
	return points, nil
}

// eachRecord visits the file of this name in each point's folder. A point that
// is in flight, or was lost to a kill, has none.
func eachRecord[T any](f *Folder, file string, visit func(model.Place, T)) error {
	jobs, err := f.Jobs()
	if err != nil {
		return err
	}
	for _, job := range jobs {
		names, err := subfolders(f.JobDir(job))
		if err != nil {
			return err
		}
		for _, name := range names {
			if record, err := ReadOptional[T](filepath.Join(f.JobDir(job), name, file)); err != nil {
				return err
			} else if record != nil {
				visit(model.Place{Job: job, Folder: name}, *record)
			}
		}
	}
	return nil
}

func subfolders(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, e := range entries {
		if e.IsDir() {
			names = append(names, e.Name())
		}
	}
	return names, err
}

// WriteAggregate writes agg_bmk.json, upstream's array of records, from the
// points that have figures.
func (f *Folder) WriteAggregate() error {
	points, err := f.Points()
	if err != nil {
		return err
	}
	records := resultjson.Records{}
	for _, p := range points {
		if p.Verdict != model.Failed {
			records = append(records, p)
		}
	}
	return WriteJSON(AggregatePath(f.Dir), records)
}

// ParseRunID reads the id of a run.
func ParseRunID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil || id < 1 || id > MaxRunID {
		return 0, fmt.Errorf("the id of a run is a number from 1 to %d", MaxRunID)
	}
	return id, nil
}

// Evals reads every finished eval, failed ones too, in order of job and folder.
func (f *Folder) Evals() (evals []model.Eval, err error) {
	err = eachRecord(f, EvalRecordFile, func(place model.Place, r resultjson.Eval) {
		r.Place = place
		evals = append(evals, r.Eval)
	})
	if err != nil {
		return nil, err
	}
	return evals, nil
}

// DirOf returns the folder of a point or an eval of the run.
func (f *Folder) DirOf(place model.Place) string {
	return PointDir(f.JobDir(place.Job), place.Folder)
}

// WritePoint writes the record in a point's folder, which marks the point as finished.
func WritePoint(dir string, p model.Point) error {
	return WriteJSON(RecordPath(dir), resultjson.Record{Point: p})
}

// ReadPoint reads the record in a point's folder. It returns nil if the point has not finished.
func ReadPoint(dir string) (*model.Point, error) {
	r, err := ReadOptional[resultjson.Record](RecordPath(dir))
	if r == nil {
		return nil, err
	}
	return &r.Point, nil
}

// WriteEval is [WritePoint] for an eval.
func WriteEval(dir string, e model.Eval) error {
	return WriteJSON(EvalRecordPath(dir), resultjson.Eval{Eval: e})
}

// ReadEval is [ReadPoint] for an eval.
func ReadEval(dir string) (*model.Eval, error) {
	r, err := ReadOptional[resultjson.Eval](EvalRecordPath(dir))
	if r == nil {
		return nil, err
	}
	return &r.Eval, nil
}
