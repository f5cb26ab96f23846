package remote

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// A Member is one machine of a job. Address is the IP address at which the others reach it.
type Member struct {
	Link    *Link
	Address string
}

// An Admission says who gives a job its GPUs.
type Admission int

const (
	// Placed is for a job that a cluster has given its GPUs. It starts at once.
	Placed Admission = iota
	// Shared is for machines with no scheduler. The job waits for the earlier jobs of
	// its run, and reserves its GPUs as a local run does. It does so only after
	// [Link.Await] has been called, so one whose handle was never recorded takes none.
	Shared
)

// A Phase is how far a job has come on a machine.
type Phase int

// The phases.
const (
	Absent Phase = iota
	Staged
	Queued
	Running
	Ended
)

// A State is what a machine knows of a job.
type State struct {
	Phase Phase
	// WaitsFor is as for [executor.Task.Waiting].
	WaitsFor string
	// Outcome is set once the job has ended.
	Outcome executor.Outcome
	// Port is where a member other than the first listens.
	Port int
}

// orders are all that a keeper is told. They hold secrets.
type orders = struct {
	ID        jobID
	Root      string
	Task      executor.Task
	Admission Admission
	// Rank is the keeper's position among the members, and 0 for the one with the worker.
	Rank int
	// Addresses has each member's. Those with a port listen there already.
	Addresses []string
	// Key is the seed of the key by which the members know each other.
	Key []byte
}

// Start starts a job that has been staged on all its members. The first runs the worker.
func Start(ctx context.Context, task executor.Task, members []Member, admission Admission) error {
	o := orders{ID: idOf(task), Admission: admission, Key: make([]byte, ed25519.SeedSize)}
	o.Task = executor.Task{Name: task.Name, GPUs: task.GPUs, OnCPU: task.OnCPU, Pool: task.Pool, TimeLimit: task.TimeLimit, Env: task.Env}
	rand.Read(o.Key)
	for _, m := range members {
		o.Addresses = append(o.Addresses, net.JoinHostPort(m.Address, "0"))
	}
	for rank, m := range slices.Backward(members) {
		o.Rank = rank
		state, err := ask[State](ctx, m.Link, "Start", o)
		if err != nil {
			return err
		}
		if rank > 0 && state.Phase == Ended {
			return fmt.Errorf("%s: %s", m.Link.name, printable(state.Outcome.Problem))
		}
		o.Addresses[rank] = net.JoinHostPort(m.Address, strconv.Itoa(state.Port))
	}
	return nil
}

// State returns the state of a job on its first member.
func (l *Link) State(ctx context.Context, task executor.Task) (State, error) {
	state, err := ask[State](ctx, l, "State", idOf(task))
	return state.printable(), err
}

type awaitRequest = struct {
	ID    jobID
	Known State
}

// Await is [Link.State] that waits up to half a minute for another state than known.
func (l *Link) Await(ctx context.Context, task executor.Task, known State) (State, error) {
	state, err := ask[State](ctx, l, "Await", awaitRequest{idOf(task), known})
	return state.printable(), err
}

func (s State) printable() State {
	s.WaitsFor, s.Outcome.Problem, s.Outcome.Fix = printable(s.WaitsFor), printable(s.Outcome.Problem), printable(s.Outcome.Fix)
	return s
}

// Cancel stops the job on this machine, and returns when it has ended.
func (l *Link) Cancel(ctx context.Context, task executor.Task) error {
	return l.call(ctx, "Cancel", idOf(task), new(none))
}

// Remove stops the job on this machine, and deletes its files there.
func (l *Link) Remove(ctx context.Context, task executor.Task) error {
	return l.call(ctx, "Remove", idOf(task), new(none))
}

// RemoveRun is [Link.Remove] for all that the machine has of the run with this id.
func (l *Link) RemoveRun(ctx context.Context, id string) error {
	return l.call(ctx, "RemoveRun", id, new(none))
}

// What a keeper can be told through its pipe.
const (
	sayGo   = 'g'
	sayStop = 's'
)

// lastInQueue is the file that the run's latest job on this machine holds a lock on.
func (s site) lastInQueue() string { return filepath.Join(s.run(), "last-on-"+guard.NodeName()) }

func (s site) statePath(rank int) string { return s.path(fmt.Sprintf("state-%d.json", rank)) }
func (s site) pipePath(rank int) string  { return s.path(fmt.Sprintf("pipe-%d", rank)) }

