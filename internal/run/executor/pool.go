package executor

import "time"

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
	// MaxTime is the longest that the partition lets a job run; 0 is no limit.
	MaxTime time.Duration `json:"max_time_ns,omitempty"`
	Slurm   SlurmOptions  `json:"slurm,omitzero"`
}
