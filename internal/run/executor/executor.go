// Package executor says what it takes to run `infersweep worker JOB` in some
// place. Each kind of place has a package below this one, and a line in the
// table of package kinds. No other package knows one kind from another: it asks
// the kind's [Traits], or the executor's [Description] of a pool.
//
// A job need not share a disk with the run. What it reads gets there through
// [Executor.Stage], and what it writes comes back through [Executor.Collect].
package executor

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/run/container"
)

// An Executor runs the jobs of all the pools of one kind, for one run. It only
// ever watches or ends a job that a handle of its own names.
//
// Calls for different jobs overlap. For one job, Collect may overlap with Wait
// and Cancel, and nothing else does.
type Executor interface {
	// Describe finds out what machines a pool has. It starts nothing.
	Describe(ctx context.Context, pool Pool) (Description, error)
	// Stage puts the worker program, the task's inputs and a copy of the job's
	// folder where the job will run. The copy replaces that of an earlier try.
	Stage(ctx context.Context, task Task) error
	// Start returns once the staged job is accepted, which may be long before it
	// runs. The handle is kept in the run's events, so it outlives this process.
	Start(ctx context.Context, task Task) (handle string, err error)
	// Wait blocks until the job ends, and reports how. It fails only when ctx
	// ends, which leaves the job running.
	Wait(ctx context.Context, task Task) (Outcome, error)
	// Collect makes the job's folder a copy of the one that the worker writes. It
	// is called up to ten times a second while the job is live, and once more after
	// Wait. Each file appears whole, a point's record after the point's other
	// files, and the job's status after all that it names.
	Collect(ctx context.Context, task Task) error
	// Cancel ends the job. A job that has already ended is not an error.
	Cancel(ctx context.Context, task Task) error
}

// A Releaser is an executor that keeps something of a job until it is told that
// the job's files are safe. One that is also an [io.Closer] is closed after its last job.
type Releaser interface {
	// Release deletes what is left of a job that has ended and been collected. After
	// it, Collect must change nothing, and Wait must return at once.
	Release(ctx context.Context, task Task) error
}

// A Cleaner is an executor that keeps something for a whole run in each pool.
type Cleaner interface {
	// Clean is called for each of the run's pools when the run ends with all its jobs
	// collected, even if this process has started none.
	Clean(ctx context.Context, pool Pool) error
}

// ErrBusy is the cause of a start that may succeed later.
var ErrBusy = errors.New("the scheduler is busy")

// A Kind is what a pool names as its executor.
type Kind struct {
	Name string
	Traits
	// New returns an executor. The id is 0 if it will only describe pools.
	New func(runID int64, here Machine) Executor

	// Fields are the settings that only its pools have, and ReadOptions reads them
	// into a value for [Pool.WithOptions]. Both are nil if there are none.
	Fields      []string
	ReadOptions func(*yamlnode.Fields) any
	// WithoutQueueing drops the options that only decide how long a job waits, or
	// which node it gets. It is nil if there are none.
	WithoutQueueing func(Pool) Pool
	// Nodes is called in a worker, and returns the machines of its job, the
	// worker's own first. It is nil if no job can have more than one.
	Nodes func(context.Context) ([]Node, error)
	// Run, if set, runs a short command on all the machines of a pool, outside any
	// job. It returns the first one's output.
	Run func(ctx context.Context, pool Pool, command ...string) (string, error)
	// FetchImage, if set, gets an image onto all the machines of a pool, which then
	// hold the same bytes under its name.
	FetchImage func(ctx context.Context, pool Pool, name string) (container.Image, error)
	// Manifests, if set, returns what would be sent to a cluster for the task, as JSON.
	Manifests func(context.Context, Task) ([]json.RawMessage, error)
	// Variables are those of the environment that it reads. None holds a secret.
	Variables []string
	// Client is what this machine must have to reach the pools, if anything.
	Client *Client
}

// Traits say how the jobs of a kind relate to the process that runs the sweep.
// The zero value promises nothing.
type Traits struct {
	// SameMachine is set if jobs use this machine's GPUs, programs and container
	// images. All such pools take turns on the one machine.
	SameMachine bool
	// SameDisk is set if jobs see the files that this process does, the Hub cache
	// included. Otherwise weights and images are fetched where the job runs.
	SameDisk bool
	// Detached is set if a job goes on when this process dies, so that a later one
	// can attach to it. Such a job may wait in a queue after it was accepted.
	Detached bool
	// PinsNode is set if [Pool.Node] is obeyed.
	PinsNode bool
	// InImage is set if the worker itself runs in the job's image, with no container runtime of ours.
	InImage bool
	// InSlurm is set if a job is a Slurm allocation, which srtctl and pyxis need.
	InSlurm bool
}

