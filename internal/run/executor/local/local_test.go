package local

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// waitsForCancel is a worker that notes its GPUs, and ends when its standard input does.
const waitsForCancel = `echo "$CUDA_VISIBLE_DEVICES"; cat`

// newRunner returns the executor of one run on a machine with four GPUs, whose worker is a script.
func newRunner(t *testing.T, runID int64, script string) *runner {
	t.Helper()
	var machine executor.Machine
	for _, number := range []string{"0", "1", "2", "3"} {
		machine.Listed = append(machine.Listed, telemetry.GPU{Vendor: telemetry.NVIDIA, Selector: number})
	}
	l := Kind.New(runID, machine).(*runner)
	l.program = filepath.Join(t.TempDir(), "worker")
	if err := os.WriteFile(l.program, []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	return l
}

func newTask(t *testing.T, gpus int, pack bool) executor.Task {
	return executor.Task{Name: "job", Dir: t.TempDir(), GPUs: gpus, Pool: executor.Pool{Pack: pack}}
}

func start(t *testing.T, l *runner, task executor.Task) executor.Task {
	t.Helper()
	err := l.Stage(t.Context(), task)
	if err == nil {
		task.Handle, err = l.Start(t.Context(), task)
	}
	if err != nil {
		t.Fatal(err)
	}
	return task
}

// stop cancels a job, and returns what its worker wrote.
func stop(t *testing.T, l *runner, task executor.Task) string {
	t.Helper()
	if err := l.Cancel(t.Context(), task); err != nil {
		t.Fatal(err)
	}
	if outcome, err := l.Wait(t.Context(), task); outcome != (executor.Outcome{}) || err != nil {
		t.Fatalf("a cancelled job ended with %+v, %v", outcome, err)
	}
	log, _ := os.ReadFile(runfolder.WorkerLogPath(task.Dir))
	return strings.TrimSpace(string(log))
}

func TestPackedJobsOfTwoRunsGetDifferentGPUs(t *testing.T) {
	t.Setenv(LockDirVariable, t.TempDir())
	one, other := newRunner(t, 1, waitsForCancel), newRunner(t, 2, waitsForCancel)
	first, second := start(t, one, newTask(t, 1, true)), start(t, other, newTask(t, 2, true))
	handle, holder, err := other.tryStart(newTask(t, 2, true))
	if handle != "" || err != nil || holder == nil {
		t.Errorf("with one GPU free, a job of two got %q, %v, %v", handle, holder, err)
	}
	if a, b := stop(t, one, first), stop(t, other, second); a != "0" || b != "1,2" {
		t.Errorf("the jobs had the GPUs %s and %s", a, b)
	}
}

func TestAJobThatIsNotPackedHasTheMachineToItself(t *testing.T) {
	t.Setenv(LockDirVariable, t.TempDir())
	one, other := newRunner(t, 1, waitsForCancel), newRunner(t, 2, waitsForCancel)
	first := start(t, one, newTask(t, 1, false))
	if handle, _, err := one.tryStart(newTask(t, 0, true)); handle != "" || err != nil {
		t.Errorf("a job of the same run got %q, %v", handle, err)
	}
	handle, holder, err := other.tryStart(newTask(t, 1, true))
	if handle != "" || err != nil || !strings.HasPrefix(fmt.Sprint(holder), "job job of run 1 ") {
		t.Errorf("a job of another run got %q, %v, %v", handle, holder, err)
	}
	stop(t, one, first)
	if gpus := stop(t, other, start(t, other, newTask(t, 4, false))); gpus != "0,1,2,3" {
		t.Errorf("the next job had the GPUs %s", gpus)
	}
}

func TestAWorkerThatIsLostIsAFaultOfTheMachine(t *testing.T) {
	l := newRunner(t, 1, "exit 3")
	for want, task := range map[string]executor.Task{
		"the worker exited with status 3":                 start(t, l, newTask(t, 0, false)),
		"the worker stopped with the run that started it": {Handle: "1.1"},
	} {
		if got, err := l.Wait(t.Context(), task); got != (executor.Outcome{Problem: want, Machine: true}) || err != nil {
			t.Errorf("got %+v, %v; want %s", got, err, want)
		}
	}
}

func TestAJobNeverGetsMoreGPUsThanThereAre(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "0,1")
	unlisted := Kind.New(1, executor.Machine{})
	for have, ex := range map[int]executor.Executor{4: newRunner(t, 1, ""), 2: unlisted} {
		_, err := ex.Start(t.Context(), executor.Task{GPUs: 5, Pool: executor.Pool{GPUsPerNode: 2}})
		if err == nil || !strings.HasSuffix(err.Error(), fmt.Sprint("this machine has ", have)) {
			t.Errorf("with %d GPUs: %v", have, err)
		}
	}
}
