package sweeptest

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// Scripted is the executor that [NewExecutor] adds.
const Scripted = "scripted"

// An Executor boots nothing. It ends each job at once, with figures that the test gives.
type Executor struct {
	// Figure returns a point's tokens a second for each GPU. With 0, the engine fails there.
	Figure func(job worker.Job, conc int) float64

	mu      sync.Mutex
	started []worker.Job
}

// NewExecutor makes [Scripted] a kind of executor, and an empty folder the
// project, until the test ends. It replaces an earlier one. The test must not be parallel.
func NewExecutor(tb testing.TB, figure func(job worker.Job, conc int) float64) *Executor {
	e := &Executor{Figure: figure}
	before := kinds.All
	kinds.All = slices.DeleteFunc(slices.Clone(before), func(k executor.Kind) bool { return k.Name == Scripted })
	kinds.All = append(kinds.All, executor.Kind{
		Name: Scripted, Traits: executor.Traits{SameDisk: true, PinsNode: true},
		New: func(int64, executor.Machine) executor.Executor { return e },
	})
	tb.Cleanup(func() { kinds.All = before })
	tb.Chdir(tb.TempDir())
	return e
}

// Started returns the jobs that were started since the last call, each with the
// points that it lacked.
func (e *Executor) Started() []worker.Job {
	e.mu.Lock()
	defer e.mu.Unlock()
	jobs := e.started
	e.started = nil
	return jobs
}

// Start writes the job's results.
func (e *Executor) Start(_ context.Context, task executor.Task) (handle string, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	job, err := worker.ReadJob(task.Dir)
	if err != nil {
		return "", err
	}
	left, err := job.Missing(task.Dir)
	if err != nil {
		return "", err
	}
	started := job
	started.Points = left
	e.started = append(e.started, started)
	status := worker.Status{State: runfolder.StateDone, Node: "node-1"}
	for len(left) > 0 {
		spec := left[0]
		conc := spec.Identity.Conc
		figure := e.Figure(job, conc)
		if figure == 0 {
			status.State = runfolder.StateFailed
			status.Cause = &model.Reason{Code: "engine-died", Message: "the engine exited"}
			break
		}
		point := model.Point{Identity: spec.Identity, MethodVersion: job.Method, Check: model.Check{Verdict: model.Valid, Simulated: true}, Metrics: model.Metrics{
			model.TotalThroughput: figure, model.MedianInteractivity: figure / float64(max(1, conc)), model.MedianTTFT: 0.1,
		}}
		dir := runfolder.PointDir(task.Dir, spec.Name)
		if err := errors.Join(os.MkdirAll(dir, 0o755), runfolder.WritePoint(dir, point)); err != nil {
			return "", err
		}
		left, err = job.Missing(task.Dir)
		if err != nil {
			return "", err
		}
	}
	return task.Name, runfolder.WriteJSON(runfolder.StatusPath(task.Dir), status)
}

// Describe gives one node of eight GPUs.
func (*Executor) Describe(context.Context, executor.Pool) (executor.Description, error) {
	return executor.Description{Nodes: 1, GPUsPerNode: 8}, nil
}

// Wait returns at once, since Start has done the work.
func (*Executor) Wait(context.Context, executor.Task) (executor.Outcome, error) {
	return executor.Outcome{}, nil
}

// Stage has nothing to copy.
func (*Executor) Stage(context.Context, executor.Task) error { return nil }

// Collect has nothing to copy.
func (*Executor) Collect(context.Context, executor.Task) error { return nil }

// Cancel has nothing to end.
func (*Executor) Cancel(context.Context, executor.Task) error { return nil }
