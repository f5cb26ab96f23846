package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// A Folder is a run folder at Dir, which people know as Name.
type Folder struct{ Dir, Name string }

// Stamp returns a text that changes when a file that is read does, or when the run's process ends.
func (f Folder) Stamp() (string, error) {
	files, err := runfolder.ResultFiles(f.Dir)
	text := fmt.Appendln(nil, f.unattended())
	for _, file := range files {
		text = fmt.Appendln(text, file.Name, fileStamp(file.Info))
	}
	return digest(text), err
}

// unattended reports whether no process drives the run. A copy that came in an
// archive without its lock may be of a run that goes on elsewhere.
func (f Folder) unattended() bool {
	if _, err := os.Stat(runfolder.LockPath(f.Dir)); err != nil && f.Dir != f.Name {
		return false
	}
	return runfolder.Unattended(f.Dir)
}

// Refuse makes the refusal of all the folder's rows.
func (f Folder) Refuse(code string, err error) Refusal {
	files, _ := runfolder.ResultFiles(f.Dir)
	files = slices.DeleteFunc(files, func(file runfolder.File) bool {
		return file.Info.Name() != runfolder.RecordFile && file.Info.Name() != runfolder.EvalRecordFile
	})
	if f.Dir != f.Name {
		err = errors.New(strings.ReplaceAll(err.Error(), f.Dir, f.Name))
	}
	return Refuse(diag.Place{File: f.Name}, max(len(files), 1), code, err)
}

// Read reads the whole run. A bad record is an error, since the rest would make
// a curve that was never measured.
func (f Folder) Read() (*Run, error) {
	folder, err := runfolder.Open(f.Dir)
	if err != nil {
		return nil, err
	}
	unattended := f.unattended()
	events, err := folder.Events()
	if err != nil {
		return nil, err
	}
	head := folder.Run
	run := &Run{
		ID: head.ID, Attempt: 1, StartedAt: head.StartedAt.UTC(), DateSource: ByCaller, Path: f.Name,
		Whole: true, Experiment: head.Experiment, WholeConfigs: head.WholeConfigs, Commit: head.Commit, Asked: head.Asked, Planned: head.Points,
		Mode: head.Mode, Skipped: head.Skipped, Added: head.Added,
	}
	run.Standing, run.State = runfolder.Status(events)
	if unattended && !run.State.Final() {
		run.State = runfolder.StateAbandoned
	}
	if !slices.Contains([]runfolder.Standing{runfolder.Unofficial, runfolder.Staged, runfolder.Official, runfolder.Withdrawn}, run.Standing) {
		return nil, fmt.Errorf("%s: %.40q is not a standing", runfolder.EventsPath(f.Dir), run.Standing)
	}
	for _, e := range events {
		run.UpdatedAt = e.Time.UTC()
		if e.Job == "" && e.Standing != "" {
			run.StandingSince = max(e.Time.UnixNano(), run.StandingSince+1)
			run.MergedAt = cmp.Or(e.MergedAt.UTC(), run.MergedAt)
			run.Replace = e.Replace && e.Standing == runfolder.Official
		}
	}
	run.Changelog, err = readChangelog(f.Dir)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(run.listFiles(f.Dir), run.readPoints(folder), run.readEvals(folder)); err != nil {
		return nil, err
	}
	run.Progress = len(events) + run.Rows()
	return run, run.readJobs(folder, events)
}

func readChangelog(dir string) (entries []dump.ChangelogEntry, err error) {
	data, err := readText(runfolder.ChangelogPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		entries, err = dump.ParseChangelog(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", runfolder.ChangelogPath(dir), err)
	}
	return entries, nil
}

// WriteChangelog gives a run folder its entries, which are all of one change.
func WriteChangelog(dir string, entries []dump.ChangelogEntry) error {
	return runfolder.WriteJSON(runfolder.ChangelogPath(dir), dump.ChangelogRow(entries))
}

// listFiles sets Files. A replay's requests take the name that other points' have.
func (r *Run) listFiles(dir string) error {
	files, err := runfolder.ResultFiles(dir)
	secrets := sync.OnceValue(func() *secret.Set { return runfolder.SecretsOf(dir) })
	for _, file := range files {
		name, read := file.Name, fileReader(file.Info.Name())
		if point, isReplay := strings.CutSuffix(name, runfolder.ReplayRequestsFile); isReplay {
			name, read = point+runfolder.RequestsFile, readReplay
		}
		if read == nil {
			continue
		}
		r.Files = append(r.Files, File{name, fileStamp(file.Info), func() ([]byte, error) {
			data, err := read(file.Path)
			return hideSecrets(secrets(), name, data), err
		}})
	}
	r.addProfiles(files)
	return err
}

func (r *Run) readPoints(folder *runfolder.Folder) error {
	records, err := folder.Points()
	if err != nil {
		return err
	}
	var faults diag.List
	const fix = "restore the file from a copy of the run folder, or remove it"
	for _, record := range records {
		at := diag.Place{File: runfolder.RecordPath(folder.DirOf(record.Place))}
		p := newMeasurement(dump.ResultOf(record))
		if err := dump.CheckVerdict(record.Verdict); err != nil {
			faults.Add(at, "bad-record", err.Error(), fix)
		}
		if p.Model == "" {
			faults.Add(at, "bad-record", "the record names no model", fix)
		}
		p.MethodVersion = max(p.MethodVersion, 1)
		p.Version.Key = record.Job + "/" + record.Folder
		r.Points = append(r.Points, p.versioned(RowVersion{At: at}))
	}
	return faults.Err()
}

func (r *Run) readEvals(folder *runfolder.Folder) error {
	finished, err := folder.Evals()
	if err != nil {
		return err
	}
	for _, in := range finished {
		// A task with no score is the gate's to report, and has nothing to show.
		evals, _ := readEvalFolder(folder.DirOf(in.Place), in.Folder)
		for _, e := range evals {
			e.Version.Key = path.Join(in.Job, in.Folder, e.Task)
			e.Job = in.Job
			e.Reasons, e.Simulated = slices.Concat(in.Reasons, in.GateReasonsFor(e.Task)), e.Simulated || in.Simulated
			r.Evals = append(r.Evals, e.versioned(RowVersion{At: diag.Place{File: folder.DirOf(in.Place)}}))
		}
	}
	return nil
}
