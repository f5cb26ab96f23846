package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/run/guard"
)

const (
	// mostPacked bounds the jobs that run side by side when GPUs do not.
	mostPacked = 8
	// killAfter is how long a cancelled worker may take to stop its engine.
	killAfter = 30 * time.Second
)

// Local runs workers on this machine. A job has the machine to itself unless
// it and all the running ones allow packing. The runs of all projects and users
// claim their GPUs in one place, so no two jobs ever have the same one.
//
// A worker's standard input is a pipe from this process, and it stops when the
// pipe closes. So even a killed run leaves no worker behind.
type Local struct {
	// Program is the path of the infersweep binary.
	Program string
	// Run is the id of the run, which others are told while they wait for it.
	Run int64
	// GPUs are those that the run may use.
	GPUs []telemetry.GPU

	mu      sync.Mutex
	workers map[string]*localWorker // by handle, until waited for
	started int
}

type localWorker struct {
	task     Task
	cmd      *exec.Cmd
	lifeline io.Closer
	done     chan struct{}
}

// Start blocks until the machine has room for the task.
func (l *Local) Start(ctx context.Context, task Task) (string, error) {
	if task.GPUs > len(l.GPUs) {
		return "", fmt.Errorf("the job needs %d GPUs, and this machine has %d", task.GPUs, len(l.GPUs))
	}
	for told := int64(0); ctx.Err() == nil; {
		handle, holder, err := l.tryStart(task)
		if handle != "" || err != nil && !errors.Is(err, errClaimsBusy) {
			return handle, err
		}
		pause := 10 * time.Millisecond
		if holder != nil {
			pause = 100 * time.Millisecond // it must not disturb what is being measured
		}
		if holder != nil && holder.PID != os.Getpid() && holder.Run != told && task.Waiting != nil {
			told = holder.Run
			task.Waiting(holder.String())
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return "", context.Cause(ctx)
}

// tryStart returns no handle if there is no room, and then the claim that is in
// the way, if one is. A worker keeps its room until Wait has returned.
func (l *Local) tryStart(task Task) (handle string, holder *claim, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.workers {
		if !w.task.Pool.Pack || !task.Pool.Pack || len(l.workers) >= max(mostPacked, len(l.GPUs)) {
			return "", nil, nil
		}
	}
	var gpus []telemetry.GPU
	var held *os.File
	if task.GPUs > 0 || task.OnCPU && !task.Pool.Pack {
		if gpus, held, holder, err = l.claim(task); held == nil {
			return "", holder, err
		}
		defer held.Close() // the worker has it from then on
	}
	w, err := l.spawn(task, gpus, held)
	if err != nil {
		return "", nil, fmt.Errorf("start a worker: %w", err)
	}
	if l.workers == nil {
		l.workers = map[string]*localWorker{}
	}
	l.started++
	handle = strconv.Itoa(os.Getpid()) + "." + strconv.Itoa(l.started)
	l.workers[handle] = w
	return handle, nil, nil
}

// claim picks the task's GPUs, or returns who has them. A job that is not packed
// claims all that the run may use, so that it has no neighbours.
func (l *Local) claim(task Task) (gpus []telemetry.GPU, held *os.File, holder *claim, err error) {
	dir, err := openClaims()
	if err != nil {
		return nil, nil, nil, err
	}
	defer dir.Close()
	free := slices.DeleteFunc(slices.Clone(l.GPUs), func(gpu telemetry.GPU) bool { return dir.holder(deviceIDs(gpu)...) != nil })
	wanted := deviceIDs(l.GPUs...)
	switch {
	case task.GPUs == 0:
		wanted = []string{"cpu"}
	case task.Pool.Pack && len(free) >= task.GPUs:
		wanted = deviceIDs(free[:task.GPUs]...)
	}
	if holder = dir.holder(wanted...); holder != nil {
		return nil, nil, holder, nil
	}
	held, err = dir.add(newClaim(l.Run, task.Name, wanted))
	return free[:task.GPUs], held, nil, err
}

// deviceIDs names GPUs in a claim. One that no tool lists has only its number.
func deviceIDs(gpus ...telemetry.GPU) []string {
	var ids []string
	for _, gpu := range gpus {
		ids = append(ids, cmp.Or(gpu.UUID, gpu.Selector))
	}
	return ids
}

func (l *Local) spawn(task Task, gpus []telemetry.GPU, held *os.File) (*localWorker, error) {
	log, err := os.OpenFile(filepath.Join(task.Dir, WorkerLog), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(l.Program, "worker", "--stop-at-eof", task.Dir)
	cmd.Stdout, cmd.Stderr = log, log
	// In a session of its own, the worker hears of Ctrl-C only through Cancel.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	for name, value := range telemetry.Environment(gpus) {
		cmd.Env = append(cmd.Environ(), name+"="+value)
	}
	if held != nil {
		// The worker passes it on to its guards, so the GPUs are taken until the engine is gone.
		cmd.ExtraFiles = []*os.File{held}
	}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	w := &localWorker{task: task, cmd: cmd, lifeline: lifeline, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Wait reads the state
		close(w.done)
	}()
	return w, nil
}

// Wait blocks until the worker has ended. The handle of an earlier process has
// ended already, since a worker stops with the process that started it.
func (l *Local) Wait(ctx context.Context, handle string) (Outcome, error) {
	w := l.find(handle)
	if w == nil {
		return Outcome{Problem: "the worker stopped with the run that started it", Machine: true}, nil
	}
	select {
	case <-w.done:
	case <-ctx.Done():
		return Outcome{}, context.Cause(ctx)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.workers, handle)
	if w.cmd.ProcessState.Success() {
		return Outcome{}, nil
	}
	return Outcome{Problem: "the worker " + guard.Describe(w.cmd.ProcessState), Machine: true}, nil
}

// Cancel asks the worker to stop, and kills it if it does not.
func (l *Local) Cancel(ctx context.Context, handle string) error {
	w := l.find(handle)
	if w == nil {
		return nil
	}
	_ = w.lifeline.Close()
	select {
	case <-w.done:
		return nil
	case <-ctx.Done():
	case <-time.After(killAfter):
	}
	if err := w.cmd.Process.Kill(); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

func (l *Local) find(handle string) *localWorker {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.workers[handle]
}
