// Package container gets images, and writes the command that runs an engine in
// one, for Docker, podman, Apptainer, and enroot by way of pyxis.
//
// A container shares the host's network unless it is isolated, and sees the
// host's folders at the same paths, so a launch reads the same inside and out.
// No command line ever holds a secret's value.
package container

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/run/guard"
)

// The runtimes.
const (
	Docker    = "docker"
	Podman    = "podman"
	Apptainer = "apptainer"
	Enroot    = "enroot"
)

// NoImage is the image of a config that runs outside any container.
const NoImage = "none"

// Settings are a pool's way of running containers. The zero value runs none.
type Settings struct {
	Runtime string `json:"runtime,omitempty"`
	// Mounts are the user's own, each SOURCE:TARGET or SOURCE:TARGET:ro.
	Mounts []string `json:"mounts,omitempty"`
	// ShmSize gives Docker and podman shared memory of their own, in place of the host's.
	ShmSize string `json:"shm_size,omitempty"`
	// Options go to the runtime after ours.
	Options []string `json:"options,omitempty"`
}

// CanMount reports whether the runtime's options can name this path.
func (s Settings) CanMount(path string) bool {
	return !strings.Contains(path, ":") && (s.Runtime == Docker || s.Runtime == Podman || !strings.Contains(path, ","))
}

// A Process is what to run in a container.
type Process struct {
	// Name is the container's, and must be this process's alone.
	Name  string
	Image Image
	// Node is the Slurm node that it runs on.
	Node string
	// Tasks, if set, are the options of srun that run it on several nodes instead. Only enroot can.
	Tasks   []string
	Command []string
	Env     map[string]string
	// Secrets names the variables that are passed on from this process's environment.
	Secrets []string
	Dir     string
	Mounts  []string
	// GPUs are shown to the process, unless its Env says which it has.
	GPUs []telemetry.GPU
	// RDMA passes on the node's InfiniBand and RoCE devices.
	RDMA bool
	// Script is set for one of upstream's scripts, which install packages.
	Script bool
	// Isolated keeps the process from the host's IPC, and from writing to the
	// pool's mounts. With OwnNetwork it has nothing but a loopback of its own.
	Isolated, OwnNetwork bool
	// Joins names the container whose IPC and network this isolated one shares.
	Joins string
}

// A Wrapped process runs on the host.
type Wrapped struct {
	Command []string
	Env     map[string]string
	// Cleanup removes the container, if it can outlive the command.
	Cleanup []string
}

// Wrap returns what runs p in a container.
func (s Settings) Wrap(p Process) Wrapped {
	if p.Isolated {
		s = s.isolated()
	}
	p.Mounts = slices.Concat(p.Mounts, s.Mounts)
	p.Secrets = slices.DeleteFunc(slices.Clone(p.Secrets), func(name string) bool { return os.Getenv(name) == "" })
	env := s.devices(p)
	maps.Copy(env, p.Env)
	p.Env = env
	switch s.Runtime {
	case Apptainer:
		return s.apptainer(p)
	case Enroot:
		return s.pyxis(p)
	}
	return s.docker(p)
}

// devices returns the variables that name the process's GPUs in its container.
func (s Settings) devices(p Process) map[string]string {
	if len(p.GPUs) > 0 && p.GPUs[0].Vendor == telemetry.NVIDIA && !s.InFiles() {
		return telemetry.Environment(telemetry.Renumbered(p.GPUs)) // it is given no others
	}
	env := telemetry.Environment(p.GPUs)
	if rocr := env[telemetry.ROCrVariable]; p.Script && rocr != env[telemetry.HIPVariable] {
		// Scripts copy ROCr's list into HIP's, which would then pick from it a second time.
		return map[string]string{telemetry.HIPVariable: rocr, telemetry.CUDAVariable: rocr}
	}
	return env
}

