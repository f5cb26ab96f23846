package sweep

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Sweep is a run folder and its jobs.
type Sweep struct {
	Folder *runfolder.Folder
	jobs   []*job
	// candidates are the jobs that a new run may choose as it goes.
	candidates []*Planned
}

type job struct {
	worker.Job
	dir string
	// last is its latest event, and handle the latest that it was started under.
	last   runfolder.Event
	handle string
}

// Create writes a run folder for the jobs of a plan that were not refused.
func Create(runsDir string, run runfolder.Run, plan *Plan) (*Sweep, error) {
	plan.count(&run)
	folder, err := runfolder.CreateWith(runsDir, run, plan.write)
	if err != nil {
		return nil, err
	}
	return Open(folder.Dir)
}

// count tells a run how much the plan has.
func (p *Plan) count(run *runfolder.Run) {
	runnable, refused := p.Points()
	run.Evals = p.evals()
	run.Points = runnable + refused - run.Evals
	run.WholeConfigs = p.WholeConfigs && refused == 0
}

func (p *Plan) write(folder *runfolder.Folder) error {
	if err := p.snapshot(folder); err != nil {
		return err
	}
	if err := p.writeChangelog(folder); err != nil {
		return err
	}
	if p.Request != nil {
		if err := runfolder.WriteExactJSON(runfolder.RequestPath(folder.Dir), p.Request); err != nil {
			return err
		}
	}
	for _, planned := range p.Jobs {
		if planned.Refused {
			continue
		}
		if err := writeJob(folder.JobDir(planned.Name), planned.Job); err != nil {
			return err
		}
	}
	return p.writeRefusals(folder)
}

func (p *Plan) writeChangelog(folder *runfolder.Folder) error {
	if p.Changelog == nil {
		return nil
	}
	return runfolder.WriteJSON(runfolder.ChangelogPath(folder.Dir), p.Changelog)
}

// writeJob writes a job that was planned by this build.
func writeJob(dir string, job worker.Job) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	job.Method = load.MethodVersion
	return runfolder.WriteExactJSON(runfolder.JobPath(dir), job)
}

// Open reads the run folder at dir.
func Open(dir string) (*Sweep, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	folder, err := runfolder.Open(dir)
	if err != nil {
		return nil, err
	}
	names, err := folder.Jobs()
	if err != nil {
		return nil, err
	}
	s := &Sweep{Folder: folder}
	for _, name := range names {
		j := &job{dir: folder.JobDir(name)}
		j.Job, err = worker.ReadJob(j.dir)
		if errors.Is(err, os.ErrNotExist) {
			continue // the points of a bench command have no job to run
		} else if err != nil {
			return nil, err
		}
		j.Name = name
		s.jobs = append(s.jobs, j)
	}
	_, err = s.readEvents()
	return s, err
}

// readEvents brings each job's last event and handle up to date.
func (s *Sweep) readEvents() ([]runfolder.Event, error) {
	events, err := s.Folder.Events()
	byName := map[string]*job{}
	for _, j := range s.jobs {
		byName[j.Name] = j
	}
	for _, e := range events {
		if j := byName[e.Job]; j != nil && e.State != "" {
			j.last = e
			if e.Handle != "" {
				j.handle = e.Handle
			}
		}
	}
	return events, err
}

// Jobs returns the jobs, in the order in which they start. One that chose its points
// has only those, so that it can be booted again as it ran.
func (s *Sweep) Jobs() []worker.Job {
	jobs := make([]worker.Job, len(s.jobs))
	for i, j := range s.jobs {
		jobs[i] = j.Job
		jobs[i].Points, jobs[i].Choice, jobs[i].Budget = j.Planned(j.dir), nil, 0
	}
	return jobs
}

// errDriven is the error for a run that another process drives.
var errDriven = errors.New("another process is running it")

// lock makes this the only process that drives the run.
func (s *Sweep) lock() (*flock.Flock, error) {
	lock := flock.New(runfolder.LockPath(s.Folder.Dir))
	// Some cluster file systems have no locks, and a sweep must run there too.
	if ok, err := lock.TryLock(); !ok && err == nil {
		return nil, diag.WithFix(fmt.Errorf("run %d: %w", s.Folder.Run.ID, errDriven), "wait for it, or end it with: infersweep runs cancel %d", s.Folder.Run.ID)
	}
	return lock, nil
}

// awaitLock is lock with patience for a report, which holds it for a moment.
func (s *Sweep) awaitLock() (*flock.Flock, error) {
	lock, err := s.lock()
	for tries := 0; errors.Is(err, errDriven) && tries < 10; tries++ {
		time.Sleep(20 * time.Millisecond)
		lock, err = s.lock()
	}
	return lock, err
}
