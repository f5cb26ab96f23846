package runqueue

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/run"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// retries bounds a job's further tries after faults of its machine.
const retries = 2

// A reply is what a task's process writes before it ends.
type reply struct {
	Plan    *Plan
	Problem string
}

// Serve is the work of a task's process, whose working folder is the checkout.
// It reads the task from in, and only plans one that has no run id.
//
// When in closes or ctx ends, it returns at once and cancels nothing: the
// process must then exit, which leaves the run as a kill would.
func Serve(ctx context.Context, in io.Reader, out io.Writer, resolve Resolver, checker SpotChecker) error {
	var t Task
	if err := json.NewDecoder(in).Decode(&t); err != nil {
		return errors.New("the standard input holds no task of the bot")
	}
	// Both goroutines end with the process.
	orphaned, done := make(chan struct{}), make(chan reply, 1)
	go func() {
		_, _ = io.Copy(io.Discard, in)
		close(orphaned)
	}()
	go func() { done <- t.work(context.WithoutCancel(ctx), resolve, checker) }()
	select {
	case r := <-done:
		return json.NewEncoder(out).Encode(r)
	case <-orphaned:
	case <-ctx.Done():
	}
	return errors.New("stopped, with the run left to be resumed")
}

func (t Task) work(ctx context.Context, resolve Resolver, checker SpotChecker) (r reply) {
	var err error
	if t.Run != 0 {
		err = t.measure(ctx, resolve, checker)
	} else if d, planErr := PlanTask(ctx, t, os.DirFS("."), resolve); planErr == nil {
		r.Plan = &d.Plan
	} else {
		err = planErr
	}
	if err != nil {
		r.Problem = err.Error()
	}
	return r
}

// Cancelled reports whether the task is no longer wanted.
func (t Task) Cancelled() bool { return exists(filepath.Join(t.Dir, cancelFile)) }

func (t Task) measure(ctx context.Context, resolve Resolver, checker SpotChecker) error {
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel()
	if t.Cancelled() {
		cancel()
	}
	watcher.Go(func() {
		for ctx.Err() == nil && !t.Cancelled() {
			time.Sleep(100 * time.Millisecond)
		}
		cancel()
	})
	o := run.Options{View: run.Silent{}, Options: sweep.Options{
		Canary: t.Canary, FailFast: t.FailFast, Retries: retries, Machine: executor.ThisMachine(context.WithoutCancel(ctx)),
	}}
	if exists(t.RunDir()) {
		return t.resume(ctx, checker, o)
	}
	if t.SpotCheck != nil {
		return checker.Start(ctx, t, o)
	}
	err := t.start(ctx, resolve, o)
	if ctx.Err() != nil && !exists(t.RunDir()) {
		return nil // it was cancelled before it had a run
	}
	return err
}

func (t Task) start(ctx context.Context, resolve Resolver, o run.Options) error {
	planned, err := PlanTask(ctx, t, os.DirFS("."), resolve)
	if err != nil {
		return err
	}
	if planned.sweep == nil {
		return errors.Join(errors.New("the change has no plan"), planned.Faults.Err())
	}
	_, err = run.Start(ctx, []*sweep.Plan{planned.sweep}, planned.Create, o)
	if errors.Is(err, run.ErrAllRefused) {
		return errors.Join(errors.New("no point can run"), planned.sweep.Faults.Err())
	}
	return err
}

// resume goes on with a run that has not ended. Its commit cannot change, so it is not planned again.
func (t Task) resume(ctx context.Context, checker SpotChecker, o run.Options) error {
	s, err := sweep.Open(t.RunDir())
	if err != nil {
		return err
	}
	events, err := s.Folder.Events()
	if err != nil {
		return err
	}
	if _, state := runfolder.Status(events); state.Final() {
		return nil
	}
	if t.SpotCheck != nil {
		return checker.Resume(ctx, s, o)
	}
	_, err = run.Resume(ctx, s, nil, o)
	return err
}
