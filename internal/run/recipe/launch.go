package recipe

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/result"
)

// A Launch is all that boots an engine. Rows with equal launches can share a boot.
//
// What is known only on the node stands in it as a placeholder, such as ${port}.
// See [Fill].
type Launch struct {
	Engine string `json:"engine"`
	// Endpoint is the URL of an engine that is running already, and then there
	// are no processes.
	Endpoint  string    `json:"endpoint,omitempty"`
	Processes []Process `json:"processes,omitempty"`
	Routes    Routes    `json:"routes"`
	// Secrets names the variables that reach the engine from the user's shell.
	Secrets []string `json:"secrets,omitempty"`
	// ImageShell is set if the engine's image needs its shell's start-up file read.
	ImageShell bool `json:"image_shell,omitempty"`

	// Workspace asks for the job's workspace folder at /workspace, as the working
	// folder. Only a container can give that.
	Workspace bool `json:"workspace,omitempty"`
	// A launch with one of these measures by itself.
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

	Command []string          `json:"command"`
	Env     map[string]string `json:"env,omitempty"`
	// Unset names the variables that it must not inherit.
	Unset []string `json:"unset,omitempty"`
	// Options is the content of the file that ${options_file} names.
	Options pyjson.Object `json:"options,omitempty"`
}

// Name tells the process from the others of its launch.
func (p Process) Name() string {
	if p.Rank > 0 {
		return fmt.Sprintf("%s-rank%d", workerName(p.Role, p.Index), p.Rank)
	}
	return workerName(p.Role, p.Index)
}

func workerName(role string, index int) string {
	if role == RoleRouter {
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

// Record returns the launch as a point keeps it, with the first process of each
// role, or nil for an endpoint.
func (l Launch) Record() *result.Launch {
	if l.SRT != nil {
		return &result.Launch{Command: []string{EngineSrtctl, "apply", "-f", "options.yaml"}, Options: l.SRT.Recipe}
	}
	switch len(l.Processes) {
	case 0:
		return nil
	case 1:
		return &result.Launch{Command: l.Processes[0].Command, Env: l.Processes[0].Env, Options: l.Processes[0].Options}
	}
	record := &result.Launch{}
	for _, p := range l.Processes {
		if p.Index == 0 && p.Rank == 0 {
			record.Roles = append(record.Roles, result.RoleLaunch{Name: p.Role, Command: p.Command, Env: p.Env, Options: p.Options})
		}
	}
	return record
}

// The names of placeholders. One about another process has that process's name
// and a dot before it: ${prefill0.port}.
const (
	LateHost        = "host"
	LatePort        = "port"
	LateAuxPort     = "aux_port"
	LateOptionsFile = "options_file"
	LateSelf        = "infersweep"
)

func placeholder(process, name string) string {
	if process != "" {
		name = process + "." + name
	}
	return "${" + name + "}"
}

// Filled returns the process with [Fill] applied to its command and environment.
func (p Process) Filled(values map[string]string) Process {
	p.Command, p.Env = slices.Clone(p.Command), maps.Clone(p.Env)
	for i, word := range p.Command {
		p.Command[i] = Fill(word, values)
	}
	for name, value := range p.Env {
		p.Env[name] = Fill(value, values)
	}
	return p
}

var placeholderPattern = regexp.MustCompile(`\$\{[\w.-]+\}`)

// Fill replaces the placeholders in text that values has, and leaves other text alone.
func Fill(text string, values map[string]string) string {
	return placeholderPattern.ReplaceAllStringFunc(text, func(match string) string {
		if value, ok := values[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}
