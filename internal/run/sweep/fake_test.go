package sweep

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/resultjson"
)

// A farCluster is an executor that shares no path with the run: its jobs run in a
// folder of its own. It needs nothing of the sweep but a line in the table of kinds.
type farCluster struct {
	// root stands for the project there.
	root string
	// work is the worker of the job whose folder is dir. It stops when ctx ends.
	work func(ctx context.Context, dir string) executor.Outcome
	// description is what every pool holds.
	description executor.Description
	// unreachable makes every call fail, and leaves the jobs at work.
	unreachable atomic.Bool
	// busy is how many starts are still to be turned down.
	busy atomic.Int32

	mu      sync.Mutex
	jobs    []*farJob // a handle is an index
	workers sync.WaitGroup
}

type farJob struct {
	name    string
	cancel  context.CancelFunc
	done    chan struct{}
	outcome executor.Outcome
}

const farKind = "far"

var errUnreachable = errors.New("the link is down")

func newFarCluster(t *testing.T, work func(context.Context, string) executor.Outcome) *farCluster {
	c := &farCluster{root: t.TempDir(), work: work, description: executor.Description{Nodes: 1}}
	others := kinds.All
	kinds.All = append(slices.Clone(others), executor.Kind{
		Name: farKind, Traits: executor.Traits{Detached: true},
		New: func(int64, executor.Machine) executor.Executor { return c },
	})
	t.Cleanup(func() {
		kinds.All = others
		for _, job := range c.jobs {
			job.cancel()
		}
		c.workers.Wait()
	})
	return c
}

func (c *farCluster) dir(task executor.Task) string {
	relative, _ := filepath.Rel(task.Project, task.Dir)
	return filepath.Join(c.root, relative)
}

func (c *farCluster) job(task executor.Task) *farJob {
	c.mu.Lock()
	defer c.mu.Unlock()
	i, _ := strconv.Atoi(task.Handle)
	return c.jobs[i]
}

// started returns the name of the job of each start, in order.
func (c *farCluster) started() (names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, job := range c.jobs {
		names = append(names, job.name)
	}
	return names
}

func (c *farCluster) running() (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, job := range c.jobs {
		select {
		case <-job.done:
		default:
			n++
		}
	}
	return n
}

func (c *farCluster) Describe(context.Context, executor.Pool) (executor.Description, error) {
	return c.description, nil
}

func (c *farCluster) Stage(_ context.Context, task executor.Task) error {
	if c.unreachable.Load() {
		return errUnreachable
	}
	for _, input := range task.Inputs {
		if !filepath.IsLocal(input) {
			return fmt.Errorf("%s is outside the project", input)
		}
		if err := mirror(filepath.Join(task.Project, input), filepath.Join(c.root, input)); err != nil {
			return err
		}
	}
	return mirror(task.Dir, c.dir(task))
}

func (c *farCluster) Start(_ context.Context, task executor.Task) (string, error) {
	if c.busy.Add(-1) >= 0 {
		return "", executor.ErrBusy
	}
	ctx, cancel := context.WithCancel(context.Background())
	job := &farJob{name: task.Name, cancel: cancel, done: make(chan struct{})}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.jobs = append(c.jobs, job)
	c.workers.Go(func() {
		job.outcome = c.work(ctx, c.dir(task))
		close(job.done)
	})
	return strconv.Itoa(len(c.jobs) - 1), nil
}

func (c *farCluster) Wait(ctx context.Context, task executor.Task) (executor.Outcome, error) {
	job := c.job(task)
	select {
	case <-job.done:
		return job.outcome, nil
	case <-ctx.Done():
		return executor.Outcome{}, context.Cause(ctx)
	}
}

func (c *farCluster) Collect(_ context.Context, task executor.Task) error {
	if c.unreachable.Load() {
		return errUnreachable
	}
	return mirror(c.dir(task), task.Dir)
}

func (c *farCluster) Cancel(_ context.Context, task executor.Task) error {
	if c.unreachable.Load() {
		return errUnreachable
	}
	c.job(task).cancel()
	return nil
}

