// Package kubernetes runs each try of a job as a Job in its engine's own image,
// through the user's kubectl. The Job's name is the handle. The cluster queues and
// places it, and it goes on if this process dies.
//
// Files travel through the run's depot, which package depot describes. The depot's
// Job owns all else that the run makes, and is deleted once all is collected.
// [Role] lists the rights that this takes.
package kubernetes

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/remote"
)

// Kind is the executor "kubernetes".
var Kind = executor.Kind{
	Name:   "kubernetes",
	Traits: executor.Traits{Detached: true, PinsNode: true, InImage: true},
	New: func(runID int64, _ executor.Machine) executor.Executor {
		return &cluster{runID: runID, places: map[string]*place{}, watches: map[namespace]*watch{}, staged: map[string]stagedTry{}, imageIDs: map[string]string{}}
	},
	Fields:          settingNames,
	ReadOptions:     readOptions,
	WithoutQueueing: withoutQueueing,
	Nodes:           remote.Nodes,
	Manifests:       manifests,
	Variables:       []string{"KUBECONFIG", "KUBECACHEDIR"},
	Client:          &executor.Client{Title: "Kubernetes", Program: "kubectl", Fix: "to use a Kubernetes cluster, install kubectl and log in"},
}

type cluster struct {
	runID int64

	mu      sync.Mutex
	places  map[string]*place // by the pool's name
	watches map[namespace]*watch
	staged  map[string]stagedTry // by the job's name, until it starts
	// imageIDs has what each name of an image has meant in this process.
	imageIDs map[string]string
}

// A stagedTry is a Job that its depot expects.
type stagedTry struct {
	name  string
	depot depotFacts
}

// placeOf returns the pool's place, and starts to watch its namespace.
func (c *cluster) placeOf(ctx context.Context, pool executor.Pool) (*place, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.places[pool.Name]; p != nil {
		return p, nil
	}
	o, err := optionsOf(pool)
	if err != nil {
		return nil, err
	}
	n := o.namespace()
	if n.context == "" {
		// The user may choose another context while the run lasts. Inside a pod there is none.
		current, _ := n.run(context.WithoutCancel(ctx), nil, "config", "current-context")
		n.context = strings.TrimSpace(string(current))
	}
	if c.watches[n] == nil {
		c.watches[n] = startWatch(n, c.runID)
	}
	c.places[pool.Name] = &place{runID: c.runID, pool: labelValue(pool.Name), namespace: n, watch: c.watches[n]}
	return c.places[pool.Name], nil
}

func planOf(runID int64, task executor.Task) (plan, error) {
	o, err := optionsOf(task.Pool)
	return plan{runID: runID, task: task, options: o}, err
}

// newName returns a name for a Job that no earlier try has had.
func newName(runID int64, kind string) string {
	return namePrefix(runID) + kind + strings.ToLower(rand.Text()[:8])
}

// Stage puts the job in the pool's depot, which it starts if there is none.
func (c *cluster) Stage(ctx context.Context, task executor.Task) error {
	p, err := c.placeOf(ctx, task.Pool)
	if err != nil {
		return err
	}
	plan, err := planOf(c.runID, task)
	if err != nil {
		return err
	}
	try := stagedTry{name: newName(c.runID, "")}
	err = persist(ctx, func() (err error) {
		try.depot, err = p.stage(ctx, plan, try.name)
		return err
	})
	if err != nil {
		return err
	}
	// A run that was killed may have made a Job whose handle it never recorded.
	if err := p.deleteJobs(ctx, p.watch.with(jobLabel, labelValue(task.Name))...); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.staged[task.Name] = try
	return nil
}

// Start makes the Job, and returns while it is still in the queue.
func (c *cluster) Start(ctx context.Context, task executor.Task) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	p, err := c.placeOf(ctx, task.Pool)
	if err != nil {
		return "", err
	}
	plan, err := planOf(c.runID, task)
	if err != nil {
		return "", err
	}
	c.mu.Lock()
	try := c.staged[task.Name]
	c.mu.Unlock()
	job, err := plan.job(ctx, try.name, try.depot)
	if err != nil {
		return "", err
	}
	err = p.createJob(ctx, try.name, job, task.Waiting)
	return try.name, err
}

