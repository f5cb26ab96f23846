package executor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/infersweep/infersweep/internal/base/shell"
)

// SlurmOptions are what a pool passes to sbatch.
type SlurmOptions struct {
	Partition string `json:"partition,omitempty"`
	Account   string `json:"account,omitempty"`
	QOS       string `json:"qos,omitempty"`
	// GPUType narrows the GPUs asked for, as in --gres=gpu:TYPE:8.
	GPUType string `json:"gpu_type,omitempty"`
	// Raw options come last, and so win over ours.
	Raw []string `json:"raw,omitempty"`
}

// Slurm submits workers as batch jobs, whose ids are the handles. They go on if
// this process dies, and a later one can wait for them. One squeue call a round
// watches all the jobs of a run.
type Slurm struct {
	// Program is the path of the infersweep binary on the nodes.
	Program string
	// Run is the id of the run whose jobs are watched.
	Run int64

	mu      sync.Mutex
	watched map[string]*slurmJob
	polling bool
	hurry   bool // a job is to be cancelled, so the next round should not wait
}

// ErrBusy is the cause of a submission that may succeed later.
var ErrBusy = errors.New("the scheduler is busy")

var (
	jobIDPattern = regexp.MustCompile(`(?m)^(\d+)(;.*)?$`)
	busyPattern  = regexp.MustCompile(`(?i)timed out|unable to contact|temporarily unavailable|MaxSubmit`)
)

// Start submits the task, and returns while it is still in the queue.
func (s *Slurm) Start(ctx context.Context, task Task) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if task.Submitter != nil {
		return s.delegate(context.WithoutCancel(ctx), task)
	}
	script := "#!/bin/sh\nexec " + shell.Line(nil, []string{s.Program, "worker", task.Dir}) + "\n"
	// A submission is never cut short, since its job would be left with no handle.
	out, err := slurmCommand(context.WithoutCancel(ctx), script, "sbatch", s.sbatchArgs(task)...)
	if err != nil && busyPattern.MatchString(err.Error()) {
		return "", fmt.Errorf("%w: %w", ErrBusy, err)
	} else if err != nil {
		return "", err
	}
	id := jobIDPattern.FindStringSubmatch(out)
	if id == nil {
		return "", fmt.Errorf("sbatch gave no job id, but %.200q", out)
	}
	return id[1], nil
}

func (s *Slurm) jobName() string { return "infersweep-" + strconv.FormatInt(s.Run, 10) }

// sbatchArgs returns the options with which a task is submitted.
func (s *Slurm) sbatchArgs(task Task) []string {
	args := []string{
		"--nodes=" + strconv.Itoa(task.Nodes), "--ntasks-per-node=1",
		"--time=" + strconv.Itoa(task.minutes()),
	}
	if task.GPUs > 0 {
		args = append(args, "--gres="+strings.Replace(fmt.Sprintf("gpu:%s:%d", task.Pool.Slurm.GPUType, task.GPUs), "::", ":", 1))
	}
	args = append(args, resourceArgs(task)...)
	if len(task.Pool.OtherNodes) > 0 {
		args = append(args, "--exclude="+strings.Join(task.Pool.OtherNodes, ","))
	}
	for _, option := range [][2]string{{"partition", task.Pool.Slurm.Partition}, {"account", task.Pool.Slurm.Account}, {"qos", task.Pool.Slurm.QOS}} {
		if option[1] != "" {
			args = append(args, "--"+option[0]+"="+option[1])
		}
	}
	// What watching depends on comes after the raw options. Slurm would requeue
	// a job of a failed node in silence; the sweep counts its own retries.
	return append(append(args, task.Pool.Slurm.Raw...),
		"--parsable", "--no-requeue", "--job-name="+s.jobName(), "--comment="+task.Name, "--chdir="+task.Dir,
		"--open-mode=append", "--output="+strings.ReplaceAll(filepath.Join(task.Dir, WorkerLog), "%", "%%"))
}

// resourceArgs asks for CPUs and memory. By default Slurm gives a task one CPU,
// and even an exclusive job only the site's default of memory.
func resourceArgs(task Task) []string {
	var args []string
	// sbatch refuses two ways of asking for the same thing.
	add := func(arg string, rivals ...string) {
		for _, rival := range rivals {
			if slices.ContainsFunc(task.Pool.Slurm.Raw, func(raw string) bool { return strings.HasPrefix(raw, rival) }) {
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
)

// slurmEnvironment returns the variables for a program that talks to Slurm.
func slurmEnvironment(cmd *exec.Cmd) []string {
	return slices.DeleteFunc(cmd.Environ(), func(v string) bool {
		return filterPattern.MatchString(v) || allocationPattern.MatchString(v)
	})
}

// slurmCommand runs one of Slurm's programs. Its error has the program's own words.
func slurmCommand(ctx context.Context, stdin, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of the reach of Ctrl-C
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	cmd.Env = slurmEnvironment(cmd)
	out, err := cmd.Output()
	if words := strings.Join(strings.Fields(stderr.String()), " "); err != nil && words != "" {
		return "", fmt.Errorf("%s: %s", name, strings.TrimPrefix(words, name+": "))
	} else if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return string(out), nil
}
