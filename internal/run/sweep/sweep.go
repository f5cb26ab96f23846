package sweep

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// An Executor starts a worker somewhere that has the GPUs its job needs. It may
// be called from many goroutines.
type Executor interface {
	// Start returns once the job is accepted, which may be long before it runs.
	// The handle is kept in the run's events, so it outlives this process.
	Start(ctx context.Context, task executor.Task) (handle string, err error)
	// Wait blocks until the job ends. Cancelling ctx leaves the job running.
	Wait(ctx context.Context, handle string) (executor.Outcome, error)
	// Cancel ends the job. A job that has already ended is not an error.
	Cancel(ctx context.Context, handle string) error
}

// Files of a run folder that only the sweep uses.
const (
	lockFile   = "lock"   // held by the process that drives the run
	cancelFile = "cancel" // asks that process to stop
	// requestFile says what was asked for, so that a resume can plan it again.
	requestFile = "request.json"
)

// A Sweep is a run folder and its jobs.
type Sweep struct {
	Folder *runfolder.Folder
	jobs   []*job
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
		if err := runfolder.WriteExactJSON(filepath.Join(folder.Dir, requestFile), p.Request); err != nil {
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
	return runfolder.WriteJSON(filepath.Join(folder.Dir, runfolder.ChangelogFile), p.Changelog)
}

// writeJob writes a job that was planned by this build.
func writeJob(dir string, job worker.Job) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	job.Method = load.MethodVersion
	return runfolder.WriteExactJSON(filepath.Join(dir, worker.JobFile), job)
}

func (p *Plan) writeRefusals(folder *runfolder.Folder) error {
	_, refused := p.Points()
	for _, f := range p.Faults {
		if f.Severity == diag.Error && refused > 0 {
			cause := model.Reason{Code: f.Rule, Message: f.Place.String() + ": " + f.Message, Fix: f.Fix}
			if err := folder.Append(runfolder.Event{Cause: &cause}); err != nil {
				return err
			}
		}
	}
	return nil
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
		if j.Job, err = worker.ReadJob(j.dir); errors.Is(err, os.ErrNotExist) {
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
			if j.last = e; e.Handle != "" {
				j.handle = e.Handle
			}
		}
	}
	return events, err
}

// Jobs returns the jobs, in the order in which they start.
func (s *Sweep) Jobs() []worker.Job {
	jobs := make([]worker.Job, len(s.jobs))
	for i, j := range s.jobs {
		jobs[i] = j.Job
	}
	return jobs
}

// errDriven is the error for a run that another process drives.
var errDriven = errors.New("another process is running it")

// lock makes this the only process that drives the run.
func (s *Sweep) lock() (*flock.Flock, error) {
	lock := flock.New(filepath.Join(s.Folder.Dir, lockFile))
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

// executors returns the executor of each kind of pool that the jobs use.
func (s *Sweep) executors(machine Machine) (map[string]Executor, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	declared := 0
	for _, j := range s.jobs {
		if j.Pool.Executor == executor.KindLocal {
			declared = max(declared, j.Pool.GPUsPerNode)
		}
	}
	local := &executor.Local{Program: self, Run: s.Folder.Run.ID, GPUs: machine.usable(declared)}
	all := map[string]Executor{executor.KindLocal: local}
	if slices.ContainsFunc(s.jobs, func(j *job) bool { return j.Pool.Executor == executor.KindSlurm }) {
		shared, err := shareProgram(self, filepath.Join(s.Folder.Dir, "..", "..", "bin"))
		if err != nil {
			return nil, fmt.Errorf("copy infersweep to where the nodes see it: %w", err)
		}
		all[executor.KindSlurm] = &executor.Slurm{Program: shared, Run: s.Folder.Run.ID}
	}
	return all, nil
}
