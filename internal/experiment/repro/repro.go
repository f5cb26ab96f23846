// Package repro writes a run's jobs as shell commands that need no project, for
// a report to an engine's makers. A secret stands in them by its name only.
package repro

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/base/shell"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// A Repro is the commands of one job. Its lists are never nil.
type Repro struct {
	Job string `json:"job"`
	// Notes say what was run, and what a reader must supply.
	Notes []string `json:"notes"`
	// Setup writes files, and Launch has a line for each process. Once ReadyURL
	// answers, Measure has a line for each point. A launch with no ReadyURL
	// measures by itself.
	Setup    []string `json:"setup"`
	Launch   []string `json:"launch"`
	ReadyURL string   `json:"ready_url,omitempty"`
	Measure  []string `json:"measure"`
}

// Of returns the repro of each distinct job among those of a run. The first
// process of each listens on port, and the others on the ports after it.
func Of(s *sweep.Sweep, jobs []worker.Job, port int) ([]Repro, error) {
	all, seen := []Repro{}, map[string]bool{}
	for _, job := range jobs {
		if t := job.Points[0].Identity.Trial; job.Evaluates() || len(jobs) > 1 && t != nil && t.Kind == model.TrialShort {
			continue
		}
		job, err := withoutCredentials(job)
		if err != nil {
			return nil, err
		}
		r := newRepro(job, port)
		if strings.Contains(strings.Join(slices.Concat(r.Setup, r.Launch, r.Measure), " "), secret.Mark) {
			r.note("Put your own credential in place of each %s.", secret.Mark)
		}
		key, _ := json.Marshal([]any{r.Setup, r.Launch, r.Measure}) // plain data
		if seen[string(key)] {
			continue
		}
		seen[string(key)] = true
		for _, p := range job.Points {
			record, err := worker.ReadRecord(s.Folder.JobDir(job.Name), p.Name)
			if err != nil {
				return nil, err
			} else if record != nil {
				r.describe(*record)
			}
		}
		all = append(all, r)
	}
	if len(all) == 0 {
		return nil, diag.WithFix(fmt.Errorf("run %d has no such job that measures speed", s.Folder.Run.ID), "name a run of `infersweep run` or `infersweep explain`")
	}
	return all, nil
}

// withoutCredentials returns a copy of a job, which an older version may have
// written with credentials. A variable that holds one comes from the shell instead.
func withoutCredentials(job worker.Job) (hidden worker.Job, err error) {
	data, err := json.Marshal(job)
	if err != nil {
		return job, err
	}
	if err := json.Unmarshal(secret.HideJSON(data), &hidden); err != nil {
		return job, err
	}
	names := hidden.Launch.Secrets
	for _, p := range hidden.Launch.Processes {
		for name, value := range p.Env {
			if strings.Contains(value, secret.Mark) {
				delete(p.Env, name)
				names = append(names, name)
			}
		}
	}
	hidden.Launch.Secrets = slices.Compact(slices.Sorted(slices.Values(names)))
	return hidden, nil
}

func (r *Repro) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

func (r *Repro) describe(record model.Point) {
	if record.EngineVersion != "" {
		r.note("Engine version: %s", record.EngineVersion)
	}
	text := string(record.Verdict)
	if throughput, ok := record.Metric(model.TotalThroughput); ok {
		interactivity, _ := record.Metric(model.MedianInteractivity)
		text = fmt.Sprintf("%.1f tok/s/GPU, %.1f tok/s/user, %s", throughput, interactivity, text)
	}
	r.note("Measured at %s: %s", record.Load(), text)
}

func newRepro(job worker.Job, port int) Repro {
	id, launch := job.Points[0].Identity, job.Launch
	r := Repro{Job: job.Name, Setup: []string{}, Launch: []string{}, Measure: []string{}}
	r.note("%s on %s, %s", strings.TrimSpace(id.ConfigKey+" "+id.Label), id.Runner, diag.Count(id.GPUs, "GPU"))
	for _, pin := range [][2]string{{"Image digest", job.Image.Digest}, {"Model revision", job.ModelRevision}, {"From your shell", strings.Join(launch.Secrets, " ")}} {
		if pin[1] != "" {
			r.note("%s: %s", pin[0], pin[1])
		}
	}
	if job.Simulated {
		r.note("The engine is simulated.")
	}
	if launch.SRT != nil {
		r.Setup, r.Launch = append(r.Setup, writeFile("options.yaml", srtslurm.Named(launch.SRT, job.Name, job.Timeouts.Boot).Fields)), append(r.Launch, shell.Line(nil, launch.Summary().Processes[0].Command))
		if !launch.SRT.OurClient {
			r.note("Run this in a checkout of srt-slurm. It measures by itself.")
			return r
		}
		r.note("Run this in a checkout of srt-slurm, and measure on the first node of its job.")
		launch.Endpoint = "http://localhost:8000"
	}
	base := launch.Endpoint
	for i, p := range launch.Processes {
		if p.MPI != "" && p.Rank > 0 {
			continue
		}
		if p.MPI != "" {
			r.note("Start %s once for each of its GPUs on all its machines, with srun --mpi=%s.", p.Name(), p.MPI)
		}
		if recipe.UsesScratchDir(p) && i == 0 {
			r.note("All processes share the folder scratch, which must start empty.")
		}
		values := addresses(job, i, port)
		if p.Options != nil {
			r.Setup = append(r.Setup, writeFile(values[recipe.LateOptionsFile], p.Options))
		}
		r.Launch = append(r.Launch, launchLine(job, recipe.Runnable(launch, recipe.Filled(p, values), job.InImage())))
		if job.Nodes > 1 {
			r.note("It takes %d machines, named node1 and up here. Start each line on its own machine.", job.Nodes)
			r.Launch[i] = shell.Line(nil, []string{"ssh", values[recipe.LateHost], r.Launch[i]})
		}
		if p.Rank == 0 {
			base = "http://" + values[recipe.LateHost] + ":" + values[recipe.LatePort]
		}
	}
	if launch.Frontend != "" {
		r.note("Measure only once %s/health lists every worker.", base)
	}
	if launch.Script != nil {
		r.note("Run this at the root of the InferenceX checkout. The script measures by itself.")
		return r
	}
	r.ReadyURL = base + cmp.Or(launch.Routes.Health, "/v1/models")
	for _, p := range job.Points {
		r.Measure = append(r.Measure, shell.Line(nil, p.Workload.Command(base)))
	}
	return r
}