// tell writes to a keeper's pipe, and reports whether the keeper lives.
func tell(pipe string, words ...byte) (alive bool) {
	file, err := os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	_, _ = file.Write(words) // it may end meanwhile
	return true
}

func (s site) state(rank int) (State, error) {
	var state State
	err := runfolder.ReadJSON(s.statePath(rank), &state)
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.staged():
		return State{Phase: Staged}, nil
	case errors.Is(err, fs.ErrNotExist):
		return State{Phase: Absent}, nil
	case err != nil || state.Phase == Ended || tell(s.pipePath(rank)):
		return state, err
	}
	if runfolder.ReadJSON(s.statePath(rank), &state) == nil && state.Phase == Ended { // it has just ended
		return state, nil
	}
	return State{Phase: Ended, Outcome: executor.Outcome{Problem: "the job was killed, or its machine was restarted", Machine: true}}, nil
}

// Pause waits for that long, and reports false if ctx ends first.
func Pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

func (a *agent) Start(o orders, state *State) (err error) {
	s := a.site(o.ID)
	*state, err = s.state(o.Rank)
	if err != nil || state.Phase > Staged { // a call whose answer was lost is repeated
		return err
	}
	if state.Phase == Absent {
		return errors.New("the job has not been staged")
	}
	o.Root = a.root
	if err := a.startKeeper(o); err != nil {
		return fmt.Errorf("start the job: %w", err)
	}
	ctx, cancel := context.WithTimeout(a.ctx, time.Minute)
	defer cancel()
	for err == nil && state.Phase == Staged {
		if !Pause(ctx, 5*time.Millisecond) {
			return errors.New("the job did not start")
		}
		*state, err = s.state(o.Rank)
	}
	return err
}

func (a *agent) startKeeper(o orders) error {
	text, err := json.Marshal(o)
	if err != nil {
		return err
	}
	cmd := exec.Command(a.self, "agent", "keep")
	cmd.Stdin, cmd.SysProcAttr = bytes.NewReader(text), &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }() // it outlives the agent if the link is cut
	return nil
}

func (a *agent) State(id jobID, state *State) (err error) {
	*state, err = a.site(id).state(0)
	return err
}

func (a *agent) Await(r awaitRequest, state *State) (err error) {
	s := a.site(r.ID)
	tell(s.pipePath(0), sayGo)
	ctx, cancel := context.WithTimeout(a.ctx, 30*time.Second)
	defer cancel()
	for began := time.Now(); ; {
		*state, err = s.state(0)
		longest := 100 * time.Millisecond
		if state.Phase == Queued { // hundreds may be, beside a measurement
			longest = time.Second
		}
		if err != nil || *state != r.Known || !Pause(ctx, min(10*time.Millisecond+time.Since(began)/10, longest)) {
			return err
		}
	}
}

func (a *agent) Cancel(id jobID, _ *none) error { return a.site(id).stop(a.ctx) }

// stop returns when the job has no keeper on this machine.
func (s site) stop(ctx context.Context) error {
	pipes, _ := fs.Glob(os.DirFS(string(s)), "pipe-*") // the pattern is sound
	for _, name := range pipes {
		for tell(s.path(name), sayStop) {
			if !Pause(ctx, 20*time.Millisecond) {
				return context.Cause(ctx)
			}
		}
	}
	return nil
}

// clear stops the job and deletes its files.
func (s site) clear(ctx context.Context) error {
	if err := s.stop(ctx); err != nil {
		return err
	}
	if err := os.RemoveAll(runfolder.JobPath(s.jobDir())); err != nil {
		return err
	}
	return os.RemoveAll(string(s))
}

func (a *agent) Remove(id jobID, _ *none) error {
	s := a.site(id)
	if err := s.clear(a.ctx); err != nil {
		return err
	}
	a.folders.Lock()
	defer a.folders.Unlock()
	if left, _ := os.ReadDir(s.run()); slices.ContainsFunc(left, fs.DirEntry.IsDir) {
		return nil
	}
	// Another host that shares this disk may be adding a job, which then keeps the folder.
	_, _ = os.Remove(s.lastInQueue()), os.Remove(s.run())
	return nil
}

func (a *agent) RemoveRun(id string, _ *none) (err error) {
	run := a.site(jobID{Run: id, Job: "any"}).run()
	entries, _ := os.ReadDir(run) // it has usually gone with its last job
	for _, e := range entries {
		if e.IsDir() {
			err = errors.Join(err, a.site(jobID{id, e.Name()}).clear(a.ctx))
		}
	}
	return errors.Join(err, os.RemoveAll(run))
}
