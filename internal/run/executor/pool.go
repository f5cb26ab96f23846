package executor

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// A Pool is a runner label, and how its jobs are run.
type Pool struct {
	Name     string `json:"name"`
	Executor string `json:"executor"`
	// GPUsPerNode is 0 where it is left to be found out.
	GPUsPerNode int `json:"gpus_per_node,omitempty"`
	// Pack lets jobs share a machine. Neighbours disturb each other, so every
	// point of such a pool says that it was packed.
	Pack bool `json:"pack,omitempty"`
	// MaxJobs bounds the jobs that are queued or running at once; 0 is no bound.
	MaxJobs int `json:"max_jobs,omitempty"`
	// NoFetch leaves images, weights and tokenizers to the nodes, for a cluster
	// whose caches the submitting machine cannot see.
	NoFetch   bool               `json:"no_fetch,omitempty"`
	Container container.Settings `json:"container,omitzero"`
	// MaxTime is the longest that the pool lets a job run; 0 is no limit.
	MaxTime time.Duration `json:"max_time_ns,omitempty"`
	// Share is what a packed job on a cluster asks for with each GPU.
	Share Share `json:"share,omitzero"`
	// Processor is set if the nodes run another build of this program than this machine does.
	Processor string `json:"processor,omitempty"`
	// OtherNodes are those of the pool that cannot run the worker's build.
	OtherNodes []string `json:"other_nodes,omitempty"`
	// Node, if set, is the only one that may run the job. It needs [Traits.PinsNode].
	Node   string           `json:"node,omitempty"`
	Srtctl srtslurm.Options `json:"srtctl,omitzero"`
	// Options are the settings that only the pool's executor understands. In a
	// job's file they lie under the executor's name.
	Options json.RawMessage `json:"-"`
}

// WithOptions returns the pool with its executor's own settings, which must be plain data.
func (p Pool) WithOptions(options any) Pool {
	p.Options, _ = json.Marshal(options)
	if string(p.Options) == "{}" {
		p.Options = nil
	}
	return p
}

// ReadOptions reads what [Pool.WithOptions] was given.
func (p Pool) ReadOptions(into any) error {
	if p.Options == nil {
		return nil
	}
	if err := json.Unmarshal(p.Options, into); err != nil {
		return fmt.Errorf("read the options of pool %q: %w", p.Name, err)
	}
	return nil
}

// plainPool is a [Pool] without its JSON methods.
type plainPool Pool

// MarshalJSON writes the pool as a job's file has it.
func (p Pool) MarshalJSON() ([]byte, error) {
	common, err := json.Marshal(plainPool(p))
	if err != nil || p.Options == nil {
		return common, err
	}
	own, err := json.Marshal(map[string]json.RawMessage{p.Executor: p.Options})
	if err != nil {
		return nil, err
	}
	return slices.Concat(common[:len(common)-1], []byte(","), own[1:]), nil // two objects become one
}

// UnmarshalJSON reads the pool from a job's file.
func (p *Pool) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(data, (*plainPool)(p)), json.Unmarshal(data, &fields)); err != nil {
		return err
	}
	if options := fields[p.Executor]; options != nil {
		*p = p.WithOptions(options)
	}
	return nil
}

// A Share is the part of a node that goes with each of its GPUs, on the nodes
// that have least. What the cluster does not say is 0.
type Share struct {
	CPUs      int `json:"cpus,omitempty"`
	MemoryMiB int `json:"memory_mib,omitempty"`
	// OfGPUs is the most GPUs that a node has.
	OfGPUs int `json:"of_gpus,omitempty"`
}