func writeFile(name string, content ordered.Object) string {
	return shell.Line(nil, []string{"printf", `%s\n`, engineargs.JSON(content)}) + " > " + name
}

// addresses gives the placeholders of one process their values.
func addresses(job worker.Job, own, port int) map[string]string {
	values := map[string]string{recipe.LateSelf: "infersweep", recipe.LateScratchDir: "scratch", recipe.LateOptionsFile: job.Launch.Processes[own].Name() + ".options.yaml"}
	for i, p := range job.Launch.Processes {
		prefixes, host := []string{p.Name() + "."}, "127.0.0.1"
		if i == own {
			prefixes = append(prefixes, "")
		}
		if job.Nodes > 1 {
			host = fmt.Sprint("node", p.Node+1)
		}
		for _, prefix := range prefixes {
			values[prefix+recipe.LateHost], values[prefix+recipe.LatePort], values[prefix+recipe.LateAuxPort] = host, strconv.Itoa(port+2*i), strconv.Itoa(port+2*i+1)
			values[prefix+recipe.LateEventsPort] = strconv.Itoa(port + 2*len(job.Launch.Processes) + i)
		}
	}
	return values
}

// launchLine uses Docker in place of a runtime that needs a cluster.
func launchLine(job worker.Job, p model.Process) string {
	env := maps.Collect(maps.All(p.Env))
	amd := strings.EqualFold(curve.NewMember(model.Point{Identity: job.Points[0].Identity}).Vendor(), "amd") || strings.Contains(job.ImageName, "rocm")
	var devices []string
	for i := range min(p.GPUs, job.GPUs) {
		devices = append(devices, strconv.Itoa(p.FirstGPU+i))
	}
	if devices != nil {
		variable := "CUDA_VISIBLE_DEVICES"
		if amd {
			variable = "ROCR_VISIBLE_DEVICES"
		}
		env[variable] = strings.Join(devices, ",")
	}
	if !job.InImage() {
		return shell.Line(env, p.Command)
	}
	settings := job.Pool.Container
	words := []string{container.Docker, "run", "--rm", "--network=host", "--ipc=host"}
	if settings.ShmSize != "" {
		words[len(words)-1] = "--shm-size=" + settings.ShmSize
	}
	if !settings.InFiles() {
		words = append(append([]string{settings.Runtime}, words[1:]...), settings.Options...)
	}
	switch {
	case devices == nil:
	case amd:
		words = append(words, "--device=/dev/kfd", "--device=/dev/dri", "--group-add=video", "--security-opt=seccomp=unconfined")
	case words[0] == container.Podman:
		words = append(words, "--device=nvidia.com/gpu=all")
	default:
		words = append(words, "--gpus=all")
	}
	mounts := slices.Clone(settings.Mounts)
	if model := job.Points[0].Identity.ModelPath; filepath.IsAbs(model) {
		mounts = append(mounts, model+":"+model+":ro")
	}
	for _, mount := range mounts {
		words = append(words, "--volume="+mount)
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		words = append(words, "--env="+name+"="+env[name])
	}
	for _, name := range job.Launch.Secrets {
		words = append(words, "--env="+name)
	}
	image := strings.Replace(job.ImageName, "#", "/", 1) // enroot's way to write a registry
	return shell.Line(nil, words) + ` --volume="$PWD:/workspace" --workdir=/workspace --volume="$HOME/.cache/huggingface:/root/.cache/huggingface" ` +
		shell.Line(nil, slices.Concat([]string{"--entrypoint", p.Command[0], image}, p.Command[1:]))
}

// Script joins repros into one for a POSIX shell, which boots each launch in turn.
func Script(all []Repro) string {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	line("#!/bin/sh")
	for _, r := range all {
		line("\n# Job %s", diag.Printable(r.Job))
		for _, note := range r.Notes {
			line("# %s", diag.Printable(note))
		}
		for _, step := range r.Setup {
			line("%s", step)
		}
		background := r.ReadyURL != "" && len(r.Launch) > 0
		ready := shell.Line(nil, []string{r.ReadyURL})
		if background {
			line("if curl -so /dev/null -m 5 %s; then echo 'another server has this port' >&2; exit 1; fi", ready)
		}
		for i, launch := range r.Launch {
			switch {
			case !background:
				line("%s", launch)
			case i == 0:
				line("%s &\n%s", launch, `engine=$!`)
			default:
				line("%s &\n%s", launch, `engine="$engine $!"`)
			}
		}
		if background {
			line(`trap 'kill $engine 2>/dev/null; exit 1' INT TERM`)
			line("until curl -sfo /dev/null %s; do kill -0 $engine || { kill $engine; exit 1; }; sleep 1; done", ready)
		}
		for _, step := range r.Measure {
			line("%s", step)
		}
		if background {
			line("kill $engine; wait")
		}
	}
	return out.String()
}