// docker also serves podman, which takes the same options but for NVIDIA's GPUs.
func (s Settings) docker(p Process) Wrapped {
	args := []string{s.Runtime, "run", "--rm", "--pull=never", "--name=" + p.Name, "--label=infersweep"}
	args = slices.Concat(args, s.namespaces(p), []string{"--workdir=" + p.Dir})
	var ids []string
	for _, gpu := range p.GPUs {
		ids = append(ids, gpu.UUID)
	}
	switch {
	case len(ids) == 0:
	case p.GPUs[0].Vendor == telemetry.AMD:
		args = append(args, "--device=/dev/kfd", "--device=/dev/dri", "--group-add=video", "--security-opt=seccomp=unconfined")
	case s.Runtime == Docker:
		args = append(args, `--gpus="device=`+strings.Join(ids, ",")+`"`) // Docker reads this value as CSV
	default:
		args = append(args, prefixed("--device=nvidia.com/gpu=", ids)...)
	}
	if p.RDMA {
		args = append(args, "--device="+guard.RDMADevices, "--cap-add=IPC_LOCK")
	}
	if p.RDMA && s.Runtime == Docker { // rootless podman cannot raise a limit
		args = append(args, "--ulimit=memlock=-1")
	}
	args = append(args, prefixed("--volume=", p.Mounts)...)
	args = append(args, prefixed("--env=", slices.Concat(assignments(p.Env), p.Secrets))...)
	cleanup := []string{s.Runtime, "rm", "--force", p.Name}
	if s.Runtime == Podman {
		cleanup = append(cleanup, "--time=0")
	}
	return Wrapped{Command: slices.Concat(args, s.Options, []string{"--entrypoint=" + p.Command[0], p.Image.Ref}, p.Command[1:]), Cleanup: cleanup}
}

func (s Settings) apptainer(p Process) Wrapped {
	home := []string{"--no-home"}
	if dir := p.Env["HOME"]; dir != "" { // which Apptainer takes in no other way
		home = []string{"--home", dir}
		delete(p.Env, "HOME")
	}
	args := slices.Concat([]string{Apptainer, "exec", "--cleanenv", "--no-eval"}, home, []string{"--pwd", p.Dir})
	if p.Isolated {
		args = append(args, "--containall")
		if cache := p.Env["XDG_CACHE_HOME"]; cache != "" { // or its /tmp would hold only 64 MiB
			args = append(args, "--workdir", cache)
		}
	}
	if p.OwnNetwork {
		args = append(args, "--net", "--network=none")
	}
	if len(p.GPUs) > 0 {
		args = append(args, map[telemetry.Vendor]string{telemetry.NVIDIA: "--nv", telemetry.AMD: "--rocm"}[p.GPUs[0].Vendor])
	}
	if p.Isolated && p.RDMA {
		p.Mounts = append(p.Mounts, guard.RDMADevices)
	}
	env := map[string]string{}
	for name, value := range p.Env {
		env["APPTAINERENV_"+name] = value
	}
	for _, name := range p.Secrets {
		env["APPTAINERENV_"+name] = os.Getenv(name)
	}
	return Wrapped{Command: slices.Concat(args, prefixed("--bind=", p.Mounts), s.Options, []string{p.Image.Ref}, p.Command), Env: env}
}

// pyxis runs a step of the Slurm job, which inherits the secrets. The image's
// own variables and Slurm's would win over inherited ones, so ours are set inside.
func (s Settings) pyxis(p Process) Wrapped {
	if p.Tasks == nil {
		p.Tasks = []string{"--nodes=1", "--ntasks=1", "--nodelist=" + p.Node}
	}
	args := slices.Concat([]string{"srun", "--overlap", "--whole", "--unbuffered"}, p.Tasks, []string{
		"--export=ALL",
		"--container-image=" + p.Image.Ref, "--container-mounts=" + strings.Join(p.Mounts, ","), "--container-workdir=" + p.Dir,
		"--no-container-entrypoint", "--no-container-mount-home", "--container-writable",
	})
	if p.Script {
		args = append(args, "--container-remap-root")
	}
	env := []string{"env"}
	if p.Env[telemetry.HIPVariable] != "" && p.Env[telemetry.ROCrVariable] == "" {
		env = append(env, "-u", telemetry.ROCrVariable)
	}
	return Wrapped{Command: slices.Concat(args, s.Options, env, assignments(p.Env), p.Command)}
}

func assignments(env map[string]string) []string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list
}

func prefixed(prefix string, words []string) []string {
	var out []string
	for _, word := range words {
		out = append(out, prefix+word)
	}
	return out
}
