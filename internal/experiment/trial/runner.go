// Package trial boots the jobs of an experiment, and reads their figures.
//
// Boots that are to be compared run one after another, each with its machine to
// itself. On a cluster, those of one node go where the first of their pool went.
// The same calls give the same job names, so a run that is resumed finds
// its earlier boots, and goes on where it stopped.
package trial

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/experiment/cost"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Runner adds jobs to one run.
type Runner struct {
	Queue *sweep.JobQueue
	// Spent is the GPU time of its boots, and Suspect counts their suspect points.
	Spent   time.Duration
	Boots   int
	Suspect int

	nodes map[string]string // by pool
}

// A Request asks for one boot.
type Request struct {
	Job worker.Job
	// Name goes into the name of the job's folder.
	Name string
	Kind model.TrialKind
	// Node, if set, is the node of a cluster that it must run on.
	Node string
}

// An Outcome is how a boot went.
type Outcome struct {
	sweep.Ending
	// Cost is in GPU time; a job with no GPU counts as having one. FullCost is an
	// estimate for a short boot.
	Cost, FullCost time.Duration
}

// Infeasible reports whether the engine failed.
func (o Outcome) Infeasible() bool { return o.State != runfolder.StateDone && !o.Lost() }

// Err returns the error for a boot that says nothing of its engine, or nil.
func (o Outcome) Err() error {
	switch {
	case !o.Lost():
		return nil
	case o.Cause == nil:
		return fmt.Errorf("job %s was %s", o.Name, o.State)
	}
	return fmt.Errorf("job %s was lost: %s", o.Name, o.Cause.Message)
}

// Figure returns a metric of point i, or 0 unless that point is valid.
func (o Outcome) Figure(i int, metric string) float64 {
	if r := o.Records[i]; r != nil && r.Verdict == model.Valid {
		v, _ := r.Metric(metric)
		return max(v, 0)
	}
	return 0
}

// Boot carries out one request by itself. A boot that is lost is an error.
func (r *Runner) Boot(ctx context.Context, o Request) (Outcome, error) {
	pool := &o.Job.Pool
	pool.Pack = false
	if o.Node == "" {
		o.Node = r.nodes[pool.Name]
	}
	if o.Node != "" && kinds.Of(*pool).PinsNode && o.Job.Nodes == 1 {
		pool.Node = o.Node
	}
	outcomes, err := r.BootAll(ctx, o)
	if err != nil {
		return Outcome{}, err
	}
	if r.nodes == nil {
		r.nodes = map[string]string{}
	}
	if r.nodes[pool.Name] == "" {
		r.nodes[pool.Name] = outcomes[0].Node
	}
	return outcomes[0], outcomes[0].Err()
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9.-]+`)

// BootAll carries out requests side by side, as far as their pools allow.
func (r *Runner) BootAll(ctx context.Context, requests ...Request) ([]Outcome, error) {
	jobs := make([]worker.Job, len(requests))
	for i, o := range requests {
		jobs[i] = o.job()
		jobs[i].Name = fmt.Sprintf("%04d-%.70s", r.Boots+i+1, strings.Trim(unsafeInName.ReplaceAllString(o.Name, "_"), "_"))
	}
	endings, err := r.Queue.Measure(ctx, jobs...)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(requests))
	for i, e := range endings {
		full := e.Held
		for p, record := range e.Records {
			if record == nil {
				continue
			}
			if record.Verdict == model.Suspect {
				r.Suspect++
			}
			full += skipped(requests[i].Job.Points[p], jobs[i].Points[p], record.Phases)
		}
		outcomes[i] = Outcome{e, cost.GPUTime(jobs[i], e.Held), cost.GPUTime(jobs[i], full)}
		r.Spent, r.Boots = r.Spent+outcomes[i].Cost, r.Boots+1
	}
	return outcomes, nil
}

func (o Request) job() worker.Job {
	job := o.Job
	job.Points = slices.Clone(job.Points)
	for i := range job.Points {
		id := &job.Points[i].Identity
		id.Trial = &model.Trial{Kind: o.Kind, Of: id.Fingerprint}
		if o.Kind == model.TrialFull {
			continue
		}
		// It is not the measurement that the fingerprint stands for.
		id.Fingerprint = id.Fingerprint.With(string(o.Kind) + o.Name)
		if o.Kind == model.TrialShort && job.Launch.Script == nil && job.Launch.SRT == nil {
			job.Points[i].Workload = job.Points[i].Workload.Shortened()
		}
	}
	return job
}

// skipped estimates how much longer a point would have taken in full.
func skipped(full, short worker.PointSpec, phases map[string]float64) time.Duration {
	more := func(phase string, whole, part int) time.Duration {
		return time.Duration(phases[phase] * float64(whole-part) / float64(max(1, part)) * float64(time.Second))
	}
	whole, part := full.Workload.Traits(), short.Workload.Traits()
	return more("warmup", whole.Warmups, part.Warmups) + more("measure", whole.Requests, part.Requests) + whole.Duration - part.Duration
}
