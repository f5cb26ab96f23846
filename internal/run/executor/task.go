// Package executor starts `infersweep worker JOB` somewhere that has the GPUs
// which the job needs, and then watches or cancels it. It does nothing else:
// the worker boots and measures, and queueing on a cluster belongs to Slurm.
//
// An executor only ever watches or ends what a handle of its own names.
package executor

import "time"

// WorkerLog is the file in a job's folder that gets the worker's own output.
const WorkerLog = "worker.log"

// A Task is a job as an executor sees it.
type Task struct {
	Name string
	// Dir is the absolute path of the job's folder.
	Dir string
	// Nodes is how many machines the job needs, and GPUs how many on each.
	Nodes, GPUs int
	// OnCPU is set for a real engine that computes without a GPU.
	OnCPU bool
	Pool  Pool
	// Waiting, if set, is told whose job this one waits for.
	Waiting func(holder string)
	// TimeLimit is the sum of the deadlines of the job's phases.
	TimeLimit time.Duration
	// Submitter, if set, is run in place of sbatch. Only Slurm takes one.
	Submitter *Submitter
}

func (t Task) minutes() int { return int((t.TimeLimit + time.Minute - 1) / time.Minute) }

// An Outcome is how a worker ended, as seen from outside. The zero value is an
// orderly end, whether or not the job succeeded.
type Outcome struct {
	// Problem says what happened to the worker.
	Problem string
	// Machine is set if the problem is the machine's, so that another try may succeed.
	Machine bool
	// Exited is set if the job's own program gave up, with a status that is not 0.
	Exited bool
}
