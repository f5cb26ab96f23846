package worker

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// CanIsolate reports whether the job's runtime can keep it from the host's IPC
// and, on one node, from its network.
func (j Job) CanIsolate() bool {
	return j.InContainer() && j.Pool.Container.CanIsolate(len(j.Launch.Processes))
}

func (d *deployment) ownNetwork() bool {
	return d.job.Untrusted && d.job.CanIsolate() && d.job.Nodes == 1
}

// isolate changes the container of an untrusted job. With a network of its own,
// it is reached through its guard.
func (d *deployment) isolate(m *member, p *container.Process, spec *guard.Spec) {
	p.Isolated, p.OwnNetwork = true, d.ownNetwork()
	p.Env["HF_HUB_OFFLINE"] = "1" // its cache cannot be written to
	if !p.OwnNetwork {
		return
	}
	spec.Relay = runfolder.ProcessSocketPath(d.dir, m.Name())
	p.Command = slices.Concat([]string{d.self, "guard", "relay", "--", spec.Relay, strconv.Itoa(m.guard.Ports[0])}, p.Command)
	if m != d.members[0] {
		p.Joins = d.containerName(d.members[0])
	}
}

// awaitNetwork returns once the container runs whose network the member joins.
func (d *deployment) awaitNetwork(ctx context.Context, m *member) {
	if !d.ownNetwork() || m == d.members[0] {
		return
	}
	first := guard.Container{Runtime: d.job.Pool.Container.Runtime, Name: d.containerName(d.members[0])}
	for ctx.Err() == nil && first.PID(ctx) == 0 {
		time.Sleep(100 * time.Millisecond)
	}
}
