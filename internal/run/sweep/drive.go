package sweep

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// Options say how a run is driven.
type Options struct {
	// Canary starts one job first, and the others only once it has measured a point.
	Canary bool
	// FailFast cancels the other jobs when one fails.
	FailFast bool
	// Retries bounds the further tries of a job after faults of the machine.
	Retries int
	Machine executor.Machine
	// Observe, if set, hears of every change, from one goroutine at a time.
	Observe func(Update)
	// ChooseJobs, if set, chooses the jobs as the run goes, and no others are started.
	// The run is done if it returns nil, however its jobs ended.
	ChooseJobs func(context.Context, *JobQueue) error
}

// An Update is news of one job.
type Update struct {
	Job    string
	Status worker.Status
	// Handle is set when a cluster has taken the job into its queue.
	Handle string
	// WaitsFor completes "waiting for", as with the job of another run that has the GPUs.
	WaitsFor string
	// Changed is set if the state or the point differs from the last update's.
	Changed bool
	// Finished holds the points that got a result since then.
	Finished []model.Point
	Evals    []model.Eval
	// Retrying is set on a failure after which the job starts again.
	Retrying bool
}

// The reasons for which a run stops early.
var (
	errCancelled    = errors.New("the run was cancelled")
	errFailFast     = errors.New("another job failed")
	errCanaryFailed = errors.New("the canary job failed")
)

// A driver is one process's work on a run.
type driver struct {
	*Sweep
	Options
	stop      context.CancelCauseFunc
	followers sync.WaitGroup
	// paying is held by the one job on a hosted API that may run, so that each knows what is left of its cap.
	paying chan struct{}

	mu sync.Mutex // guards what follows, and orders events and updates
	// executors has one for each kind of pool that has had a job.
	executors map[string]executor.Executor
	live      map[*job]*watched
	// canary is nil once it has passed, which closes passed.
	canary *job
	passed chan struct{}
	err    error // the first failure to write the run folder
}

// Run measures every point of the run that has no result or a failed one. Jobs
// that an earlier process left on a cluster are waited for, not started again.
// When ctx ends, it cancels the jobs and waits until they are gone.
//
// Jobs that fail are no error; the report tells of them.
func (s *Sweep) Run(ctx context.Context, o Options) error {
	lock, err := s.awaitLock()
	if err != nil {
		return err
	}
	defer lock.Close()
	_ = os.Remove(runfolder.CancelPath(s.Folder.Dir))
	if _, err := s.readEvents(); err != nil {
		return err
	}
	// Neither a changed file nor a full disk may keep jobs from being cancelled.
	onlyCancels := ctx.Err() != nil
	if !onlyCancels {
		if err := s.checkInputs(); err != nil {
			return err
		}
	}
	if err := s.checkMethod(); err != nil && o.ChooseJobs != nil {
		return err
	}
	d := &driver{Sweep: s, Options: o, executors: map[string]executor.Executor{}, live: map[*job]*watched{}, passed: make(chan struct{}), paying: make(chan struct{}, 1)}
	todo, err := s.unfinished()
	if err != nil {
		return err
	}
	if err := s.Folder.Append(runfolder.Event{State: runfolder.StateMeasuring}); err != nil && !onlyCancels {
		return err
	}
	ctx, d.stop = context.WithCancelCause(ctx)
	defer d.stop(nil)

	over := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() { d.watchForCancel(over) })
	var state runfolder.State
	if o.ChooseJobs != nil {
		state, err = d.chooseJobs(ctx)
	} else {
		d.dispatch(ctx, todo)
		state = d.state(context.Cause(ctx))
	}
	d.closeExecutors(ctx)
	close(over)
	watcher.Wait()
	return errors.Join(err, d.err, d.finish(state))
}

func (s *Sweep) unfinished() ([]*job, error) {
	var todo []*job
	for _, j := range s.jobs {
		missing, err := j.Missing(j.dir)
		if err != nil {
			return nil, err
		}
		if len(missing) > 0 || j.last.State != runfolder.StateDone {
			todo = append(todo, j)
		}
	}
	return todo, nil
}

// dispatch starts the jobs in order, and returns when all have ended. A pool
// that has no room holds up no other, unless both are this machine.
func (d *driver) dispatch(ctx context.Context, todo []*job) {
	var attached, fresh []*job
	for _, j := range todo {
		if j.handle != "" && !j.last.State.Final() {
			attached = append(attached, j)
		} else {
			fresh = append(fresh, j)
		}
	}
	slots := map[string]chan struct{}{}
	for _, j := range todo {
		if slots[j.Pool.Name] == nil {
			slots[j.Pool.Name] = make(chan struct{}, cmp.Or(j.Pool.MaxJobs, len(todo)))
		}
	}
	if d.Canary && len(attached) == 0 && len(fresh) > 1 {
		canary := slices.MinFunc(fresh, func(a, b *job) int {
			switch { // an eval takes long to show a result
			case a.Evaluates() && !b.Evaluates():
				return 1
			case b.Evaluates() && !a.Evaluates():
				return -1
			}
			return cmp.Or(cmp.Compare(a.Nodes, b.Nodes), cmp.Compare(a.Points[0].Identity.Conc, b.Points[0].Identity.Conc))
		})
		d.canary, fresh = canary, slices.DeleteFunc(fresh, func(j *job) bool { return j == canary })
		d.launch(ctx, canary, slots[canary.Pool.Name], false)
		select {
		case <-d.passed:
		case <-ctx.Done():
		}
	}
	queues := map[string][]*job{}
	for _, j := range slices.Concat(attached, fresh) {
		queues[j.queue()] = append(queues[j.queue()], j)
	}
	var starters sync.WaitGroup
	for _, queue := range queues {
		starters.Go(func() {
			for _, j := range queue {
				d.launch(ctx, j, slots[j.Pool.Name], slices.Contains(attached, j))
			}
		})
	}
	starters.Wait()
	d.followers.Wait()
}

// finish writes the aggregate and the run's last state.
func (d *driver) finish(state runfolder.State) error {
	if err := errors.Join(d.Folder.WriteAggregate(), lmeval.WriteAggregate(d.Folder)); err != nil {
		return err
	}
	return d.Folder.Append(runfolder.Event{State: state})
}

// state says how a run ended whose jobs were all planned ahead.
func (d *driver) state(stopped error) runfolder.State {
	state, planned := runfolder.StateDone, 0
	for _, j := range d.jobs {
		planned += len(j.Points)
		if j.last.State != runfolder.StateDone {
			state = runfolder.StateFailed
		}
	}
	switch {
	case state != runfolder.StateDone && stopped != nil && !errors.Is(stopped, errFailFast) && !errors.Is(stopped, errCanaryFailed):
		state = runfolder.StateInterrupted
	case planned < d.Folder.Run.Points+d.Folder.Run.Evals: // some were refused
		state = runfolder.StateFailed
	}
	return state
}

// Cancel ends the run's jobs, and returns when they are gone. It asks the
// process that drives the run, or with none does the work itself.
func (s *Sweep) Cancel(ctx context.Context) error {
	for {
		events, err := s.readEvents()
		if _, state := runfolder.Status(events); err != nil || state.Final() {
			return err
		}
		cancelled, cancel := context.WithCancelCause(ctx)
		cancel(errCancelled)
		if err := s.Run(cancelled, Options{}); !errors.Is(err, errDriven) {
			return err
		}
		if err := os.WriteFile(runfolder.CancelPath(s.Folder.Dir), nil, 0o644); err != nil {
			return err
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
