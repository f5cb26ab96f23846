// Package slurm submits workers as batch jobs, whose ids are the handles. They go
// on if this process dies, and a later one can wait for them. One squeue call a
// round watches all the jobs of a run. The nodes must share the project's disk.
package slurm

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// Kind is the executor "slurm".
var Kind = executor.Kind{
	Name:   "slurm",
	Traits: executor.Traits{SameDisk: true, Detached: true, PinsNode: true, InSlurm: true},
	New: func(runID int64, _ executor.Machine) executor.Executor {
		return &cluster{runID: runID, fastestPoll: 500 * time.Millisecond}
	},
	Fields:          []string{"partition", "account", "qos", "gpu-type", "sbatch-options"},
	ReadOptions:     readOptions,
	WithoutQueueing: withoutQueueing,
	Nodes:           allocatedNodes,
	Variables:       []string{"SLURM_CONF"},
	Client:          &executor.Client{Title: "Slurm", Program: "sbatch", Fix: "to use a cluster, run infersweep on its login node"},
}

type cluster struct {
	// runID names the jobs that are watched.
	runID int64
	// fastestPoll is the least time between two calls of squeue.
	fastestPoll time.Duration

	staging  sync.Mutex
	programs map[string]string // the path of the copy that the nodes run, by the pool's processor

	mu      sync.Mutex
	watched map[string]*watchedJob
	polling bool
	hurry   bool // a job is to be cancelled, so the next round should not wait
}

var (
	jobIDPattern = regexp.MustCompile(`(?m)^(\d+)(;.*)?$`)
	busyPattern  = regexp.MustCompile(`(?i)timed out|unable to contact|temporarily unavailable|MaxSubmit`)
)

// Start submits the task, and returns while it is still in the queue.
func (s *cluster) Start(ctx context.Context, task executor.Task) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	var options Options
	if err := task.Pool.ReadOptions(&options); err != nil {
		return "", err
	}
	if task.Submitter != nil {
		return s.delegate(context.WithoutCancel(ctx), task, options)
	}
	// A submission is never cut short, since its job would be left with no handle.
	out, err := command(context.WithoutCancel(ctx), s.workerScript(task), "sbatch", s.sbatchArgs(task, options)...)
	switch {
	case err == nil:
	case busyPattern.MatchString(err.Error()):
		return "", fmt.Errorf("%w: %w", executor.ErrBusy, err)
	case asksTooMuch.MatchString(err.Error()):
		return "", fmt.Errorf("%w: %w", executor.ErrInfeasible, err)
	default:
		return "", err
	}
	id := jobIDPattern.FindStringSubmatch(out)
	if id == nil {
		return "", fmt.Errorf("sbatch gave no job id, but %.200q", out)
	}
	return id[1], nil
}

func (s *cluster) workerScript(task executor.Task) string {
	s.staging.Lock()
	defer s.staging.Unlock()
	return "#!/bin/sh\nexec " + shell.Line(nil, []string{s.programs[task.Pool.Processor], "worker", task.Dir}) + "\n"
}

func (s *cluster) jobName() string { return "infersweep-" + strconv.FormatInt(s.runID, 10) }

// minutes returns the task's time limit, rounded up.
func minutes(task executor.Task) int { return int((task.TimeLimit + time.Minute - 1) / time.Minute) }

