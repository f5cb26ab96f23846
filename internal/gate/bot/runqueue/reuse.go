package runqueue

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// An Origin says what a point is, and where it was measured. A run keeps one for
// each point, by JOB/POINT.
type Origin struct {
	Key  string `json:"key"`
	Pins string `json:"pins,omitempty"`
	// From is the run that measured a point which was copied.
	From int64 `json:"from,omitempty"`
}

// A ReusablePoint is a result that a later run may copy.
type ReusablePoint struct {
	Origin
	dir string
}

// ReusablePoints returns, by key, the valid points and the finished evals of the run
// at dir. A low score is passed on too, or another try would defeat the gate.
func ReusablePoints(dir string) (map[string]ReusablePoint, error) {
	var origins map[string]Origin
	if err := runfolder.ReadJSON(runfolder.OriginsPath(dir), &origins); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	folder, held := runfolder.Folder{Dir: dir}, map[string]ReusablePoint{}
	hold := func(job, name string, good bool) {
		if origin, known := origins[pointPath(job, name)]; known && good {
			held[origin.Key] = ReusablePoint{origin, runfolder.PointDir(folder.JobDir(job), name)}
		}
	}
	points, err := folder.Points()
	for _, p := range points {
		hold(p.Job, p.Folder, p.Verdict == model.Valid)
	}
	evals, evalErr := folder.Evals()
	for _, e := range evals {
		hold(e.Job, e.Folder, e.Verdict != model.Failed)
	}
	return held, errors.Join(err, evalErr)
}

// Create writes the task's run folder, with the points that its sources hold.
// The folder appears whole or not at all.
func (d *PlannedTask) Create() (*sweep.Sweep, error) {
	if err := d.writeRun(); err != nil {
		return nil, err
	}
	return sweep.Open(d.task.RunDir())
}

func (d *PlannedTask) writeRun() error {
	t := d.task
	drafts := filepath.Join(t.Checkout(), runfolder.RunsDir, ".draft")
	if err := os.RemoveAll(drafts); err != nil {
		return err
	}
	run := runfolder.Run{ID: t.Run, Commit: string(t.Commit), Asked: []string{"bot", "#" + strconv.Itoa(t.Pull)}, Experiment: t.Scope.Partial()}
	s, err := sweep.Create(drafts, run, d.sweep)
	if err != nil {
		return err
	}
	held, err := t.sourcePoints()
	if err != nil {
		return err
	}
	origins := map[string]Origin{}
	for _, job := range s.Jobs() {
		if err := d.copyPoints(s.Folder, job, held, origins); err != nil {
			return err
		}
	}
	if err := errors.Join(runfolder.WriteJSON(runfolder.OriginsPath(s.Folder.Dir), origins), ingest.WriteChangelog(s.Folder.Dir, d.entries)); err != nil {
		return err
	}
	return os.Rename(s.Folder.Dir, t.RunDir())
}

// sourcePoints returns the points of all sources, by key and pins.
func (t Task) sourcePoints() (map[Origin]ReusablePoint, error) {
	all := map[Origin]ReusablePoint{}
	for _, id := range t.Sources {
		held, err := ReusablePoints(runfolder.RunDir(t.Runs, id))
		if err != nil {
			return nil, err
		}
		for _, h := range held {
			if h.From == 0 {
				h.From = id
			}
			if what := (Origin{Key: h.Key, Pins: h.Pins}); all[what].dir == "" {
				all[what] = h
			}
		}
	}
	return all, nil
}

// copyPoints copies a job's held points. A job that then lacks none never starts.
func (d *PlannedTask) copyPoints(folder *runfolder.Folder, job worker.Job, held map[Origin]ReusablePoint, origins map[string]Origin) error {
	whole := true
	for _, point := range job.Points {
		path := pointPath(job.Name, point.Name)
		origin := Origin{Key: d.keys[path], Pins: sweep.Pins(job, point)}
		h, found := held[origin]
		origin.From, whole = h.From, whole && found
		origins[path] = origin
		if found {
			if err := copyPlain(h.dir, ".", runfolder.PointDir(folder.JobDir(job.Name), point.Name)); err != nil {
				return err
			}
		}
	}
	if !whole {
		return nil
	}
	return folder.Append(runfolder.Event{Job: job.Name, State: runfolder.StateDone})
}

// copyPlain copies the folders and plain files under from, a path in the folder
// within. No link takes it outside that.
func copyPlain(within, from, to string) error {
	root, err := os.OpenRoot(within)
	if err != nil {
		return err
	}
	defer root.Close()
	files, err := fs.Sub(root.FS(), filepath.ToSlash(from))
	if err != nil {
		return err
	}
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(to, name), 0o755)
		case !entry.Type().IsRegular():
			return nil
		}
		in, err := files.Open(name)
		if err != nil {
			return err
		}
		defer in.Close()
		out, err := os.Create(filepath.Join(to, name))
		if err != nil {
			return err
		}
		_, err = io.Copy(out, in)
		return errors.Join(err, out.Close())
	})
}