// A Client is the program through which an executor reaches its pools.
type Client struct {
	// Title names the place to a person, and Fix says what to do without the program.
	Title, Program, Fix string
}

// UnknownNodes is the size of a pool whose machines cannot be counted. It refuses no job.
const UnknownNodes = math.MaxInt32

// A Description is what an executor found a pool to hold.
type Description struct {
	// Nodes may be [UnknownNodes].
	Nodes int
	// GPUsPerNode is that of the nodes that have most, or 0 if none were found.
	GPUsPerNode int
	// Machine has a node's GPUs, if they can be listed from here.
	Machine Machine
	// UnknownGPUs, with its fix, says why a cluster's GPUs cannot be named. It may
	// come with an error, where the pool's settings must choose among them.
	UnknownGPUs error
	// MaxTime and Share are as in a [Pool].
	MaxTime time.Duration
	Share   Share
	// Processor is as in a [Pool].
	Processor string
	// OtherProcessors has the processor of each node that cannot run the worker's build,
	// by the node's name.
	OtherProcessors map[string]string
	// TooSmallFix says what to do about a job that needs more than the pool has.
	TooSmallFix string
	// Runtimes are the container runtimes for an image, should the pool name none.
	Runtimes []string
	// Missing says what jobs there would lack, each with its fix.
	Missing []error
}

// A Task is a job as an executor sees it.
type Task struct {
	Name string
	// Handle is what Start returned for the job's latest try.
	Handle string
	// Project is the absolute path of the project, and Dir that of the job's folder
	// within it. A staged job lies at the same place in a folder that stands for
	// the project.
	Project, Dir string
	// Inputs are the files and folders outside Dir that the job reads, by the paths
	// that it uses. A relative one starts at the project. See [StagedPath].
	Inputs []string
	// Env has the variables of this process that the job needs. Some are secrets, so
	// they must reach no command line, manifest or file.
	Env map[string]string
	// Nodes is how many machines the job needs, and GPUs how many on each.
	Nodes, GPUs int
	// OnCPU is set for a real engine that computes without a GPU.
	OnCPU bool
	Pool  Pool
	// Image is the name of the row's image.
	Image string
	// Waiting, if set, is told by Start or Wait what the job waits for, in words that
	// complete "waiting for".
	Waiting func(reason string) `json:"-"`
	// CheckRecord, if set, says why a record that comes from another disk must not be
	// put into Dir under its name. Collect asks it once the point's other files are there.
	CheckRecord func(name string, data []byte) error `json:"-"`
	// TimeLimit is the sum of the deadlines of the job's phases.
	TimeLimit time.Duration
	// Submitter, if set, starts the job in place of a worker. It needs [Traits.InSlurm].
	Submitter *Submitter
}

// A Submitter is a program that calls sbatch itself, once, and then prints
// "Job ID submitted".
type Submitter struct {
	Command []string
	Dir     string
	// Env is added to the environment.
	Env []string
	// WorkerScript, if set, is where the executor writes a script that runs the job's worker.
	WorkerScript string
	// Secrets names the variables whose values are kept out of its log.
	Secrets []string
}

// An Outcome is how a worker ended, as seen from outside. The zero value is an
// orderly end, whether or not the job succeeded.
type Outcome struct {
	// Problem says what happened to the worker.
	Problem string
	// Fix says what to do about it, if that is known.
	Fix string
	// Machine is set if the problem is the machine's, so that another try may succeed.
	Machine bool
	// Exited is set if the job's own program gave up, with a status that is not 0.
	Exited bool
	// Infeasible is set if the pool cannot run the job as it is planned: its image
	// does not start there, or it needs more than one job may have.
	Infeasible bool
}

// ErrInfeasible is to a job that never started what [Outcome.Infeasible] is to one that did.
var ErrInfeasible = errors.New("the pool cannot run the job")

// Err returns the problem and its fix as the error of a job that did not start.
func (o Outcome) Err() error { return diag.WithFix(outcomeError{o}, "%s", o.Fix) }

type outcomeError struct{ outcome Outcome }

func (e outcomeError) Error() string { return e.outcome.Problem }

func (e outcomeError) Is(target error) bool { return e.outcome.Infeasible && target == ErrInfeasible }

// A Node is one machine of a running job.
type Node struct {
	// Address is the IP address at which the job's other nodes reach it.
	Address string
	// Prefix goes before a command to run it there.
	Prefix []string
	// OwnDisk is set if the worker cannot read the files that are written there.
	OwnDisk bool
}
