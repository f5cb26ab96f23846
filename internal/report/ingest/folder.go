package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Folder is a run folder at Dir, which people know as Name.
type Folder struct{ Dir, Name string }

// RunFolders lists the run folders directly in parent, which may be missing.
func RunFolders(parent string) ([]string, error) {
	entries, err := os.ReadDir(parent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var dirs []string
	for _, e := range entries {
		if dir := filepath.Join(parent, e.Name()); !strings.HasPrefix(e.Name(), ".") && isRunFolder(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// isRunFolder also takes a folder that has lost its run.json or may not be
// read, so that ingest reports it.
func isRunFolder(dir string) bool {
	_, runErr := os.Stat(filepath.Join(dir, runfolder.RunFile))
	_, eventsErr := os.Stat(filepath.Join(dir, runfolder.EventsFile))
	return runErr == nil || eventsErr == nil || errors.Is(runErr, fs.ErrPermission)
}

// readFromFolder matches the files of a run folder that are read.
var readFromFolder = regexp.MustCompile(`^(run\.json|events\.jsonl|changelog_metadata\.json|experiment\.json|explanation\.json|jobs/[^/]+/(job\.json|status\.json|[^/]+\.log|` +
	`[^/]+/(result\.json|requests\.jsonl|aiperf_artifacts/profile_export\.jsonl|gpu_samples\.csv|eval\.json|meta_env\.json|results[^/]*\.json|samples_[^/]*\.jsonl)))$`)

type listedFile struct {
	name string
	fs.FileInfo
}

// files lists those files. Links are left out, so that a job cannot have a file
// from elsewhere served as its log.
func (f Folder) files() (files []listedFile, err error) {
	err = fs.WalkDir(os.DirFS(f.Dir), ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return err
		case err != nil: // whatever reads it reports it
			return fs.SkipDir
		case e.IsDir() && name != "." && (!strings.HasPrefix(name, "jobs") || strings.Count(name, "/") > 2 && e.Name() != path.Dir(replayLines)):
			return fs.SkipDir
		case e.Type().IsRegular() && readFromFolder.MatchString(name):
			if info, err := e.Info(); err == nil {
				files = append(files, listedFile{name, info})
			}
		}
		return nil
	})
	return files, err
}

// Stamp returns a text that changes when a file that is read does.
func (f Folder) Stamp() (string, error) {
	files, err := f.files()
	var text []byte
	for _, file := range files {
		text = fmt.Appendln(text, file.name, fileStamp(file))
	}
	return digest(text), err
}

// Refuse makes the refusal of all the folder's rows.
func (f Folder) Refuse(code string, err error) Refusal {
	files, _ := f.files()
	files = slices.DeleteFunc(files, func(file listedFile) bool {
		return file.Name() != runfolder.RecordFile && file.Name() != runfolder.EvalRecordFile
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
	events, err := folder.Events()
	if err != nil {
		return nil, err
	}
	head := folder.Run
	run := &Run{
		ID: head.ID, Attempt: 1, StartedAt: head.StartedAt.UTC(), DateSource: ByCaller, Path: f.Name,
		Whole: true, Experiment: head.Experiment, WholeConfigs: head.WholeConfigs, Commit: head.Commit, Asked: head.Asked, Planned: head.Points,
	}
	run.Standing, run.State = runfolder.Status(events)
	if !slices.Contains([]runfolder.Standing{runfolder.Unofficial, runfolder.Staged, runfolder.Official, runfolder.Withdrawn}, run.Standing) {
		return nil, fmt.Errorf("%s: %.40q is not a standing", filepath.Join(f.Dir, runfolder.EventsFile), run.Standing)
	}
	for _, e := range events {
		if run.UpdatedAt = e.Time.UTC(); e.Job == "" && e.Standing != "" {
			run.StandingSince = max(e.Time.UnixNano(), run.StandingSince+1)
			run.MergedAt = cmp.Or(e.MergedAt.UTC(), run.MergedAt)
			run.Replace = e.Replace && e.Standing == runfolder.Official
		}
	}
	if meta, err := readObject(filepath.Join(f.Dir, runfolder.ChangelogFile)); err == nil {
		run.Changelog = meta.changelog()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w", filepath.Join(f.Dir, runfolder.ChangelogFile), err)
	}
	files, err := f.files()
	if err := cmp.Or(err, run.readPoints(folder), run.readEvals(folder)); err != nil {
		return nil, err
	}
	secrets := sync.OnceValue(func() *secret.Set { return runfolder.SecretsOf(f.Dir) })
	for _, file := range files {
		at, read := filepath.Join(f.Dir, file.name), fileReader(path.Base(file.name))
		if point, isReplay := strings.CutSuffix(file.name, replayLines); isReplay {
			file.name, read = point+runfolder.RequestsFile, readReplay
		}
		if read != nil {
			run.Files = append(run.Files, File{file.name, fileStamp(file), func() ([]byte, error) {
				data, err := read(at)
				return hideSecrets(secrets(), file.name, data), err
			}})
		}
	}
	run.Progress = len(events) + run.Rows()
	return run, run.readJobs(folder, events)
}

func (r *Run) readPoints(folder *runfolder.Folder) error {
	records, err := folder.Points()
	if err != nil {
		return err
	}
	var faults diag.List
	const fix = "restore the file from a copy of the run folder, or remove it"
	for _, record := range records {
		at := diag.Place{File: filepath.Join(folder.JobDir(record.Job), record.Folder, runfolder.RecordFile)}
		p := rowOf(record)
		if err := checkVerdict(record.Verdict); err != nil {
			faults.Add(at, "bad-record", err.Error(), fix)
		}
		if p.Model == "" {
			faults.Add(at, "bad-record", "the record names no model", fix)
		}
		p.MethodVersion = max(p.MethodVersion, 1)
		p.Version.Key = record.Job + "/" + record.Folder
		r.Points = append(r.Points, p.seal(RowVersion{At: at}))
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
			e.Reasons, e.Simulated = slices.Concat(in.Reasons, in.Gate.Reasons), e.Simulated || in.Simulated
			r.Evals = append(r.Evals, e.seal(RowVersion{At: diag.Place{File: folder.DirOf(in.Place)}}))
		}
	}
	return nil
}
