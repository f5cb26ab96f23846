package model

import (
	"fmt"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

// A Launch is all that boots an engine. Rows with equal launches can share a boot.
//
// What is known only on the node stands in it as a placeholder, such as ${port}.
type Launch struct {
	Engine string `json:"engine"`
	// Endpoint is the URL of an engine that is running already, and then there
	// are no processes.
	Endpoint  string    `json:"endpoint,omitempty"`
	Processes []Process `json:"processes,omitempty"`
	Routes    Routes    `json:"routes"`
	// Billing is set if that endpoint is a hosted API.
	Billing Billing `json:"billing,omitzero"`
	// Frontend names a router that finds its workers by itself. The launch is ready once that lists them all.
	Frontend string `json:"frontend,omitempty"`
	// Secrets names the variables that reach the engine from the user's shell.
	Secrets []string `json:"secrets,omitempty"`
	// ImageShell is set if the engine's image needs its shell's start-up file read.
	ImageShell bool `json:"image_shell,omitempty"`

	// Workspace asks for the job's workspace folder at /workspace, as the working
	// folder. Only a container can give that.
	Workspace bool `json:"workspace,omitempty"`
	// A launch with one of these is not started by our worker.
	Script *Script `json:"script,omitempty"`
	SRT    *SRTJob `json:"srt,omitempty"`
}

// A Process is one program of a launch. The router, if there is one, comes
// last and gets the load.
type Process struct {
	Role string `json:"role"`
	// Index counts the workers of a role. A worker that spans nodes has a
	// process on each, told apart by Rank; only rank 0 serves.
	Index int `json:"index,omitempty"`
	Rank  int `json:"rank,omitempty"`
	// Node counts the job's nodes, and FirstGPU the job's GPUs on that node.
	Node     int `json:"node,omitempty"`
	FirstGPU int `json:"first_gpu,omitempty"`
	GPUs     int `json:"gpus"`
	// MPI is the kind of MPI, as srun names it, that joins the worker's nodes. The
	// command of rank 0 then runs once for each GPU of all of them.
	MPI string `json:"mpi,omitempty"`

	Command []string          `json:"command"`
	Env     map[string]string `json:"env,omitempty"`
	// Unset names the variables that it must not inherit.
	Unset []string `json:"unset,omitempty"`
	// Options is the content of the file that ${options_file} names.
	Options ordered.Object `json:"options,omitempty"`
}

// IsWorker reports whether the process runs the model, as a router and a discovery service do not.
func (p Process) IsWorker() bool { return p.Role != RoleRouter && p.Role != RoleDiscovery }

// Name tells the process from the others of its launch.
func (p Process) Name() string {
	if p.Rank > 0 {
		return fmt.Sprintf("%s-rank%d", WorkerName(p.Role, p.Index), p.Rank)
	}
	return WorkerName(p.Role, p.Index)
}

// WorkerName names a role's worker with this index.
func WorkerName(role string, index int) string {
	if role == RoleRouter || role == RoleDiscovery {
		return role
	}
	return fmt.Sprintf("%s%d", role, index)
}

// Size returns how many nodes the launch needs, and the most GPUs on any of them.
func (l Launch) Size() (nodes, gpus int) {
	if l.SRT != nil {
		return l.SRT.Nodes, l.SRT.GPUs
	}
	nodes = 1
	for _, p := range l.Processes {
		nodes, gpus = max(nodes, p.Node+1), max(gpus, p.FirstGPU+p.GPUs)
	}
	return nodes, gpus
}

// Routes are the paths that an engine serves besides its OpenAI API.
type Routes struct {
	Health  string `json:"health,omitempty"`
	Metrics string `json:"metrics,omitempty"`
	// Reset empties the prefix cache when it is posted to. It is called only
	// before a trace or a dataset, on an engine that has served others.
	Reset string `json:"reset,omitempty"`
	// Version answers with JSON that has a "version" or a "build_info".
	Version string `json:"version,omitempty"`
}

// A Script is one of upstream's, which boots the engine and measures one point
// by itself. The launch's only process runs it.
type Script struct {
	Path string `json:"path"`
	// Digest covers the script, its library and upstream's client.
	Digest string `json:"digest"`
	// NeedsAIPerf is set if the script installs upstream's fork of AIPerf from
	// its submodule, and LacksAIPerf if that is empty too.
	NeedsAIPerf bool `json:"needs_aiperf,omitempty"`
	LacksAIPerf bool `json:"-"`
}

// An SRTJob is a recipe of srt-slurm, which starts the engines and the client in
// a Slurm job of its own. Its launch has no processes.
type SRTJob struct {
	// Recipe is the chosen variant, less its name and concurrencies.
	Recipe ordered.Object `json:"recipe"`
	// SetupScript is the pool's, which takes the place of the recipe's own.
	SetupScript string `json:"setup_script,omitempty"`
	// OurClient is set if srt-slurm runs our worker in place of the recipe's client,
	// which Recipe then lacks.
	OurClient bool `json:"our_client,omitempty"`
	// Nodes is how many the workers take, and GPUs how many on each.
	Nodes int `json:"nodes"`
	GPUs  int `json:"gpus"`
}

// Summary returns the launch as a point keeps it: the command, environment and
// options of each role's first process. A launch of one process names no role. It is
// nil for an endpoint.
func (l Launch) Summary() *Launch {
	summary := &Launch{Engine: l.Engine}
	for _, p := range l.Processes {
		if p.Index == 0 && p.Rank == 0 {
			summary.Processes = append(summary.Processes, Process{Role: p.Role, MPI: p.MPI, Command: p.Command, Env: p.Env, Options: p.Options})
		}
	}
	switch {
	case l.SRT != nil:
		summary.Processes = []Process{{Command: []string{"srtctl", "apply", "-f", "options.yaml"}, Options: l.SRT.Recipe}}
	case len(l.Processes) == 0:
		return nil
	case len(l.Processes) == 1:
		summary.Processes[0].Role = ""
	}
	return summary
}
