package sweep

import (
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
)

// checkMPI refuses a job that needs an MPI world which its pool cannot give. Slurm
// makes one, and only pyxis lets a container join it.
func (p *planner) checkMPI(job *Planned) {
	needed := slices.ContainsFunc(job.Launch.Processes, func(process model.Process) bool { return process.MPI != "" })
	offered := kinds.Of(job.Pool).InSlurm && (!job.InContainer() || job.Pool.Container.Runtime == container.Enroot)
	if needed && !offered {
		job.Refused = true
		p.plan.Faults.Add(job.Place(), "no-mpi", fmt.Sprintf("%s has a worker whose nodes are joined by MPI, which pool %q cannot start", job.row.Key, job.Pool.Name),
			"give the pool the executor slurm, with the container runtime enroot or with none; or use workers that fit a node")
	}
}
