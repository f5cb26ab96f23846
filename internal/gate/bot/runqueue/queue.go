package runqueue

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Queue holds the requests that have not ended, a folder each. Any number of
// processes may work on it, and only the one that holds a request's lock works on that.
type Queue struct {
	// Dir is the queue's folder. Repo and Runs are those of its tasks.
	Dir, Repo, Runs string
}

type entry struct {
	Request
	Priority int `json:"priority"`
}

// Task returns a request's task.
func (q Queue) Task(o Request) Task {
	return Task{Request: o, Repo: q.Repo, Runs: q.Runs, Dir: runfolder.RunDir(q.Dir, o.Run)}
}

// RunDir returns the folder that a run has once it has ended.
func (q Queue) RunDir(id int64) string { return runfolder.RunDir(q.Runs, id) }

// Put adds a request, or brings it up to date. A higher priority starts sooner.
func (q Queue) Put(o Request, priority int, cancelled bool) error {
	dir := q.Task(o).Dir
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if cancelled {
		if err := os.WriteFile(filepath.Join(dir, cancelFile), nil, 0o644); err != nil {
			return err
		}
	}
	var old entry
	if runfolder.ReadJSON(filepath.Join(dir, requestFile), &old) == nil && old.Priority == priority {
		return nil
	}
	return runfolder.WriteExactJSON(filepath.Join(dir, requestFile), entry{o, priority})
}

// A LockedTask is a task whose lock this process holds.
type LockedTask struct {
	Task
	locks []*flock.Flock
}

func (q Queue) entries() (entries []entry) {
	paths, _ := fs.Glob(os.DirFS(q.Dir), "*/"+requestFile)
	for _, path := range paths {
		var e entry
		if runfolder.ReadJSON(filepath.Join(q.Dir, path), &e) == nil {
			entries = append(entries, e)
		}
	}
	return entries
}

// LockReady locks every request that can start now. Those that need this machine go
// one at a time, since neighbours would disturb each other's figures.
func (q Queue) LockReady() (tasks []*LockedTask) {
	entries := q.entries()
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Run, b.Run)) })
	for _, e := range entries {
		c := &LockedTask{Task: q.Task(e.Request)}
		if c.lock(filepath.Join(c.Dir, lockFile)) && (!e.Local || c.Cancelled() || c.lock(filepath.Join(q.Dir, lockFile))) {
			tasks = append(tasks, c)
		} else {
			c.Release()
		}
	}
	return tasks
}

func (c *LockedTask) lock(path string) bool {
	lock := flock.New(path)
	c.locks = append(c.locks, lock)
	held, _ := lock.TryLock()
	return held
}

// Release lets another process take the request.
func (c *LockedTask) Release() {
	for _, lock := range c.locks {
		_ = lock.Close()
	}
}

// Remove takes the request off the queue. Someone who has not seen its end may put
// it back meanwhile. That is no fault: the next process to lock it finds its run, and removes it.
func (c *LockedTask) Remove() error {
	err := errors.Join(os.RemoveAll(filepath.Join(c.Dir, requestFile)), os.RemoveAll(c.Dir))
	if errors.Is(err, syscall.ENOTEMPTY) {
		return nil
	}
	return err
}

// Work measures the task, and brings its run folder, if it got one, to the
// project's runs. It returns why the run is not what was asked for, or "". After an
// error the task can be taken up again.
func (c *LockedTask) Work(ctx context.Context, measure func(context.Context, Task) error) (problem string, err error) {
	const tries = 3
	if exists(runfolder.RunDir(c.Runs, c.Run)) || c.Cancelled() && !exists(c.RunDir()) {
		return "", nil
	}
	for try := 1; ; try++ {
		err := measure(ctx, c.Task)
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		if err == nil {
			break
		}
		if try == tries || errors.As(err, new(PermanentError)) {
			problem = err.Error()
			break
		}
		time.Sleep(time.Second)
	}
	if exists(c.RunDir()) {
		if err := c.collect(); err != nil {
			problem = cmp.Or(problem, "keep the run: "+err.Error())
			// The measurements are kept for a person to recover.
			_ = os.Rename(c.RunDir(), filepath.Join(c.Runs, fmt.Sprint(".refused-", c.Run)))
		}
	}
	return problem, nil
}

// collect copies the run's folder, which a fork's code may have written to. So
// it must be the run that was asked for, and it arrives unofficial.
func (c *LockedTask) collect() error {
	partial := filepath.Join(c.Runs, fmt.Sprint(".partial-", c.Run))
	defer os.RemoveAll(partial)
	if err := errors.Join(os.RemoveAll(partial), copyPlain(c.Checkout(), runfolder.RunDir(runfolder.RunsDir, c.Run), partial)); err != nil {
		return err
	}
	folder, err := runfolder.Open(partial)
	if err != nil {
		return err
	} else if folder.Run.ID != c.Run {
		return fmt.Errorf("its folder names run %d", folder.Run.ID)
	}
	events, err := folder.Events()
	if err != nil {
		return err
	}
	if _, state := runfolder.Status(events); !state.Final() {
		events = append(events, runfolder.Event{Time: time.Now().UTC(), State: runfolder.StateInterrupted})
	}
	var lines bytes.Buffer
	for _, e := range events {
		if e.Standing == "" {
			_ = json.NewEncoder(&lines).Encode(e) // it was read from JSON
		}
	}
	_, err = ReusablePoints(partial)
	if err := errors.Join(err, os.WriteFile(runfolder.EventsPath(partial), lines.Bytes(), 0o644)); err != nil {
		return err
	}
	return os.Rename(partial, runfolder.RunDir(c.Runs, c.Run))
}
