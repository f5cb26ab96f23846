// Package ssh runs jobs on machines that the system's ssh reaches, and that have
// no scheduler. Each job is handed to its hosts at once and waits there, so all go
// on without this process. One connection to each host serves all of a run's jobs.
package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/remote"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// Kind is the executor "ssh".
var Kind = executor.Kind{
	Name:        "ssh",
	Traits:      executor.Traits{Detached: true, PinsNode: true},
	New:         func(runID int64, _ executor.Machine) executor.Executor { return newFleet(runID) },
	Fields:      []string{"hosts", "folder"},
	ReadOptions: readOptions,
	Nodes:       remote.Nodes,
	Run:         run,
	FetchImage:  fetchImage,
	Variables:   []string{"SSH_AUTH_SOCK"},
	Client:      &executor.Client{Title: "ssh", Program: "ssh", Fix: "to use a rented machine, install OpenSSH's client"},
}

const (
	// collectEvery spares the host that is being measured.
	collectEvery = 300 * time.Millisecond
	// Tries to connect are counted, and not timed, since this machine may sleep.
	// A call is given up after about a minute, and a job after half an hour.
	callTries, waitTries = 10, 200
)

type fleet struct {
	runID int64
	// starting makes the jobs queue in the same order on all hosts.
	starting sync.Mutex

	mu    sync.Mutex
	hosts map[[2]string]*host // by name and folder
	jobs  map[string]*job     // by name, until released
}

type job struct {
	hosts []*host
	// size is about how much of a host it takes.
	size float64
	// collectFrom is the time before which there is little new to collect.
	collectFrom time.Time
	// phase is the one that Wait last saw, while it waits.
	phase remote.Phase
}

func newFleet(runID int64) *fleet {
	return &fleet{runID: runID, hosts: map[[2]string]*host{}, jobs: map[string]*job{}}
}

func newJob(task executor.Task, hosts []*host) *job {
	j := &job{hosts: hosts, size: task.TimeLimit.Seconds()}
	if task.Pool.Pack {
		j.size *= float64(max(1, task.GPUs)) / float64(max(1, task.Pool.GPUsPerNode))
	}
	return j
}

// find returns the job that a handle names: "3 on gpu1,gpu2".
func (f *fleet) find(task executor.Task) (*job, error) {
	var o Options
	if err := task.Pool.ReadOptions(&o); err != nil {
		return nil, err
	}
	_, names, _ := strings.Cut(task.Handle, " on ")
	hosts, err := f.hostsNamed(strings.Split(names, ","), o.Folder)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.jobs[task.Name] == nil {
		f.jobs[task.Name] = newJob(task, hosts)
	}
	return f.jobs[task.Name], nil
}

// persist repeats a call for as long as the link is down, and pauses longer each time.
func persist(ctx context.Context, tries int, call func() error) error {
	for try := 1; ; try++ {
		err := call()
		if !errors.Is(err, remote.ErrNoLink) || try == tries {
			return err
		}
		select {
		case <-time.After(time.Duration(min(try-1, 10)) * time.Second):
		case <-ctx.Done():
			return err
		}
	}
}

// choose gives the task the hosts with the least work, in an order that all runs agree on.
func (f *fleet) choose(ctx context.Context, task executor.Task, all []*host) ([]*host, error) {
	found := map[*host]remote.Host{}
	answers, lost := onEach(all, func(h *host) (remote.Host, error) { return h.describe(ctx) })
	listed := slices.ContainsFunc(answers, func(a remote.Host) bool { return len(a.GPUs) > 0 })
	var able []*host
	for i, a := range answers {
		if a.Root != "" && (!listed || len(a.GPUs) >= task.GPUs) && cmp.Or(task.Pool.Node, a.Name) == a.Name {
			able, found[all[i]] = append(able, all[i]), a
		}
	}
	if len(able) < task.Nodes {
		return nil, cmp.Or(lost, fmt.Errorf("the job needs %s with %s each, and the pool has %d", diag.Count(task.Nodes, "host"), diag.Count(task.GPUs, "GPU"), len(able)))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.jobs, task.Name)
	work := map[*host]float64{}
	for _, j := range f.jobs {
		for _, h := range j.hosts {
			work[h] += j.size
		}
	}
	slices.SortStableFunc(able, func(a, b *host) int { return cmp.Compare(work[a], work[b]) })
	chosen := able[:task.Nodes]
	slices.SortFunc(chosen, func(a, b *host) int {
		return cmp.Or(cmp.Compare(found[a].Name, found[b].Name), cmp.Compare(found[a].Boot, found[b].Boot))
	})
	if slices.ContainsFunc(chosen, func(h *host) bool { return found[h].Root != found[chosen[0]].Root }) {
		return nil, diag.WithFix(errors.New("a job on several hosts needs the same path on each, and their homes differ"), "give the pool an absolute folder in infersweep.yaml")
	}
	f.jobs[task.Name] = newJob(task, chosen)
	return chosen, nil
}

