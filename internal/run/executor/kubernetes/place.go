package kubernetes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kubernetes/depot"
	"github.com/infersweep/infersweep/internal/run/executor/remote"
)

// A place is what a run has in one pool.
type place struct {
	runID int64
	// pool is the value of poolLabel.
	pool      string
	namespace namespace
	watch     *watch

	opening sync.Mutex // held while a depot is made
	mu      sync.Mutex
	depot   *openDepot

	deleting sync.Mutex // held during a call that deletes Jobs
	doomed   *deletion  // under mu
}

// An openDepot is a depot whose pod runs.
type openDepot struct {
	name, uid, pod, address string
	link                    *remote.Link
	// hasSecret is set, under the place's opening, once its Secret exists.
	hasSecret bool
}

var errDepotLost = errors.New("the run's depot was lost")

// serves reports whether a depot's pod runs, and is not about to go.
func (s sighting) serves() bool {
	return s.outcome() == nil && s.job != nil && len(s.pods) == 1 && s.pods[0].main().State.Running != nil && s.pods[0].Status.PodIP != ""
}

// findDepot returns the pool's depot, or nil if none runs.
func (p *place) findDepot(ctx context.Context) (*openDepot, error) {
	if err := p.watch.ready(ctx); err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.depot != nil && p.watch.look(p.depot.name).serves() {
		return p.depot, nil
	}
	if p.depot != nil {
		_ = p.depot.link.Close()
		p.depot = nil
	}
	for _, name := range p.watch.with(depotLabel, p.pool) {
		s := p.watch.look(name)
		if !s.serves() {
			continue
		}
		pod := s.pods[0].Metadata.Name
		p.depot = &openDepot{name: name, uid: s.job.Metadata.UID, pod: pod, address: s.pods[0].Status.PodIP}
		p.depot.link = remote.NewLink("pod "+pod, depot.Root, func(script string) *exec.Cmd {
			return p.namespace.command(context.Background(), execArgs(pod, "sh", "-c", script)...) // the link ends it
		})
		break
	}
	return p.depot, nil
}

func execArgs(pod string, command ...string) []string {
	return append([]string{"exec", "--stdin", "--container=" + containerName, pod, "--"}, command...)
}

func (p *place) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.depot != nil {
		_ = p.depot.link.Close()
	}
}

