package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// How long a profile lasts: about so many steps, within these bounds.
const (
	profiledSteps                   = 10
	shortestProfile, longestProfile = 100 * time.Millisecond, 5 * time.Second
)

// profileFolders returns where a member's engine writes its profiles, and where this process finds them.
func (d *deployment) profileFolders(m *member) (written, found string) {
	written = filepath.Join(runfolder.ScratchDir(d.dir), "profiles-"+m.Name())
	if m.ownDisk {
		return written, written + "-copy"
	}
	return written, written
}

// addProfiler gives a worker's process what its engine needs in order to take a profile later.
func (d *deployment) addProfiler(m *member, p *model.Process) error {
	profiler := d.job.Profiler
	if profiler == nil || !m.IsWorker() {
		return nil
	}
	written, found := d.profileFolders(m)
	added := recipe.Filled(model.Process{Command: profiler.Args, Env: profiler.Env}, map[string]string{recipe.LateProfileDir: written})
	env := map[string]string{}
	maps.Copy(env, p.Env)
	maps.Copy(env, added.Env)
	p.Command, p.Env = slices.Concat(p.Command, added.Command), env
	return os.MkdirAll(found, 0o755)
}

// outbox returns what the guard of a member on another disk sends home, or nil.
func (d *deployment) outbox(m *member) *guard.Outbox {
	if d.job.Profiler == nil || !m.IsWorker() {
		return nil
	}
	written, found := d.profileFolders(m)
	return &guard.Outbox{From: written, To: found}
}

// profileAll takes a profile under the load of each point that has figures. It is
// called after the last point, since a profiler can slow an engine for good.
func (w *worker) profileAll(ctx context.Context, options workload.Options) error {
	if w.job.Profiler == nil {
		return nil
	}
	for _, p := range w.job.Points {
		record, err := ReadRecord(w.dir, p.Name)
		if err != nil {
			return err
		}
		if record == nil || record.Verdict == model.Failed {
			continue
		}
		if err := w.profile(ctx, p, *record, options); ctx.Err() != nil {
			return during(context.Cause(ctx), "during the profile of "+p.title())
		} else if err != nil {
			return fail("no-profile", "see the engine's log; the points are measured, and a new run with --profile tries again", "%s has no profile: %v", p.title(), err)
		}
	}
	return nil
}

// profile sends a point's load again, and has every worker profile a few steps of it.
func (w *worker) profile(ctx context.Context, p PointSpec, record model.Point, options workload.Options) error {
	ctx, cancel := context.WithTimeoutCause(ctx, w.job.Timeouts.Point, fmt.Errorf("it took more than %v", w.job.Timeouts.Point))
	defer cancel()
	earlier := w.engine.writtenProfiles()
	if err := w.underLoad(ctx, p.Workload, options, func(ctx context.Context) error { return w.engine.capture(ctx, record) }); err != nil {
		return err
	}
	return w.engine.keepProfiles(ctx, earlier, runfolder.ProfileDir(w.dir, p.Name))
}

// underLoad calls do once a workload is past its warm-up, and keeps it going until do returns.
func (w *worker) underLoad(ctx context.Context, load workload.Workload, options workload.Options, do func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	warm := make(chan struct{})
	target := workload.Target{Server: w.engine.server(), OnWarm: sync.OnceFunc(func() { close(warm) })}
	var sending sync.WaitGroup
	defer sending.Wait()
	defer stop(nil)
	sending.Go(func() {
		for round := 0; ctx.Err() == nil; round++ {
			options.Salt = fmt.Sprint("-profile", round) // so that no prompt is in the cache
			if err := sendOnce(ctx, load.Shortened(), options, target); err != nil {
				stop(err)
			}
		}
	})
	select {
	case <-warm:
		return do(ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func sendOnce(ctx context.Context, load workload.Workload, options workload.Options, target workload.Target) error {
	plan, err := load.Prepare(ctx, options)
	if err != nil {
		return err
	}
	defer plan.Close()
	m, err := plan.Run(ctx, target)
	if err == nil && m.Window().End <= m.Window().Start {
		return errors.New("the warm-up of its load failed")
	}
	return err
}

// capture profiles the steps around the end of the first requests, when the batch
// is full and new prompts come in.
func (d *deployment) capture(ctx context.Context, record model.Point) error {
	seconds := func(metric string) time.Duration { return time.Duration(record.Metrics[metric] * float64(time.Second)) }
	const longestLead = time.Minute
	lead := min(seconds(model.MetricName("median", model.E2EL))*9/10, longestLead)
	length := min(max(profiledSteps*seconds(model.MetricName("median", model.TPOT)), shortestProfile), longestProfile)
	profiler := d.job.Profiler
	if err := sleep(ctx, lead); err != nil {
		return err
	}
	if err := d.postToWorkers(ctx, profiler.Start, []byte(profiler.Body)); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if err := sleep(ctx, length); err != nil {
		return err
	}
	err := d.postToWorkers(ctx, profiler.Stop, nil)
	return cmp.Or(context.Cause(ctx), err)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// postToWorkers calls all at once, so that their profiles cover the same time.
func (d *deployment) postToWorkers(ctx context.Context, route string, body []byte) error {
	urls := d.engineURLs()
	errs := make([]error, len(urls))
	var calls sync.WaitGroup
	for i, url := range urls {
		calls.Go(func() {
			_, errs[i] = endpoint.Server{BaseURL: url, Header: authorization()}.Call(ctx, http.MethodPost, route, body)
		})
	}
	calls.Wait()
	return cmp.Or(errs...)
}