// mirror makes a file or folder a copy of another, in the order that Collect
// promises: the status is read first and written last.
func mirror(from, to string) error {
	status, statusErr := os.ReadFile(runfolder.StatusPath(from))
	var records, others []string
	for _, name := range filesIn(from) {
		switch filepath.Base(name) {
		case runfolder.StatusFile:
		case runfolder.RecordFile:
			records = append(records, name)
		default:
			others = append(others, name)
		}
	}
	wanted := slices.Concat(others, records)
	for _, name := range filesIn(to) {
		if !slices.Contains(wanted, name) && (name != runfolder.StatusFile || statusErr != nil) {
			if err := os.Remove(filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	for _, name := range wanted {
		data, err := os.ReadFile(filepath.Join(from, name))
		if err == nil {
			err = replaceFile(filepath.Join(to, name), data)
		}
		if err != nil {
			return err
		}
	}
	if statusErr != nil {
		return nil
	}
	return replaceFile(runfolder.StatusPath(to), status)
}

// filesIn lists the finished files under root, or "." if root is a file.
func filesIn(root string) (names []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".partial") {
			name, _ := filepath.Rel(root, path)
			names = append(names, name)
		}
		return nil // a worker may move a file at any moment
	})
	return names
}

// replaceFile writes a file whole, unless it has that content already.
func replaceFile(path string, data []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
		return nil
	}
	partial := filepath.Join(filepath.Dir(path), ".partial"+rand.Text())
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(partial, data, 0o644), os.Rename(partial, path))
}

// pointTime is how long a scripted worker takes for a point.
const pointTime = time.Second

// A mishap is what goes wrong as a scripted worker comes to a point.
type mishap int

const (
	engineDies  mishap = iota + 1 // the worker reports it, and ends in order
	nodeFails                     // the worker vanishes
	pointFails                    // the point gets a failed record
	outOfMemory                   // the cluster ends the job
)

// A scriptedWorker writes the files that a worker does, and measures nothing.
type scriptedWorker struct {
	t  *testing.T
	mu sync.Mutex
	// mishaps has what happens on each coming try of a point, such as "a/2" for
	// config a at concurrency 2.
	mishaps map[string][]mishap
	// measured lists each point as often as it got a valid record.
	measured []string
}

func nameOf(id model.Identity) string { return fmt.Sprintf("%s/%d", id.ConfigKey, id.Conc) }

// attempt returns what goes wrong with this try of a point, or 0.
func (w *scriptedWorker) attempt(name string) mishap {
	w.mu.Lock()
	defer w.mu.Unlock()
	if next := w.mishaps[name]; len(next) > 0 {
		w.mishaps[name] = next[1:]
		return next[0]
	}
	w.measured = append(w.measured, name)
	return 0
}

func (w *scriptedWorker) write(path string, content any) {
	data, err := json.Marshal(content)
	if err := errors.Join(err, replaceFile(path, data)); err != nil {
		w.t.Error(err)
	}
}

func (w *scriptedWorker) work(ctx context.Context, dir string) executor.Outcome {
	_, runErr := runfolder.Open(runfolder.RunDirOf(dir))
	job, jobErr := worker.ReadJob(dir)
	missing, err := job.Missing(dir)
	if err := errors.Join(runErr, jobErr, err); err != nil {
		w.t.Errorf("the job was not staged: %v", err)
	}
	status := worker.Status{State: runfolder.StateMeasuring, Node: "far1"}
	began := time.Now()
	writeStatus := func() {
		status.WorkedSeconds = time.Since(began).Seconds()
		w.write(runfolder.StatusPath(dir), status)
	}
	final := runfolder.StateDone
	for _, p := range missing {
		status.Point = p.Name
		writeStatus()
		w.write(runfolder.EngineLogPath(dir), "at "+nameOf(p.Identity))
		select {
		case <-time.After(pointTime):
		case <-ctx.Done():
			status.State = runfolder.StateInterrupted
			writeStatus()
			return executor.Outcome{Problem: "it was cancelled"}
		}
		record := model.Point{Identity: p.Identity}
		record.Verdict = model.Valid
		switch w.attempt(nameOf(p.Identity)) {
		case nodeFails:
			return executor.Outcome{Problem: "a node failed", Machine: true}
		case outOfMemory:
			return executor.Outcome{Problem: "it ran out of memory", Infeasible: true}
		case engineDies:
			status.State, status.Cause = runfolder.StateFailed, &model.Reason{Code: "engine-died", Message: "out of memory"}
			writeStatus()
			return executor.Outcome{}
		case pointFails:
			final, status.Cause = runfolder.StateFailed, &model.Reason{Code: "point-failed", Message: "no request succeeded"}
			record.Mark(model.Failed, *status.Cause)
		}
		w.write(runfolder.RecordPath(runfolder.PointDir(dir, p.Name)), resultjson.Record{Point: record})
		status.Finished = append(status.Finished, p.Name)
	}
	status.State = final
	writeStatus()
	return executor.Outcome{}
}
