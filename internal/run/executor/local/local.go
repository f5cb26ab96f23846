// Package local runs workers on this machine. A job has the machine to itself
// unless it and all the running ones allow packing. The runs of all projects and
// users reserve their GPUs in one place, so no two jobs ever have the same one.
//
// A worker's standard input is a pipe from this process, and it stops when the
// pipe closes. So even a killed run leaves no worker behind.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/runfolder"
)

const (
	// mostPacked bounds the jobs that run side by side when GPUs do not.
	mostPacked = 8
	// killAfter is how long a cancelled worker may take to stop its engine.
	killAfter = 30 * time.Second
)

// Kind is the executor "local".
var Kind = executor.Kind{
	Name:      "local",
	Traits:    executor.Traits{SameMachine: true, SameDisk: true},
	Variables: []string{LockDirVariable},
	New: func(runID int64, here executor.Machine) executor.Executor {
		program, err := os.Executable()
		return &runner{program: program, programErr: err, runID: runID, machine: here, workers: map[string]*process{}}
	},
}

type runner struct {
	// program is the path of the infersweep binary, unless programErr says why it is unknown.
	program    string
	programErr error
	// runID is told to the other runs that wait for this one.
	runID   int64
	machine executor.Machine

	mu      sync.Mutex
	workers map[string]*process // by handle, until waited for
	started int
}

type process struct {
	task  executor.Task
	cmd   *exec.Cmd
	stdin io.Closer
	done  chan struct{}
}

// Describe returns this machine, whichever the pool.
func (l *runner) Describe(context.Context, executor.Pool) (executor.Description, error) {
	return executor.Description{
		Nodes: 1, GPUsPerNode: len(l.machine.Devices), Machine: l.machine,
		TooSmallFix: "run on a machine with more, or send this pool to a cluster in infersweep.yaml",
	}, nil
}

// Stage copies nothing, since the worker runs in the project itself.
func (l *runner) Stage(context.Context, executor.Task) error { return l.programErr }

// Collect copies nothing, since the worker writes in the run folder itself.
func (l *runner) Collect(context.Context, executor.Task) error { return nil }

// usable returns the machine's GPUs. If none were listed, the pool's own count is believed.
func (l *runner) usable(pool executor.Pool) []telemetry.GPU {
	if len(l.machine.Listed) > 0 {
		return l.machine.Listed
	}
	return telemetry.Unlisted(pool.GPUsPerNode)
}

// Start blocks until the machine has room for the task.
func (l *runner) Start(ctx context.Context, task executor.Task) (handle string, err error) {
	err = l.awaitRoom(ctx, task, func() (done bool, holder *reservation, err error) {
		handle, holder, err = l.tryStart(task)
		return handle != "", holder, err
	})
	return handle, err
}

// Reserve blocks until this machine has room for a task that another executor has
// sent here. The GPUs are the task's until held is closed, in every process that has
// it. held is nil for a task that needs no room.
func Reserve(ctx context.Context, runID int64, task executor.Task) (gpus []telemetry.GPU, held *os.File, err error) {
	if !needsRoom(task) {
		return nil, nil, nil
	}
	l := &runner{runID: runID, machine: executor.ThisMachine(ctx)}
	err = l.awaitRoom(ctx, task, func() (done bool, holder *reservation, err error) {
		gpus, held, holder, err = l.reserve(task)
		return held != nil, holder, err
	})
	return gpus, held, err
}

func needsRoom(task executor.Task) bool { return task.GPUs > 0 || task.OnCPU && !task.Pool.Pack }

