package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/runfolder"
)

const (
	agentName  = "agent"
	agentReady = "ready\n"
)

// Main is the command `infersweep agent`: all that runs on the far side.
func Main(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) error {
	switch {
	case len(args) == 2 && args[0] == "serve":
		return serve(ctx, args[1], in, out)
	case len(args) == 1 && args[0] == "keep":
		return keep(ctx, in)
	case len(args) > 2 && args[0] == "on":
		return runOnPeer(ctx, args[1], args[2:], in, out, errOut)
	}
	return fmt.Errorf("the agent has no task %q", args)
}

// An agent answers the calls of a link. The calls' types are aliases, since
// net/rpc takes no unexported names.
type agent struct {
	ctx        context.Context
	root, self string
	folders    sync.Mutex // held while the folder of a run is made or removed
}

type none = struct{}

// serve answers in the working folder until its input ends.
func serve(ctx context.Context, hash string, in io.Reader, out io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if got, err := hashFile(self); err != nil {
		return err
	} else if got != hash {
		return errors.Join(errors.New("the copy of infersweep was damaged, and the next try sends it again"), os.Remove(self))
	}
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	if _, err := io.WriteString(out, agentReady); err != nil {
		return err
	}
	return Serve(ctx, root, in, out)
}

// Serve is the agent in the absolute folder root, for a link from [NewDirectLink].
// It returns when its input ends.
func Serve(ctx context.Context, root string, in io.Reader, out io.Writer) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &agent{ctx: ctx, root: root, self: self}
	server := rpc.NewServer()
	if err := server.RegisterName(agentName, a); err != nil {
		return err
	}
	a.pruneBlobs()
	server.ServeConn(agentStream{in, out, cancel})
	return nil
}

// An agentStream ends the calls that wait when the link has gone.
type agentStream struct {
	in io.Reader
	io.Writer
	cancel func()
}

func (s agentStream) Read(data []byte) (int, error) {
	n, err := s.in.Read(data)
	if err != nil {
		s.cancel()
	}
	return n, err
}

func (agentStream) Close() error { return nil }

// A Host is what a far machine says of itself.
type Host struct {
	// Name is the one that its points record.
	Name string
	// Boot differs between machines that have the same name.
	Boot string
	// Root is the absolute path of the link's folder, and Program that of this program there.
	Root, Program string
	// Address is the IP address at which ssh reached it, if that is how it was reached.
	Address string
	GPUs    []telemetry.GPU
	// Runtimes are those of Docker and podman that are installed.
	Runtimes []string
	// NoGPUs says why its GPUs could not be listed, and NoGPUsFix what to do.
	NoGPUs, NoGPUsFix string
}

// Machine returns the host's GPUs.
func (h Host) Machine() executor.Machine {
	m := executor.MachineOf(h.GPUs)
	if h.NoGPUs != "" {
		m.Err = diag.WithFix(errors.New(printable(h.NoGPUs)), "%s", printable(h.NoGPUsFix))
	}
	return m
}

func (a *agent) Describe(_ none, host *Host) (err error) {
	host.Name, host.Root, host.Program = guard.NodeName(), a.root, a.self
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // only Linux has it
	host.Boot = string(boot)
	if ends := strings.Fields(os.Getenv("SSH_CONNECTION")); len(ends) == 4 {
		host.Address = ends[2]
	}
	for _, runtime := range []string{container.Docker, container.Podman} {
		if _, err := exec.LookPath(runtime); err == nil {
			host.Runtimes = append(host.Runtimes, runtime)
		}
	}
	host.GPUs, err = telemetry.Discover(a.ctx)
	if err != nil {
		host.NoGPUs, host.NoGPUsFix = err.Error(), diag.Fix(err)
	}
	return nil
}

func (a *agent) FetchImage(r imageRequest, image *container.Image) (err error) {
	*image, err = r.Settings.Fetch(a.ctx, r.Name, filepath.Join(a.root, "cache", "images"))
	return err
}

func (a *agent) Run(command []string, output *string) error {
	ctx, cancel := context.WithTimeout(a.ctx, time.Minute)
	defer cancel()
	var said, complaints tail
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &said, &complaints, time.Second
	err := cmd.Run()
	*output = string(said)
	if err != nil && len(complaints) > 0 {
		return errors.New(string(complaints))
	}
	return err
}

// A jobID names a job by the folders of its run and of itself.
type jobID = struct{ Run, Job string }

func idOf(task executor.Task) jobID {
	return jobID{filepath.Base(runfolder.RunDirOf(task.Dir)), filepath.Base(task.Dir)}
}

// A site is the folder that holds all of one job on the far side.
type site string

func (a *agent) site(id jobID) site { return site(filepath.Join(a.root, "jobs", id.Run, id.Job)) }

func (s site) path(name string) string { return filepath.Join(string(s), name) }
func (s site) project() string         { return s.path("project") }
func (s site) run() string             { return filepath.Dir(string(s)) }

// jobDir returns the job's folder in the copy of the project.
func (s site) jobDir() string {
	return filepath.Join(s.project(), jobDirInProject(jobID{filepath.Base(s.run()), filepath.Base(string(s))}))
}

func jobDirInProject(id jobID) string {
	return runfolder.JobDir(filepath.Join(runfolder.RunsDir, id.Run), id.Job)
}

// staged reports whether the job's folder is whole. Its job file comes last and goes first.
func (s site) staged() bool {
	_, err := os.Stat(runfolder.JobPath(s.jobDir()))
	return err == nil
}

// AsStaged returns a task as it lies in the folder root of a link that has staged it,
// so that a program there can stage it further.
func AsStaged(root string, task executor.Task) executor.Task {
	s := (&agent{root: root}).site(idOf(task))
	inputs := make([]string, len(task.Inputs))
	for i, input := range task.Inputs {
		inputs[i] = executor.StagedPath(input)
	}
	task.Project, task.Dir, task.Inputs = s.project(), s.jobDir(), inputs
	return task
}
