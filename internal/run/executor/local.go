package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/run/guard"
)

const (
	// mostPacked bounds the jobs that run side by side when GPUs do not.
	mostPacked = 8
	// killAfter is how long a cancelled worker may take to stop its engine.
	killAfter = 30 * time.Second
)

// Local runs workers on this machine. A job has the machine to itself unless
// it and all the running ones allow packing.
//
// A worker's standard input is a pipe from this process, and it stops when the
// pipe closes. So even a killed run leaves no worker behind.
type Local struct {
	// Program is the path of the infersweep binary.
	Program string
	// Devices are the machine's GPUs, as DeviceVariable names them.
	Devices        []string
	DeviceVariable string

	mu      sync.Mutex
	workers map[string]*localWorker // by handle, until waited for
	started int
}

type localWorker struct {
	task     Task
	devices  []string
	cmd      *exec.Cmd
	lifeline io.Closer
	done     chan struct{}
}

// Start blocks until the machine has room for the task.
func (l *Local) Start(ctx context.Context, task Task) (string, error) {
	if task.GPUs > len(l.Devices) {
		return "", fmt.Errorf("the job needs %d GPUs, and this machine has %d", task.GPUs, len(l.Devices))
	}
	for ctx.Err() == nil {
		if handle, err := l.tryStart(task); handle != "" || err != nil {
			return handle, err
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
		}
	}
	return "", context.Cause(ctx)
}

// tryStart returns no handle if there is no room. A worker keeps its room
// until Wait has returned.
func (l *Local) tryStart(task Task) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	free := slices.Clone(l.Devices)
	for _, w := range l.workers {
		if !w.task.Pool.Pack || !task.Pool.Pack {
			return "", nil
		}
		free = slices.DeleteFunc(free, func(d string) bool { return slices.Contains(w.devices, d) })
	}
	if len(free) < task.GPUs || len(l.workers) >= max(mostPacked, len(l.Devices)) {
		return "", nil
	}
	w, err := l.spawn(task, free[:task.GPUs])
	if err != nil {
		return "", fmt.Errorf("start a worker: %w", err)
	}
	if l.workers == nil {
		l.workers = map[string]*localWorker{}
	}
	l.started++
	handle := strconv.Itoa(os.Getpid()) + "." + strconv.Itoa(l.started)
	l.workers[handle] = w
	return handle, nil
}

func (l *Local) spawn(task Task, devices []string) (*localWorker, error) {
	log, err := os.OpenFile(filepath.Join(task.Dir, WorkerLog), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(l.Program, "worker", "--stop-at-eof", task.Dir)
	cmd.Stdout, cmd.Stderr = log, log
	// In a session of its own, the worker hears of Ctrl-C only through Cancel.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if len(devices) > 0 {
		cmd.Env = append(cmd.Environ(), "CUDA_DEVICE_ORDER=PCI_BUS_ID", l.DeviceVariable+"="+strings.Join(devices, ","))
	}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	w := &localWorker{task: task, devices: devices, cmd: cmd, lifeline: lifeline, done: make(chan struct{})}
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
