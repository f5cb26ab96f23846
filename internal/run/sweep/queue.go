package sweep

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/numeral"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// CreateEmpty writes a run folder with no jobs, for a run that chooses them as it
// goes. It gets a copy of the scripts that the plans use, and whatever fill writes.
func CreateEmpty(runsDir string, run runfolder.Run, plans []*Plan, fill func(*runfolder.Folder) error) (*Sweep, error) {
	var all Plan
	for _, plan := range plans {
		all.Jobs = append(all.Jobs, plan.Jobs...)
	}
	folder, err := runfolder.CreateWith(runsDir, run, func(f *runfolder.Folder) error { return errors.Join(all.snapshot(f), fill(f)) })
	if err != nil {
		return nil, err
	}
	s, err := Open(folder.Dir)
	if err != nil {
		return nil, err
	}
	s.candidates = slices.DeleteFunc(all.Jobs, func(j *Planned) bool { return j.Refused })
	return s, nil
}

// A JobQueue adds jobs to a run that is under way. It is for one goroutine.
type JobQueue struct{ d *driver }

// Folder returns the run's folder.
func (q *JobQueue) Folder() *runfolder.Folder { return q.d.Folder }

// Jobs returns those that the run has so far, which on a resume are not none.
func (q *JobQueue) Jobs() (jobs []worker.Job) {
	for _, j := range q.d.jobs {
		jobs = append(jobs, j.Job)
	}
	return jobs
}

// RecordSkipped replaces the run's list of the points that it chose not to measure.
func (q *JobQueue) RecordSkipped(points []runfolder.SkippedPoint) error {
	q.d.Folder.Run.Skipped = points
	return q.d.Folder.SaveRun()
}

// An Ending is how a job ended.
type Ending struct {
	JobReport
	// Records has one for each of the job's points, or nil.
	Records []*model.Point
	// Held is how long the job had its machines, over all its tries.
	Held time.Duration
	// OutOfBudget is set if [worker.Job.Budget] ended it.
	OutOfBudget bool
	// SpentUSD is the most that its last try spent on a hosted API.
	SpentUSD float64
}

// Lost reports whether the job failed for a reason that says nothing of its engine.
func (e Ending) Lost() bool {
	return e.State != runfolder.StateDone && (e.State != runfolder.StateFailed || e.Cause == nil ||
		slices.Contains([]string{"worker-lost", "worker-error", "not-started", "unreadable", "disk-full", "other-hardware"}, e.Cause.Code))
}

// Measure adds the jobs, and returns when they have ended. A job that the run
// already has under that name runs again only if it was lost. So a run resumes by
// asking for the same jobs again.
func (q *JobQueue) Measure(ctx context.Context, jobs ...worker.Job) ([]Ending, error) {
	d := q.d
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	var todo []*job
	for _, spec := range jobs {
		j, err := d.findOrAdd(spec)
		if err != nil {
			return nil, err
		}
		if (Ending{JobReport: JobReport{State: j.last.State, Cause: j.last.Cause}}).Lost() {
			todo = append(todo, j)
		}
	}
	if err := d.countPoints(); err != nil {
		return nil, err
	}
	files := fileDigests{}
	for _, j := range todo {
		if err := files.check(j.Points); err != nil {
			return nil, err
		}
	}
	d.dispatch(ctx, todo)
	if err := d.countPoints(); err != nil { // a job may have chosen more
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return q.Endings(jobs...)
}

// Endings says how far the jobs of these names have come, also in a run that was
// interrupted. That of a job which the run lacks has no name.
func (q *JobQueue) Endings(jobs ...worker.Job) ([]Ending, error) {
	events, err := q.d.Folder.Events()
	endings := make([]Ending, len(jobs))
	for i, spec := range jobs {
		j := q.d.find(spec.Name)
		if j == nil {
			continue
		}
		status, _ := worker.ReadStatus(j.dir) // its judge has told of an error
		endings[i] = Ending{JobReport: j.report(0), Held: j.held(events), OutOfBudget: status.OutOfBudget, SpentUSD: status.SpentUSD}
		for _, p := range j.Points {
			record, readErr := worker.ReadRecord(j.dir, p.Name)
			endings[i].Records = append(endings[i].Records, record)
			err = errors.Join(err, readErr)
		}
	}
	return endings, err
}

func (d *driver) find(name string) *job {
	if i := slices.IndexFunc(d.jobs, func(j *job) bool { return j.Name == name }); i >= 0 {
		return d.jobs[i]
	}
	return nil
}

func (d *driver) findOrAdd(spec worker.Job) (*job, error) {
	if j := d.find(spec.Name); j != nil {
		return j, nil
	}
	spec.Method = load.MethodVersion
	j := &job{Job: spec, dir: d.Folder.JobDir(spec.Name)}
	d.jobs = append(d.jobs, j)
	return j, writeJob(j.dir, spec)
}

// countPoints brings the run's count of points up to its jobs. The repeats of a point are one.
func (d *driver) countPoints() error {
	points := map[model.Fingerprint]bool{}
	for _, j := range d.jobs {
		for _, p := range j.Planned(j.dir) {
			switch t := p.Identity.Trial; {
			case p.IsEval():
			case t == nil:
				points[p.Identity.Fingerprint] = true
			case t.Kind != model.TrialProbe:
				points[t.Of] = true
			}
		}
	}
	if len(points) == d.Folder.Run.Points {
		return nil
	}
	d.Folder.Run.Points = len(points)
	return d.Folder.SaveRun()
}

// held leaves out the wait in a cluster's queue. Where a try's worker has said how
// long it worked, that counts in place of the times at which the run saw it.
func (j *job) held(events []runfolder.Event) time.Duration {
	var earlierTries, thisTry time.Duration
	var since time.Time
	for _, e := range events {
		if e.Job != j.Name {
			continue
		}
		// A job that was lost may have ended long before anyone saw it.
		lost := e.State.Final() && (Ending{JobReport: JobReport{State: e.State, Cause: e.Cause}}).Lost()
		switch {
		case e.WorkedSeconds > 0:
			thisTry = numeral.Duration(e.WorkedSeconds)
		case !since.IsZero() && !lost:
			thisTry += e.Time.Sub(since)
		}
		since = e.Time
		if e.State.Final() || e.State == runfolder.StateQueued && kinds.Of(j.Pool).Detached {
			earlierTries, thisTry, since = earlierTries+thisTry, 0, time.Time{}
		}
	}
	return earlierTries + thisTry
}

// chooseJobs hands the run to Options.ChooseJobs, and returns the state that it leaves.
func (d *driver) chooseJobs(ctx context.Context) (runfolder.State, error) {
	switch err := d.ChooseJobs(ctx, &JobQueue{d}); {
	case errors.Is(context.Cause(ctx), errFailFast):
		return runfolder.StateFailed, nil
	case ctx.Err() != nil:
		return runfolder.StateInterrupted, nil
	case err != nil:
		return runfolder.StateFailed, err
	}
	return runfolder.StateDone, nil
}
