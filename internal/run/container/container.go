// Package container gets images, and writes the command that runs an engine in
// one, for Docker, podman, Apptainer, and enroot by way of pyxis.
//
// A container shares the host's network, and sees the host's folders at the
// same paths, so a launch reads the same inside and out. No command line ever
// holds a secret's value.
package container

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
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
	Node    string
	Command []string
	Env     map[string]string
	// Secrets names the variables that are passed on from this process's environment.
	Secrets []string
	Dir     string
	Mounts  []string
	GPUs    []telemetry.GPU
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
	p.Mounts = slices.Concat(p.Mounts, s.Mounts)
	p.Secrets = slices.DeleteFunc(slices.Clone(p.Secrets), func(name string) bool { return os.Getenv(name) == "" })
	switch s.Runtime {
	case Apptainer:
		return s.apptainer(p)
	case Enroot:
		return s.pyxis(p)
	}
	return s.docker(p)
}

// docker also serves podman, which takes the same options but for NVIDIA's GPUs.
func (s Settings) docker(p Process) Wrapped {
	shared := "--ipc=host"
	if s.ShmSize != "" {
		shared = "--shm-size=" + s.ShmSize
	}
	args := []string{s.Runtime, "run", "--rm", "--pull=never", "--name=" + p.Name, "--label=infersweep", "--network=host", shared, "--workdir=" + p.Dir}
	var ids []string
	for _, gpu := range p.GPUs {
		ids = append(ids, gpu.Selector)
	}
	switch {
	case len(ids) == 0:
	case p.GPUs[0].Vendor == telemetry.AMD:
		args = append(args, "--device=/dev/kfd", "--device=/dev/dri", "--group-add=video", "--security-opt=seccomp=unconfined")
	case s.Runtime == Docker:
		args = append(args, `--gpus="device=`+strings.Join(ids, ",")+`"`) // Docker reads this value as CSV
	default:
		for _, id := range ids {
			args = append(args, "--device=nvidia.com/gpu="+id)
		}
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
	args := []string{Apptainer, "exec", "--cleanenv", "--no-eval", "--no-home", "--pwd", p.Dir}
	if len(p.GPUs) > 0 {
		args = append(args, map[telemetry.Vendor]string{telemetry.NVIDIA: "--nv", telemetry.AMD: "--rocm"}[p.GPUs[0].Vendor])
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
	args := []string{
		"srun", "--overlap", "--whole", "--unbuffered", "--nodes=1", "--ntasks=1", "--nodelist=" + p.Node, "--export=ALL",
		"--container-image=" + p.Image.Ref, "--container-mounts=" + strings.Join(p.Mounts, ","), "--container-workdir=" + p.Dir,
		"--no-container-entrypoint", "--no-container-mount-home",
	}
	return Wrapped{Command: slices.Concat(args, s.Options, []string{"env"}, assignments(p.Env), p.Command)}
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
