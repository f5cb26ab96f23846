package depot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/run/executor/remote"
)

const (
	// gatherRounds is how often a job's pods take GPUs and give them back before it fails.
	gatherRounds = 6
	// collectInterval is the time between two copies of a running job's files.
	collectInterval = 200 * time.Millisecond
)

var replaced = Exit{ExitMachine, "this try of the job is over"}

// A try is one Job.
type try struct {
	Ticket
	revoke  func()
	callers chan caller
	// exit is for all its pods, and may be read once ended is closed.
	exit  Exit
	ended chan struct{}
}

// A caller is a pod that waits for an answer.
type caller struct {
	net.Conn
	address   string
	dismissed chan struct{}
}

// answer tells the pod to exit, or with status 0 to go on. One that has gone shows later.
func (c caller) answer(exit Exit) { _ = json.NewEncoder(c).Encode(exit) }

func dismiss(pods []caller) {
	for _, c := range pods {
		close(c.dismissed)
	}
}

func (t *try) run(ctx context.Context) {
	defer close(t.ended)
	defer t.revoke()
	defer clear(t.Task.Env)
	for round := 1; ; round++ {
		pods := t.gather(ctx)
		came := fmt.Sprintf("only %d of the job's %d pods had started after %v", len(pods), t.Task.Nodes, t.Gather)
		switch {
		case ctx.Err() != nil:
			t.exit = replaced
		case len(pods) == t.Task.Nodes:
			t.exit = t.drive(ctx, pods)
			dismiss(pods)
			return
		case round < gatherRounds:
			t.exit = Exit{ExitIncomplete, came + ", so this one gives its GPUs back"}
		default:
			t.exit = Exit{1, fmt.Sprintf("%s, %d times; give the pool a queue, or more gather-seconds", came, round)}
		}
		for _, c := range pods {
			c.answer(t.exit)
		}
		dismiss(pods)
		if t.exit.Status != ExitIncomplete {
			return
		}
	}
}

// gather returns all the job's pods, or those that have called in time.
func (t *try) gather(ctx context.Context) (pods []caller) {
	var overdue <-chan time.Time
	for len(pods) < t.Task.Nodes {
		select {
		case c := <-t.callers:
			pods = append(pods, c)
		case <-overdue:
			return pods
		case <-ctx.Done():
			return pods
		}
		if overdue == nil {
			overdue = time.After(t.Gather)
		}
	}
	return pods
}

// drive returns when the job has ended and its files are in the depot.
func (t *try) drive(ctx context.Context, pods []caller) Exit {
	var members []remote.Member
	for _, c := range pods {
		c.answer(Exit{})
		members = append(members, remote.Member{Link: remote.NewDirectLink("the pod at "+c.address, c), Address: c.address})
	}
	err := t.start(ctx, members)
	if err == nil {
		err = t.follow(ctx, members[0].Link)
	}
	if exit, ok := errors.AsType[Exit](err); ok || err == nil {
		return exit
	}
	return Exit{ExitMachine, err.Error()}
}

func (t *try) start(ctx context.Context, members []remote.Member) error {
	for _, m := range members {
		host, err := m.Link.Describe(ctx)
		if err != nil {
			return err
		}
		// A user who may not list the nodes learns only here what they have.
		gpu, label := host.Machine().Name, t.Task.Pool.Name
		if t.Task.GPUs > 0 && hardware.Mislabels(label, gpu) {
			return Exit{1, fmt.Sprintf("the GPUs of node %s are %s, and points of pool %q would be mislabelled; give the pool a node-selector", host.Name, gpu, label)}
		}
		if err := m.Link.Stage(ctx, t.Task); err != nil {
			return err
		}
	}
	return remote.Start(ctx, t.Task, members, remote.Placed)
}

// follow copies the job's files until it has ended.
func (t *try) follow(ctx context.Context, first *remote.Link) error {
	for lastTries := 3; remote.Pause(ctx, collectInterval); {
		state, err := first.State(ctx, t.Task)
		if err != nil {
			return err
		}
		err = first.Collect(ctx, t.Task) // a file may be replaced under a job that runs
		switch outcome := state.Outcome; {
		case state.Phase != remote.Ended:
		case err != nil && lastTries > 0:
			lastTries--
		case err != nil:
			return err
		case outcome.Problem == "":
			return nil
		case outcome.Machine:
			return Exit{ExitMachine, outcome.Problem}
		default:
			return Exit{1, outcome.Problem}
		}
	}
	return replaced
}