// Wait returns as soon as the Job cannot succeed, which may be before its pods are gone.
func (c *cluster) Wait(ctx context.Context, task executor.Task) (executor.Outcome, error) {
	p, err := c.placeOf(ctx, task.Pool)
	if err != nil {
		return executor.Outcome{Problem: err.Error()}, nil
	}
	var outcome *executor.Outcome
	tell := teller(task.Waiting)
	err = p.watch.await(ctx, task.Handle, func(s sighting) bool {
		outcome = cmp.Or(c.otherImage(s), s.outcome())
		if outcome == nil {
			tell(s.waitingFor())
		}
		return outcome != nil
	})
	if err != nil {
		return executor.Outcome{}, err
	}
	// The last Collect follows, which should not fail for a link that is about to be back.
	var d *openDepot
	err = persist(ctx, func() (err error) {
		d, err = p.findDepot(ctx)
		if d != nil {
			_, err = d.link.State(ctx, task)
		}
		return err
	})
	if err == nil && d == nil && outcome.Machine {
		outcome = &executor.Outcome{Problem: "the run's depot, a pod that holds the jobs' files, was evicted or deleted", Machine: true}
	}
	return *outcome, nil
}

// teller passes on each new reason for waiting.
func teller(waiting func(string)) func(reason string) {
	told := ""
	return func(reason string) {
		if reason != "" && reason != told && waiting != nil {
			told = reason
			waiting(reason)
		}
	}
}

// otherImage makes sure that a name means one image, though each node may have pulled it on another day.
func (c *cluster) otherImage(s sighting) *executor.Outcome {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pod := range s.pods {
		main := pod.main()
		_, digest, _ := strings.Cut(main.ImageID, "sha256:")
		if digest == "" || strings.Contains(main.Image, "sha256:") {
			continue
		}
		if first := cmp.Or(c.imageIDs[main.Image], digest); first != digest {
			problem := fmt.Sprintf("%s on node %s is not the image that another pod got under that name", main.Image, pod.Spec.NodeName)
			return &executor.Outcome{Problem: problem, Fix: "name the image by its digest"}
		}
		c.imageIDs[main.Image] = digest
	}
	return nil
}

// Collect asks nothing for a job that still waits.
func (c *cluster) Collect(ctx context.Context, task executor.Task) error {
	p, err := c.placeOf(ctx, task.Pool)
	if err != nil {
		return err
	}
	if p.watch.look(task.Handle).queued() {
		return nil
	}
	d, err := p.findDepot(ctx)
	if d == nil {
		return err
	}
	return d.link.Collect(ctx, task)
}

// Cancel deletes the Job. Its pods end at once, and the depot keeps what they have measured.
func (c *cluster) Cancel(ctx context.Context, task executor.Task) error {
	p, err := c.placeOf(ctx, task.Pool)
	if err != nil {
		return err
	}
	return p.deleteJobs(ctx, task.Handle)
}

// Release deletes the Job, and its files in the depot.
func (c *cluster) Release(ctx context.Context, task executor.Task) error {
	p, err := c.placeOf(ctx, task.Pool)
	if err != nil {
		return err
	}
	if d, _ := p.findDepot(ctx); d != nil {
		_ = d.link.Remove(ctx, task) // they go with the depot at the latest
	}
	if p.watch.look(task.Handle).gone() {
		return nil
	}
	return p.deleteJobs(ctx, task.Handle)
}

// Clean deletes all that the run has in the pool, and waits a while until it is gone.
func (c *cluster) Clean(ctx context.Context, pool executor.Pool) error {
	p, err := c.placeOf(ctx, pool)
	if err != nil {
		return err
	}
	p.close()
	selector := runSelector(c.runID) + "," + poolLabel + "=" + p.pool
	if err := persist(ctx, func() error { return p.namespace.remove(ctx, jobs, selector) }); err != nil {
		return diag.WithFix(err, "delete what is left with: kubectl delete jobs --namespace %s --selector %s", p.namespace.name, runSelector(c.runID))
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute) // a pod on a lost node stays until the cluster gives the node up
	defer cancel()
	_ = p.watch.ready(ctx)
	for _, name := range p.watch.with(poolLabel, p.pool) {
		_ = p.watch.await(ctx, name, sighting.gone)
	}
	return nil
}

// Close ends the streams, and leaves the jobs as they are.
func (c *cluster) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.places {
		p.close()
	}
	for _, w := range c.watches {
		w.close()
	}
	return nil
}

// manifests returns the Jobs of a depot and of the task. What is known only in a run is in capitals.
func manifests(ctx context.Context, task executor.Task) ([]json.RawMessage, error) {
	plan, err := planOf(0, task)
	if err != nil {
		return nil, err
	}
	facts := depotFacts{name: namePrefix(0) + "depot", uid: "UID", address: "ADDRESS", sha256: "SHA256", arch: "ARCH"}
	depot, depotErr := plan.depotJob(ctx, facts.name)
	job, err := plan.job(ctx, namePrefix(0)+labelValue(task.Name), facts)
	return []json.RawMessage{depot, job}, cmp.Or(err, depotErr)
}
