package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// cancelPatience is how long a cancelled job is waited for.
const cancelPatience = 3 * time.Minute

func (j *job) lane() string {
	if j.Pool.Executor == executor.KindLocal {
		return ""
	}
	return j.Pool.Name
}

func (j *job) task() executor.Task {
	limit := j.Timeouts.Fetch + j.Timeouts.Boot + time.Duration(len(j.Points))*j.Timeouts.Point
	return executor.Task{Name: j.Name, Dir: j.dir, Nodes: j.Nodes, GPUs: j.GPUs, OnCPU: j.onCPU(), Pool: j.Pool, TimeLimit: min(limit, cmp.Or(j.Pool.MaxTime, limit))}
}

// onCPU reports whether the job boots a preset's engine, such as llama.cpp, with
// no GPU. Of a command of the user's own, it is not known whether it computes here.
func (j *job) onCPU() bool {
	return j.GPUs == 0 && !j.Simulated && slices.Contains(recipe.Engines(), j.Launch.Engine)
}

// launch returns once the job has been accepted, and follows it in the
// background. An attached job was started by an earlier process.
func (d *driver) launch(ctx context.Context, j *job, slots chan struct{}, attached bool) {
	release := func() {}
	select {
	case slots <- struct{}{}:
		release = func() { <-slots }
	case <-ctx.Done():
	}
	var err error
	if !attached {
		err = d.start(ctx, j)
	}
	d.followers.Go(func() {
		defer release()
		d.follow(ctx, j, attached, err)
	})
}

func (d *driver) start(ctx context.Context, j *job) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ex := d.executors[j.Pool.Executor]
	if ex == nil {
		return fmt.Errorf("unknown executor %q", j.Pool.Executor)
	}
	if err := j.renewFingerprints(); err != nil {
		return err
	}
	_ = os.Remove(filepath.Join(j.dir, worker.StatusFile))
	task := j.task()
	task.Waiting = func(holder string) { d.waiting(j, holder) }
	if j.Launch.SRT != nil {
		var err error
		if task.Submitter, err = j.HandOver(j.dir); err != nil {
			return err
		}
	}
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		handle, err := ex.Start(ctx, task)
		if err == nil {
			d.started(j, handle)
		}
		if !errors.Is(err, executor.ErrBusy) || pause >= time.Minute && !d.anyLive() {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// follow sees a job to its end, through its retries. err is that of its start.
func (d *driver) follow(ctx context.Context, j *job, attached bool, err error) {
	// What ended while nobody was watching is history, and costs no retry.
	history := false
	if attached {
		status, _ := worker.ReadStatus(j.dir)
		history = status.State.Final() || j.Pool.Executor == executor.KindLocal
		d.track(j)
	}
	for retries := d.Retries; ; history = false {
		var end worker.Status
		if err != nil {
			end = notStarted(ctx, err)
		} else {
			end = d.judge(ctx, j, d.await(ctx, j))
		}
		again := ctx.Err() == nil && end.State != runfolder.StateDone && (history || end.Machine && retries > 0)
		d.ended(j, end, again)
		if !again {
			return
		}
		if !history {
			retries--
		}
		err = d.start(ctx, j)
	}
}

func notStarted(ctx context.Context, err error) worker.Status {
	if ctx.Err() != nil {
		return interrupted(ctx)
	}
	return worker.Status{State: runfolder.StateFailed, Cause: &model.Reason{Code: "not-started", Message: err.Error(), Fix: diag.Fix(err)}}
}

func interrupted(ctx context.Context) worker.Status {
	status := worker.Status{State: runfolder.StateInterrupted}
	if cause := context.Cause(ctx); errors.Is(cause, errFailFast) || errors.Is(cause, errCanaryFailed) {
		status.Cause = &model.Reason{Code: "skipped", Message: cause.Error()}
	}
	return status
}

// await waits for the job's worker to end, and cancels it if ctx does.
func (d *driver) await(ctx context.Context, j *job) executor.Outcome {
	ex := d.executors[j.Pool.Executor]
	outcome, err := ex.Wait(ctx, j.handle)
	if err == nil {
		return outcome
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
	defer cancel()
	if err = ex.Cancel(ctx, j.handle); err == nil {
		outcome, err = ex.Wait(ctx, j.handle)
	}
	if err != nil {
		d.fault(diag.WithFix(fmt.Errorf("job %s may still be running as %s: %w", j.Name, j.handle, err), "end it by that id"))
	}
	return outcome
}

// judge says how a job ended, from all three accounts: the executor's, the
// worker's, and the results.
func (d *driver) judge(ctx context.Context, j *job, outcome executor.Outcome) worker.Status {
	if j.Launch.SRT != nil {
		outcome = j.collect(ctx, outcome)
	}
	status, statusErr := worker.ReadStatus(j.dir)
	missing, err := j.Missing(j.dir)
	failed := func(code, message string, machine bool) worker.Status {
		end := worker.Status{State: runfolder.StateFailed, Node: status.Node, Machine: machine, Cause: &model.Reason{Code: code, Message: message}}
		for _, log := range []string{executor.WorkerLog, worker.EngineLog} {
			if len(end.LogTail) == 0 {
				end.LogTail = worker.LogTail(filepath.Join(j.dir, log))
			}
		}
		return end
	}
	switch err = errors.Join(statusErr, err); {
	case err != nil:
		return failed("unreadable", err.Error(), false)
	case len(missing) == 0 && (ctx.Err() != nil || status.State == runfolder.StateDone && outcome.Problem == ""):
		return worker.Status{State: runfolder.StateDone, Node: status.Node}
	case status.State == runfolder.StateFailed && (ctx.Err() != nil || outcome.Problem == ""):
		return status
	case ctx.Err() != nil:
		return interrupted(ctx)
	case outcome.Problem != "":
		return failed("worker-lost", outcome.Problem, outcome.Machine)
	case status.State == runfolder.StateInterrupted:
		return failed("worker-lost", "the worker was stopped from outside the run", true)
	}
	return failed("worker-lost", "the worker ended without "+diag.Count(len(missing), "result"), true)
}
