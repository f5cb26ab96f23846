// Package guard makes sure that an engine does not outlive its job.
//
// Each engine process runs under a guard: a small process of ours, on the
// engine's own node, whose standard input is a pipe from the worker. When that
// pipe closes, because the worker is done or was killed, the guard ends the
// engine and all its descendants. It ends nothing else.
//
// The two talk in JSON lines. The guard sends its [Place], the worker answers
// with a [Spec] and later says when the engine is ready, and the guard sends an
// [Exit] when the engine is gone. Being on the node, the guard also samples the
// process's GPUs.
package guard

import "github.com/infersweep/infersweep/internal/measure/telemetry"

// A Place is where a guard runs.
type Place struct {
	Node string `json:"node"`
	// Ports are free TCP ports that no other guard on this node will offer.
	Ports [2]int `json:"ports"`
	// Devices are the values of the variables that make GPUs visible there.
	Devices map[string]string `json:"devices,omitempty"`
	// GPUs are the visible ones, if the node has a tool that lists them.
	GPUs []telemetry.GPU `json:"gpus,omitempty"`
}

// Share returns count of the GPUs from first on, as far as there are any.
func (p Place) Share(first, count int) []telemetry.GPU {
	return p.GPUs[min(len(p.GPUs), first):min(len(p.GPUs), first+count)]
}

// DeviceVariable returns the variable that restricts a process to some of a vendor's GPUs.
func DeviceVariable(vendor telemetry.Vendor) string {
	if vendor == telemetry.AMD {
		return DeviceVariables[1]
	}
	return DeviceVariables[0]
}

// DeviceVariables are the variables that restrict a process to some GPUs.
var DeviceVariables = []string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}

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
	// Sampling is nil for a process with no GPUs.
	Sampling *Sampling `json:"sampling,omitempty"`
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