// Stage chooses the job's hosts.
func (f *fleet) Stage(ctx context.Context, task executor.Task) error {
	all, err := f.hostsOf(task.Pool)
	if err != nil {
		return err
	}
	return persist(ctx, callTries, func() error {
		chosen, err := f.choose(ctx, task, all)
		if err != nil {
			return err
		}
		// A try that a killed run began elsewhere would hold up the queue there, until it gives up.
		others := slices.DeleteFunc(slices.Clone(all), func(h *host) bool { return slices.Contains(chosen, h) })
		_ = tellEach(others, func(l *remote.Link) error { return l.Remove(ctx, task) })
		for _, h := range chosen { // one at a time, since they may share a home
			if err := h.link.Stage(ctx, task); err != nil {
				return h.explain(err)
			}
		}
		return nil
	})
}

func tellEach(hosts []*host, tell func(*remote.Link) error) error {
	_, err := onEach(hosts, func(h *host) (struct{}, error) { return struct{}{}, tell(h.link) })
	return err
}

// Start returns while the job is still in its hosts' queues.
func (f *fleet) Start(ctx context.Context, task executor.Task) (string, error) {
	f.mu.Lock()
	j := f.jobs[task.Name]
	f.mu.Unlock()
	if j == nil {
		return "", errors.New("the job has not been staged")
	}
	var members []remote.Member
	var names []string
	for _, h := range j.hosts {
		found, err := h.describe(ctx)
		if err != nil {
			return "", err
		}
		members, names = append(members, remote.Member{Link: h.link, Address: found.Address}), append(names, h.name)
	}
	f.starting.Lock()
	defer f.starting.Unlock()
	if err := persist(ctx, callTries, func() error { return remote.Start(ctx, task, members, remote.Shared) }); err != nil {
		return "", err
	}
	number, _, _ := strings.Cut(task.Name, "-")
	return number + " on " + strings.Join(names, ","), nil
}

// Wait tells of a cut link, and goes on trying.
func (f *fleet) Wait(ctx context.Context, task executor.Task) (executor.Outcome, error) {
	j, err := f.find(task)
	if err != nil {
		return executor.Outcome{Problem: err.Error()}, nil
	}
	defer f.see(j, remote.Ended)
	told := ""
	tell := func(reason string) {
		if reason != told && reason != "" && task.Waiting != nil {
			task.Waiting(reason)
		}
		told = reason
	}
	for known := (remote.State{Phase: remote.Staged}); ; {
		var state remote.State
		tries := 0
		err := persist(ctx, waitTries, func() (err error) {
			tries++
			if tries > 2 {
				tell("the link to " + j.hosts[0].name + ", where the job goes on")
			}
			state, err = j.hosts[0].link.Await(ctx, task, known)
			return err
		})
		switch {
		case ctx.Err() != nil:
			return executor.Outcome{}, context.Cause(ctx)
		case err != nil:
			return executor.Outcome{Problem: err.Error(), Machine: true}, nil
		case state.Phase == remote.Ended:
			return state.Outcome, nil
		case state.Phase <= remote.Staged:
			return outcomeOfAbsent(task, j.hosts[0]), nil
		}
		known = state
		f.see(j, state.Phase)
		tell(state.WaitsFor)
	}
}

func (f *fleet) see(j *job, phase remote.Phase) {
	f.mu.Lock()
	defer f.mu.Unlock()
	j.phase = phase
}

// outcomeOfAbsent tells a job that was released from one that its host has lost.
func outcomeOfAbsent(task executor.Task, h *host) executor.Outcome {
	var status struct{ State runfolder.State }
	if runfolder.ReadJSON(runfolder.StatusPath(task.Dir), &status) == nil && status.State.Final() {
		return executor.Outcome{}
	}
	return executor.Outcome{Problem: h.name + " no longer has the job", Machine: true}
}

// Collect asks nothing for a job that waits, and seldom for one that runs.
func (f *fleet) Collect(ctx context.Context, task executor.Task) error {
	j, err := f.find(task)
	if err != nil {
		return err
	}
	f.mu.Lock()
	due := j.phase != remote.Queued && (j.phase != remote.Running || time.Now().After(j.collectFrom))
	if due {
		j.collectFrom = time.Now().Add(collectEvery)
	}
	f.mu.Unlock()
	if !due {
		return nil
	}
	return persist(ctx, 3, func() error { return j.hosts[0].link.Collect(ctx, task) })
}

// Cancel stops the job on its first host. The others follow that one.
func (f *fleet) Cancel(ctx context.Context, task executor.Task) error {
	j, err := f.find(task)
	if err != nil {
		return err
	}
	return persist(ctx, 5, func() error { return j.hosts[0].link.Cancel(ctx, task) })
}

// Release implements [executor.Releaser].
func (f *fleet) Release(ctx context.Context, task executor.Task) error {
	j, err := f.find(task)
	if err != nil {
		return err
	}
	f.mu.Lock()
	delete(f.jobs, task.Name)
	f.mu.Unlock()
	return tellEach(j.hosts, func(l *remote.Link) error { return l.Remove(ctx, task) })
}

// Clean implements [executor.Cleaner].
func (f *fleet) Clean(ctx context.Context, pool executor.Pool) error {
	hosts, err := f.hostsOf(pool)
	if err != nil {
		return err
	}
	return persist(ctx, 4, func() error {
		return tellEach(hosts, func(l *remote.Link) error { return l.RemoveRun(ctx, strconv.FormatInt(f.runID, 10)) })
	})
}

// Close ends the connections, and leaves the jobs as they are.
func (f *fleet) Close() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, h := range f.hosts {
		err = errors.Join(err, h.link.Close())
	}
	return err
}
