package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

const (
	// cancelPatience is how long a cancelled job is waited for.
	cancelPatience = 3 * time.Minute
	// collectPatience is how long it may take to collect the files of a job that has ended.
	collectPatience = 10 * time.Minute
)

// codeInfeasible is the cause of a job that its pool cannot run. Such a job is not [Ending.Lost].
const codeInfeasible = "infeasible"

// queue names the line in which the job waits for its start.
func (j *job) queue() string {
	if kinds.Of(j.Pool).SameMachine {
		return ""
	}
	return j.Pool.Name
}

func (j *job) task() executor.Task {
	limit := j.Timeouts.Fetch + j.Timeouts.Boot + time.Duration(j.MostPoints())*j.Timeouts.Point
	return executor.Task{
		Name: j.Name, Handle: j.handle, Image: j.ImageName, Project: runfolder.ProjectOf(runfolder.RunDirOf(j.dir)), Dir: j.dir,
		Nodes: j.Nodes, GPUs: j.GPUs, OnCPU: j.onCPU(), Pool: j.Pool, TimeLimit: min(limit, cmp.Or(j.Pool.MaxTime, limit)),
		CheckRecord: func(name string, data []byte) error { return j.CheckRecord(j.dir, name, data) },
	}
}

// fullTask is [job.task] with what it takes to start the job, which an executor may do late.
func (d *driver) fullTask(j *job) executor.Task {
	task := j.task()
	task.Inputs, task.Env = j.Inputs(j.dir), j.Environment()
	task.Waiting = func(reason string) { d.waiting(j, reason) }
	return task
}

// executorOf returns the run's one executor of the job's kind.
func (d *driver) executorOf(j *job) (executor.Executor, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if ex := d.executors[j.Pool.Executor]; ex != nil {
		return ex, nil
	}
	ex, err := newExecutor(j.Pool, d.Folder.Run.ID, d.Machine)
	d.executors[j.Pool.Executor] = ex
	return ex, err
}

// onCPU reports whether the job boots a preset's engine, such as llama.cpp, with
// no GPU. Of a command of the user's own, it is not known whether it computes here.
func (j *job) onCPU() bool {
	return j.GPUs == 0 && !j.Simulated && slices.Contains(recipe.Engines(), j.Launch.Engine)
}

// launch returns once the job has been accepted, and follows it in the
// background. An attached job was started by an earlier process.
func (d *driver) launch(ctx context.Context, j *job, slots chan struct{}, attached bool) {
	stopPaying := func() {}
	if j.priced() {
		stopPaying = acquire(ctx, d.paying)
	}
	release := acquire(ctx, slots)
	var err error
	if !attached {
		err = d.start(ctx, j)
	}
	d.followers.Go(func() {
		defer stopPaying()
		defer release()
		d.follow(ctx, j, attached, err)
	})
}

// acquire waits for one of the slots, or until ctx ends.
func acquire(ctx context.Context, slots chan struct{}) (release func()) {
	select {
	case slots <- struct{}{}:
		return func() { <-slots }
	case <-ctx.Done():
		return func() {}
	}
}

func (d *driver) start(ctx context.Context, j *job) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ex, err := d.executorOf(j)
	if err != nil {
		return err
	}
	if err := j.CheckSecrets(); err != nil {
		return err
	}
	if err := j.renewFingerprints(); err != nil {
		return err
	}
	_ = os.Remove(runfolder.StatusPath(j.dir))
	if err := d.reserveSpend(j); err != nil {
		return err
	}
	err = d.submit(ctx, ex, j)
	if err != nil {
		d.settleSpend(j, 0)
	}
	return err
}