// awaitRoom calls try until it is done, and tells the task whom it waits for.
func (l *runner) awaitRoom(ctx context.Context, task executor.Task, try func() (done bool, holder *reservation, err error)) error {
	if have := len(l.usable(task.Pool)); task.GPUs > have {
		return fmt.Errorf("the job needs %d GPUs, and this machine has %d", task.GPUs, have)
	}
	for told := int64(0); ctx.Err() == nil; {
		done, holder, err := try()
		if done || err != nil && !errors.Is(err, errReservationsBusy) {
			return err
		}
		pause := 10 * time.Millisecond
		if holder != nil {
			pause = 100 * time.Millisecond // it must not disturb what is being measured
		}
		if holder != nil && holder.PID != os.Getpid() && holder.Run != told && task.Waiting != nil {
			told = holder.Run
			task.Waiting("the machine, which is in use by " + holder.String())
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// tryStart returns no handle if there is no room, and then the reservation that is in
// the way, if one is. A worker keeps its room until Wait has returned.
func (l *runner) tryStart(task executor.Task) (handle string, holder *reservation, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.workers {
		if !w.task.Pool.Pack || !task.Pool.Pack || len(l.workers) >= max(mostPacked, len(l.usable(task.Pool))) {
			return "", nil, nil
		}
	}
	var gpus []telemetry.GPU
	var held *os.File
	if needsRoom(task) {
		gpus, held, holder, err = l.reserve(task)
		if held == nil {
			return "", holder, err
		}
		defer held.Close() // the worker has it from then on
	}
	w, err := l.spawn(task, gpus, held)
	if err != nil {
		return "", nil, fmt.Errorf("start a worker: %w", err)
	}
	l.started++
	handle = strconv.Itoa(os.Getpid()) + "." + strconv.Itoa(l.started)
	l.workers[handle] = w
	return handle, nil, nil
}

// reserve picks the task's GPUs, or returns who has them. A job that is not packed
// reserves all that the run may use, so that it has no neighbours.
func (l *runner) reserve(task executor.Task) (gpus []telemetry.GPU, held *os.File, holder *reservation, err error) {
	dir, err := openReservations()
	if err != nil {
		return nil, nil, nil, err
	}
	defer dir.Close()
	free := slices.DeleteFunc(slices.Clone(l.usable(task.Pool)), func(gpu telemetry.GPU) bool { return dir.holder(deviceIDs(gpu)...) != nil })
	wanted := deviceIDs(l.usable(task.Pool)...)
	switch {
	case task.GPUs == 0:
		wanted = []string{"cpu"}
	case task.Pool.Pack && len(free) >= task.GPUs:
		wanted = deviceIDs(free[:task.GPUs]...)
	}
	holder = dir.holder(wanted...)
	if holder != nil {
		return nil, nil, holder, nil
	}
	held, err = dir.add(newReservation(l.runID, task.Name, wanted))
	return free[:task.GPUs], held, nil, err
}

// deviceIDs names GPUs in a reservation. One that no tool lists has only its number.
func deviceIDs(gpus ...telemetry.GPU) []string {
	var ids []string
	for _, gpu := range gpus {
		ids = append(ids, cmp.Or(gpu.UUID, gpu.Selector))
	}
	return ids
}

func (l *runner) spawn(task executor.Task, gpus []telemetry.GPU, held *os.File) (*process, error) {
	log, err := os.OpenFile(runfolder.WorkerLogPath(task.Dir), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(l.program, "worker", "--stop-at-eof", task.Dir)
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
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	w := &process{task: task, cmd: cmd, stdin: stdin, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // Wait reads the state
		close(w.done)
	}()
	return w, nil
}

// Wait blocks until the worker has ended. The handle of an earlier process has
// ended already, since a worker stops with the process that started it.
func (l *runner) Wait(ctx context.Context, task executor.Task) (executor.Outcome, error) {
	w := l.find(task.Handle)
	if w == nil {
		return executor.Outcome{Problem: "the worker stopped with the run that started it", Machine: true}, nil
	}
	select {
	case <-w.done:
	case <-ctx.Done():
		return executor.Outcome{}, context.Cause(ctx)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.workers, task.Handle)
	if w.cmd.ProcessState.Success() {
		return executor.Outcome{}, nil
	}
	return executor.Outcome{Problem: "the worker " + guard.Describe(w.cmd.ProcessState), Machine: true}, nil
}

// Cancel asks the worker to stop, and kills it if it does not.
func (l *runner) Cancel(ctx context.Context, task executor.Task) error {
	w := l.find(task.Handle)
	if w == nil {
		return nil
	}
	_ = w.stdin.Close()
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

func (l *runner) find(handle string) *process {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.workers[handle]
}
