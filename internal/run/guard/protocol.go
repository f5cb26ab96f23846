// Package guard makes sure that an engine does not outlive its job.
//
// Each engine process runs under a guard: a small process of ours, on the
// engine's own node, whose standard input is a pipe from the worker. When that
// pipe closes, because the worker is done or was killed, the guard ends the
// engine and all its descendants. It ends nothing else.
//
// The two talk in JSON lines. The guard sends its [NodeInfo], the worker answers
// with a [Spec] and later says when the engine is ready, and the guard sends an
// [Exit] when the engine is gone. Being on the node, the guard also samples the
// process's GPUs, and answers who listens on its port.
package guard

import (
	"slices"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
)

// NodeInfo describes the machine that a guard runs on.
type NodeInfo struct {
	Node string `json:"node"`
	// Ports are free TCP ports that no other guard on this node will offer.
	Ports [3]int `json:"ports"`
	// GPUs are the visible ones, if the node has a tool that lists them. Without
	// one, Unlisted has those that its environment names.
	GPUs     []telemetry.GPU `json:"gpus,omitempty"`
	Unlisted []telemetry.GPU `json:"unlisted,omitempty"`
	// RDMA is set if the node has InfiniBand or RoCE devices.
	RDMA bool `json:"rdma,omitempty"`
}

// Share returns count of the listed GPUs from first on, as far as there are any.
func (p NodeInfo) Share(first, count int) []telemetry.GPU { return share(p.GPUs, first, count) }

// Usable is [NodeInfo.Share] with the unlisted GPUs too.
func (p NodeInfo) Usable(first, count int) []telemetry.GPU {
	return share(slices.Concat(p.GPUs, p.Unlisted), first, count)
}

func share(gpus []telemetry.GPU, first, count int) []telemetry.GPU {
	return gpus[min(len(gpus), first):min(len(gpus), first+count)]
}

// DeviceVariables are the variables that restrict a process to some GPUs.
var DeviceVariables = []string{telemetry.CUDAVariable, telemetry.ROCrVariable, telemetry.HIPVariable}

// A Spec is the process that a guard runs.
type Spec struct {
	Command []string `json:"command"`
	// Env is added to the guard's own environment.
	Env map[string]string `json:"env,omitempty"`
	Dir string            `json:"dir"`
	// Log is the file that gets the process's output.
	Log string `json:"log"`
	// Secrets names the variables whose values are kept out of the log.
	Secrets []string `json:"secrets,omitempty"`
	// Cleanup is a command that removes what signals cannot reach: a container.
	Cleanup []string `json:"cleanup,omitempty"`
	// Restore is a command that gives the user the files that a container's root wrote.
	Restore []string `json:"restore,omitempty"`
	// Container is set if a daemon runs the process, which is then no descendant.
	Container *Container `json:"container,omitempty"`
	// InStep is set if Slurm runs the process, as a further step of the guard's job.
	InStep bool `json:"in_step,omitempty"`
	// Relay is the path of a socket, set for a process with a network of its own.
	// The guard then listens on its port for it; see [Relay].
	Relay string `json:"relay,omitempty"`
	// Sampling is nil for a process with no GPUs.
	Sampling *Sampling `json:"sampling,omitempty"`
	Mirror   *Mirror   `json:"mirror,omitempty"`
}

// A Container is one of Docker's or podman's.
type Container struct {
	Runtime string `json:"runtime"`
	Name    string `json:"name"`
}

// What a worker may say after the spec.
const (
	sayReady    = "ready"
	askListener = "listener"
)

// A report is what a guard says after its [NodeInfo]: the exit, more of a mirrored
// file, or else the answer to [askListener].
type report struct {
	Growth          *growth `json:"growth,omitempty"`
	Exit            *Exit   `json:"exit,omitempty"`
	ForeignListener string  `json:"foreign_listener,omitempty"`
}

// Sampling says which GPUs are the process's, and where their samples go.
type Sampling struct {
	File string          `json:"file"`
	GPUs []telemetry.GPU `json:"gpus"`
	// Role is that of a multi-node record, or "".
	Role string `json:"role,omitempty"`
}

// An Exit says how a process ended.
type Exit struct {
	// How completes "the engine ...": "exited with status 1".
	How string `json:"how"`
	// OK is set for status 0.
	OK bool `json:"ok,omitempty"`
	// NotStarted is set if the program could not be run at all.
	NotStarted bool `json:"not_started,omitempty"`
	// Lost is set if the guard itself vanished, as when its node fails.
	Lost bool `json:"lost,omitempty"`
}