// sbatchArgs returns the options with which a task is submitted.
func (s *cluster) sbatchArgs(task executor.Task, options Options) []string {
	args := []string{
		"--nodes=" + strconv.Itoa(task.Nodes), "--ntasks-per-node=1",
		"--time=" + strconv.Itoa(minutes(task)),
	}
	if task.GPUs > 0 {
		args = append(args, "--gres="+strings.Replace(fmt.Sprintf("gpu:%s:%d", options.GPUType, task.GPUs), "::", ":", 1))
	}
	args = append(args, resourceArgs(task, options)...)
	if len(task.Pool.OtherNodes) > 0 {
		args = append(args, "--exclude="+strings.Join(task.Pool.OtherNodes, ","))
	}
	for _, option := range [][2]string{{"partition", options.Partition}, {"account", options.Account}, {"qos", options.QOS}} {
		if option[1] != "" {
			args = append(args, "--"+option[0]+"="+option[1])
		}
	}
	args = append(args, options.Raw...)
	if task.Pool.Node != "" {
		args = append(args, "--nodelist="+task.Pool.Node)
	}
	// What watching depends on comes after the raw options. Slurm would requeue
	// a job of a failed node in silence; the sweep counts its own retries.
	return append(args,
		"--parsable", "--no-requeue", "--job-name="+s.jobName(), "--comment="+task.Name, "--chdir="+task.Dir,
		"--open-mode=append", "--output="+strings.ReplaceAll(runfolder.WorkerLogPath(task.Dir), "%", "%%"))
}

// resourceArgs asks for CPUs and memory. By default Slurm gives a task one CPU,
// and even an exclusive job only the site's default of memory.
func resourceArgs(task executor.Task, options Options) []string {
	var args []string
	// sbatch refuses two ways of asking for the same thing.
	add := func(arg string, rivals ...string) {
		for _, rival := range rivals {
			if slices.ContainsFunc(options.Raw, func(raw string) bool { return strings.HasPrefix(raw, rival) }) {
				return
			}
		}
		args = append(args, arg)
	}
	memory := []string{"--mem=", "--mem-per-"}
	if !task.Pool.Pack || task.GPUs > 0 && task.GPUs == task.Pool.Share.OfGPUs {
		add("--exclusive")
		add("--mem=0", memory...)
		return args
	}
	if cpus := task.GPUs * task.Pool.Share.CPUs; cpus > 0 {
		add("--cpus-per-task="+strconv.Itoa(cpus), "--cpus-per-")
	}
	if size := task.GPUs * task.Pool.Share.MemoryMiB; size > 0 {
		add("--mem="+strconv.Itoa(size)+"M", memory...)
	}
	return args
}

var (
	// filterPattern matches variables such as SQUEUE_STATES, which would hide jobs from us.
	filterPattern = regexp.MustCompile(`^(SQUEUE|SCANCEL|SINFO)_`)
	// allocationPattern matches the sizes and bindings that a shell inside a Slurm
	// job has. sbatch passes them on, and the new job's srun takes them for options:
	// with SLURM_CPUS_PER_TASK, a step of an exclusive job gets one CPU.
	allocationPattern = regexp.MustCompile(`^(SLURM|SRUN)_(CPUS_PER_|CPU_BIND|MEM_PER_|MEM_BIND|GPUS|GPU_BIND|TRES_|NTASKS|NPROCS=|THREADS_PER_CORE=|STEP_GRES=|EXACT=)`)
	// exportPattern matches the variables by which some sites keep the environment from
	// a job or its steps. The worker would lose its secrets, and the place of the weights.
	exportPattern = regexp.MustCompile(`^(SBATCH_EXPORT|(SLURM|SRUN)_EXPORT_ENV)=`)
)

// environment returns the variables for a program that talks to Slurm.
func environment(cmd *exec.Cmd) []string {
	return slices.DeleteFunc(cmd.Environ(), func(v string) bool {
		return filterPattern.MatchString(v) || allocationPattern.MatchString(v) || exportPattern.MatchString(v)
	})
}

// command runs one of Slurm's programs. Its error quotes the program's standard error.
func command(ctx context.Context, stdin, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of the reach of Ctrl-C
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	cmd.Env = environment(cmd)
	out, err := cmd.Output()
	if words := strings.Join(strings.Fields(stderr.String()), " "); err != nil && words != "" {
		return "", fmt.Errorf("%s: %s", name, strings.TrimPrefix(words, name+": "))
	} else if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return string(out), nil
}
