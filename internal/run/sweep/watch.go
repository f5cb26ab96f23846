package sweep

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// watched is what has been told of a job that is queued or running.
type watched struct {
	status worker.Status
	// untold has the points whose results are still to be told.
	untold []worker.PointSpec
}

const pollInterval = 100 * time.Millisecond

// watchForCancel stops the run if another process asks for that before over is closed.
func (d *driver) watchForCancel(over <-chan struct{}) {
	for {
		if _, err := os.Stat(runfolder.CancelPath(d.Folder.Dir)); err == nil {
			d.stop(errCancelled)
		}
		select {
		case <-over:
			return
		case <-time.After(pollInterval):
		}
	}
}

// watch collects a job's files, and turns its status into events and updates,
// until ctx ends. All jobs together are polled about 200 times a second at most,
// which spares a shared disk.
func (d *driver) watch(ctx context.Context, ex executor.Executor, j *job) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval * time.Duration(max(1, d.liveJobs()/20))):
		}
		if ex.Collect(ctx, j.task()) == nil { // after a failure, the next round catches up
			d.poll(j)
		}
	}
}

func (d *driver) poll(j *job) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w := d.live[j]
	status, err := worker.ReadStatus(j.dir)
	// How a job ended is only told once its executor agrees.
	if err != nil || status.State.Final() || status.State == runfolder.StateQueued {
		return
	}
	old := w.status
	u := Update{Job: j.Name, Status: status, Changed: status.State != old.State || status.Point != old.Point || status.HeldAt != old.HeldAt}
	u.Finished, u.Evals = d.newResults(j, w, status)
	w.status = status
	if u.Changed {
		d.record(j, runfolder.Event{State: status.State, Point: status.Point})
	}
	if u.Changed || len(u.Finished)+len(u.Evals) > 0 || status.Done != old.Done || status.Seconds != old.Seconds {
		d.observe(u)
	}
}

// newResults returns the records and evals that have not been told yet. The canary
// passes with the first record that did not fail.
func (d *driver) newResults(j *job, w *watched, status worker.Status) (records []model.Point, evals []model.Eval) {
	for _, name := range status.Finished {
		i := slices.IndexFunc(w.untold, func(p worker.PointSpec) bool { return p.Name == name })
		if i < 0 {
			continue
		}
		// What cannot be read is told when the job is judged.
		record, _ := worker.ReadRecord(j.dir, name)
		eval, _ := worker.ReadEval(j.dir, name)
		switch {
		case record != nil:
			records = append(records, *record)
		case eval != nil:
			evals = append(evals, *eval)
		default:
			continue
		}
		w.untold = slices.Delete(w.untold, i, i+1)
	}
	if j == d.canary && slices.ContainsFunc(records, func(r model.Point) bool { return r.Verdict != model.Failed }) {
		d.passCanary()
	}
	return records, evals
}

func (d *driver) passCanary() {
	d.canary = nil
	close(d.passed)
}

// waiting tells that another run has what the job needs.
func (d *driver) waiting(j *job, holder string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.observe(Update{Job: j.Name, Status: worker.Status{State: runfolder.StateQueued}, Changed: true, WaitsFor: holder})
}

// started records that an executor has accepted the job.
func (d *driver) started(j *job, handle string) {
	d.mu.Lock()
	j.handle = handle
	d.record(j, runfolder.Event{State: runfolder.StateQueued, Handle: handle, Attached: !kinds.Of(j.Pool).Detached})
	u := Update{Job: j.Name, Status: worker.Status{State: runfolder.StateQueued}, Changed: true}
	if kinds.Of(j.Pool).Detached {
		u.Handle = handle
	}
	d.observe(u)
	d.mu.Unlock()
	d.track(j, slices.Clone(j.Points))
}

// track starts to watch a job, for the results of these points.
func (d *driver) track(j *job, untold []worker.PointSpec) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.live[j] = &watched{untold: untold}
}

// ended records the end of one try of a job.
func (d *driver) ended(j *job, end worker.Status, retrying bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	u := Update{Job: j.Name, Status: end, Changed: true, Retrying: retrying}
	event := runfolder.Event{State: end.State, Cause: end.Cause, LogTail: end.LogTail}
	if w := d.live[j]; w != nil {
		status, _ := worker.ReadStatus(j.dir)
		u.Finished, u.Evals = d.newResults(j, w, status)
		if kinds.Of(j.Pool).Detached {
			event.WorkedSeconds = status.WorkedSeconds
		}
		delete(d.live, j)
	}
	d.record(j, event)
	d.observe(u)
	switch failed := end.State == runfolder.StateFailed && !retrying; {
	case failed && j == d.canary:
		d.stop(errCanaryFailed)
	case failed && d.FailFast:
		d.stop(errFailFast)
	case end.State == runfolder.StateDone && j == d.canary:
		d.passCanary()
	}
}

// leaveUncollected gives up on a job whose last files did not arrive. Its end is
// not recorded, so a resume collects them, and measures nothing twice.
func (d *driver) leaveUncollected(j *job, err error) {
	d.fault(diag.WithFix(fmt.Errorf("collect the files of job %s: %w", j.Name, err), "try again with: infersweep run --resume %d", d.Folder.Run.ID))
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.live, j)
	if j == d.canary {
		d.stop(errCanaryFailed)
	}
}

// record appends an event of a job. A run that cannot keep its record stops.
func (d *driver) record(j *job, e runfolder.Event) {
	e.Job = j.Name
	j.last = e
	if err := d.Folder.Append(e); err != nil && d.err == nil {
		d.err = err
		d.stop(err)
	}
}

func (d *driver) observe(u Update) {
	if d.Observe != nil {
		d.Observe(u)
	}
}

func (d *driver) fault(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.err == nil {
		d.err = err
	}
}

func (d *driver) liveJobs() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.live)
}
