package executor

import (
	"time"

	"github.com/infersweep/infersweep/internal/run/container"
)

// The executors that a pool can name.
const (
	KindLocal = "local"
	KindSlurm = "slurm"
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
	// MaxTime is the longest that the partition lets a job run; 0 is no limit.
	MaxTime time.Duration `json:"max_time_ns,omitempty"`
	// Share is what a packed job on Slurm asks for with each GPU.
	Share Share `json:"share,omitzero"`
	// OtherNodes are those of the partition that cannot run this program.
	OtherNodes []string      `json:"other_nodes,omitempty"`
	Slurm      SlurmOptions  `json:"slurm,omitzero"`
	Srtctl     SrtctlOptions `json:"srtctl,omitzero"`
}

// SrtctlOptions are what a pool passes to srtctl.
type SrtctlOptions struct {
	// SetupScript names a file in configs/ of the srt-slurm clone, which runs before each worker.
	SetupScript string `json:"setup_script,omitempty"`
	// NoPreflight skips the check that the model and the image exist on the login node.
	NoPreflight bool `json:"no_preflight,omitempty"`
}