// needDepot returns the pool's depot, which it starts if none runs.
func (p *place) needDepot(ctx context.Context, plan plan) (*openDepot, error) {
	p.opening.Lock()
	defer p.opening.Unlock()
	if d, err := p.findDepot(ctx); d != nil || err != nil {
		return d, err
	}
	// The jobs of a depot that is lost go with it, and are tried again.
	if err := p.deleteJobs(ctx, p.watch.with(depotLabel, p.pool)...); err != nil {
		return nil, err
	}
	name := newName(p.runID, "depot-")
	job, err := plan.depotJob(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := p.createJob(ctx, name, job, plan.task.Waiting); err != nil {
		return nil, err
	}
	var failure *executor.Outcome
	tell := teller(plan.task.Waiting)
	err = p.watch.await(ctx, name, func(s sighting) bool {
		failure = s.outcome()
		if failure == nil {
			tell(s.waitingFor())
		}
		return failure != nil || s.serves()
	})
	switch {
	case err != nil:
		return nil, err
	case failure != nil && failure.Machine:
		tell("another depot: " + failure.Problem)
		return nil, fmt.Errorf("%w: %s", errDepotLost, failure.Problem)
	case failure != nil:
		return nil, failure.Err()
	}
	d, err := p.findDepot(ctx)
	if d == nil && err == nil {
		err = errDepotLost
	}
	return d, err
}

// stage puts the task in the depot, as the try of this name.
func (p *place) stage(ctx context.Context, plan plan, try string) (depotFacts, error) {
	d, err := p.needDepot(ctx, plan)
	if err != nil {
		return depotFacts{}, err
	}
	facts, err := p.stageIn(ctx, d, plan, try)
	if err == nil || isPassing(err) {
		return facts, err
	}
	// A pod that has just gone fails a call in many ways.
	soon, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_ = p.watch.await(soon, d.name, func(s sighting) bool { return !s.serves() })
	if failure := p.watch.look(d.name).outcome(); failure != nil && failure.Machine {
		return facts, fmt.Errorf("%w: %w", errDepotLost, err)
	}
	if errors.Is(err, remote.ErrNoLink) {
		return facts, diag.WithFix(err, "the image needs sh and the usual tools, and infersweep a build with CGO_ENABLED=0, as the released ones are")
	}
	return facts, err
}

func (p *place) stageIn(ctx context.Context, d *openDepot, plan plan, try string) (facts depotFacts, err error) {
	host, err := d.link.Describe(ctx)
	if err != nil {
		return facts, err
	}
	ticket, err := json.Marshal(depot.Ticket{Try: try, Task: plan.task, Gather: plan.options.gatherTime()})
	if err != nil {
		return facts, err
	}
	answer, err := p.namespace.run(ctx, ticket, execArgs(d.pod, host.Program, "pod", "admit")...)
	if err != nil {
		return facts, err
	}
	var receipt depot.Receipt
	if json.Unmarshal(answer, &receipt) != nil {
		return facts, errDepotLost
	}
	facts = depotFacts{name: d.name, uid: d.uid, address: d.address, sha256: path.Base(path.Dir(host.Program)), arch: receipt.Arch}
	if err := p.needSecret(ctx, d, facts, receipt.Key); err != nil {
		return facts, err
	}
	return facts, d.link.Stage(ctx, plan.task)
}

func (p *place) needSecret(ctx context.Context, d *openDepot, facts depotFacts, key string) error {
	p.opening.Lock()
	defer p.opening.Unlock()
	if d.hasSecret {
		return nil
	}
	err := p.namespace.create(ctx, secrets, keySecret(facts, key))
	d.hasSecret = err == nil
	return err
}

// createJob waits while a quota allows no more Jobs.
func (p *place) createJob(ctx context.Context, name string, job []byte, waiting func(string)) error {
	tell := teller(waiting)
	for {
		err := persist(ctx, func() error { return p.namespace.create(ctx, jobs, job) })
		switch {
		case err == nil:
			p.watch.created(name)
			return nil
		case !strings.Contains(err.Error(), "exceeded quota") || !mayPass(err.Error()):
			return diag.WithFix(err, "check the pool in infersweep.yaml; run --dry-run shows the manifests")
		}
		_, why, _ := strings.Cut(err.Error(), "is forbidden: ")
		tell("room in the namespace: " + why)
		select {
		case <-time.After(5 * time.Second):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// A deletion is one call that deletes Jobs.
type deletion struct {
	names []string
	done  bool
	err   error
}

// deleteJobs joins the calls that come while one is under way, so that a cancel of
// hundreds of jobs starts only a few kubectl.
func (p *place) deleteJobs(ctx context.Context, names ...string) error {
	const most = 100 // which a URL holds
	if len(names) == 0 {
		return nil
	}
	p.mu.Lock()
	if p.doomed == nil || len(p.doomed.names) >= most {
		p.doomed = &deletion{}
	}
	ours := p.doomed
	ours.names = append(ours.names, names...)
	p.mu.Unlock()

	p.deleting.Lock()
	defer p.deleting.Unlock()
	if ours.done {
		return ours.err
	}
	p.mu.Lock()
	if p.doomed == ours {
		p.doomed = nil
	}
	p.mu.Unlock()
	selector := runSelector(p.runID) + "," + tryLabel + " in (" + strings.Join(ours.names, ",") + ")"
	ours.err = persist(ctx, func() error { return p.namespace.remove(ctx, jobs, selector) })
	ours.done = ctx.Err() == nil // else another caller may have more time
	return ours.err
}