// submit hands a job to its executor, and waits while that is busy.
func (d *driver) submit(ctx context.Context, ex executor.Executor, j *job) (err error) {
	task := d.fullTask(j)
	if j.Launch.SRT != nil {
		task.Submitter, err = j.HandOver(j.dir)
		if err != nil {
			return err
		}
	}
	if err := ex.Stage(ctx, task); err != nil {
		return err
	}
	for pause := time.Second; ; pause = min(2*pause, time.Minute) {
		handle, err := ex.Start(ctx, task)
		if err == nil {
			d.started(j, handle)
		}
		if !errors.Is(err, executor.ErrBusy) || pause >= time.Minute && d.liveJobs() == 0 {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

// follow sees a job to its end, through its retries. startErr is that of its start.
func (d *driver) follow(ctx context.Context, j *job, attached bool, startErr error) {
	ex, err := d.executorOf(j)
	startErr = cmp.Or(startErr, err)
	// A job that ended while nobody was watching is started again at no cost in retries.
	unwatched := false
	if attached && startErr == nil {
		unmeasured, _ := j.Unmeasured(j.dir) // the job's judge tells of an error
		d.track(j, unmeasured)
		_ = ex.Collect(ctx, j.task()) // it is tried again while the job is awaited
		status, _ := worker.ReadStatus(j.dir)
		unwatched = status.State.Final() || !kinds.Of(j.Pool).Detached
	}
	retries := d.Retries
	if j.priced() { // a lost try counts as all that was left of the cap
		retries = 0
	}
	for ; ; unwatched = false {
		var end worker.Status
		if startErr != nil {
			end = notStarted(ctx, startErr)
		} else {
			outcome := d.await(ctx, ex, j)
			if err := collectLast(ctx, ex, j); err != nil {
				d.leaveUncollected(j, err)
				return
			}
			release(ctx, ex, j)
			d.settleEnded(j)
			end = d.judge(ctx, j, outcome)
		}
		again := ctx.Err() == nil && end.State != runfolder.StateDone && (unwatched || end.Machine && retries > 0)
		d.ended(j, end, again)
		if !again {
			return
		}
		if !unwatched {
			retries--
		}
		startErr = d.start(ctx, j)
	}
}

func notStarted(ctx context.Context, err error) worker.Status {
	if ctx.Err() != nil {
		return interrupted(ctx)
	}
	code := "not-started"
	if errors.Is(err, executor.ErrInfeasible) {
		code = codeInfeasible
	}
	return worker.Status{State: runfolder.StateFailed, Cause: &model.Reason{Code: code, Message: err.Error(), Fix: diag.Fix(err)}}
}

func interrupted(ctx context.Context) worker.Status {
	status := worker.Status{State: runfolder.StateInterrupted}
	if cause := context.Cause(ctx); errors.Is(cause, errFailFast) || errors.Is(cause, errCanaryFailed) {
		status.Cause = &model.Reason{Code: "skipped", Message: cause.Error()}
	}
	return status
}

// await waits for the job's worker to end, and cancels it if ctx does. Meanwhile
// it collects the job's files and tells what is new in them.
func (d *driver) await(ctx context.Context, ex executor.Executor, j *job) executor.Outcome {
	task := d.fullTask(j)
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	var watcher sync.WaitGroup
	watcher.Go(func() { d.watch(watching, ex, j) })
	defer watcher.Wait()
	defer stopWatching()

	outcome, err := ex.Wait(ctx, task)
	if err == nil {
		return outcome
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
	defer cancel()
	err = ex.Cancel(ctx, task)
	if err == nil {
		outcome, err = ex.Wait(ctx, task)
	}
	if err != nil {
		d.fault(diag.WithFix(fmt.Errorf("job %s may still be running as %s: %w", j.Name, j.handle, err), "end it by that id"))
	}
	return outcome
}

// collectLast collects the files of a job that has ended, even in a run that was cancelled.
func collectLast(ctx context.Context, ex executor.Executor, j *job) error {
	const tries, pause = 4, 5 * time.Second
	for try := 1; ; try++ {
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), collectPatience)
		err := ex.Collect(limited, j.task())
		cancel()
		if err == nil || try == tries || ctx.Err() != nil {
			return err
		}
		time.Sleep(pause)
	}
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
		for _, log := range []string{runfolder.WorkerLogPath(j.dir), runfolder.EngineLogPath(j.dir)} {
			if len(end.LogTail) == 0 {
				end.LogTail = worker.LogTail(log)
			}
		}
		return end
	}
	err = errors.Join(statusErr, err)
	switch {
	case err != nil:
		return failed("unreadable", err.Error(), false)
	case status.OutOfBudget:
		return worker.Status{State: runfolder.StateDone, Node: status.Node}
	case len(missing) == 0 && (ctx.Err() != nil || status.State == runfolder.StateDone && outcome.Problem == ""):
		return worker.Status{State: runfolder.StateDone, Node: status.Node}
	case status.State == runfolder.StateFailed && (ctx.Err() != nil || outcome.Problem == ""):
		return status
	case ctx.Err() != nil:
		return interrupted(ctx)
	case outcome.Problem != "":
		end := failed("worker-lost", outcome.Problem, outcome.Machine)
		if outcome.Infeasible {
			end.Cause.Code = codeInfeasible
		}
		end.Cause.Fix = outcome.Fix
		return end
	case status.State == runfolder.StateInterrupted:
		return failed("worker-lost", "the worker was stopped from outside the run", true)
	}
	for _, p := range missing {
		if err := j.WhyRefused(j.dir, p); err != nil && slices.Contains(status.Finished, p.Name) {
			return failed("bad-record", err.Error(), true)
		}
	}
	return failed("worker-lost", "the worker ended without "+diag.Count(len(missing), "result"), true)
}
