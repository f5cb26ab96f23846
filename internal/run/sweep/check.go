package sweep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
)

// check refuses the jobs that their pools cannot hold, with one fault for each
// pool, and reports what the others would fail on at once.
func (p *planner) check(ctx context.Context) {
	type misfits struct {
		first               *Planned
		points, nodes, gpus int
	}
	byPool := map[*describedPool]*misfits{}
	for _, job := range p.plan.Jobs {
		s := p.Pools.find(ctx, job.Pool.Name)
		job.machine = s.found.Machine
		job.Refused = s.err != nil || job.Nodes > s.found.Nodes || job.GPUs > s.GPUsPerNode || job.GPUs > 0 && s.otherHardware
		if !job.Refused {
			if len(s.found.Runtimes) > 0 && job.imageUnused() {
				job.Pool.Container.Runtime = s.found.Runtimes[0]
			}
			p.checkJob(job)
			p.checkProgramsThere(ctx, s, job)
			p.checkImage(job)
			p.checkMPI(job)
			p.checkEval(job)
			p.checkReplay(job)
			p.checkProfiler(job)
			continue
		}
		if byPool[s] == nil {
			byPool[s] = &misfits{first: job}
		}
		m := byPool[s]
		m.points, m.nodes, m.gpus = m.points+len(p.plan.onGrid(job)), max(m.nodes, job.Nodes), max(m.gpus, job.GPUs)
	}
	for s, m := range byPool {
		at, lost := m.first.row.Config.Place, fmt.Sprintf("%s of pool %q cannot run", diag.Count(m.points, "point"), s.Name)
		machine, whose := s.found.Machine, "its"
		need := fmt.Sprintf("%s with %s each, and the pool has %d with %d", diag.Count(m.nodes, "node"), diag.Count(m.gpus, "GPU"), s.found.Nodes, s.GPUsPerNode)
		if s.found.Nodes == executor.UnknownNodes {
			need = fmt.Sprintf("%s on a node, and the pool's are taken to have %d", diag.Count(m.gpus, "GPU"), s.GPUsPerNode)
		}
		if kinds.Of(s.Pool).SameMachine {
			whose, need = "this machine's", fmt.Sprintf("%s, and this machine has %d", diag.Count(m.gpus, "GPU"), s.GPUsPerNode)
		}
		switch {
		case s.err != nil:
			p.plan.Faults.Add(at, "no-pool", lost+": "+s.err.Error(), diag.Fix(s.err))
		case s.otherHardware:
			p.plan.Faults.Add(at, "other-hardware", fmt.Sprintf("%s: %s GPUs are %s, and the points would be mislabelled", lost, whose, machine.Name), relabelFix(machine))
		case machine.Err != nil:
			p.plan.Faults.Add(at, "no-driver", lost+": "+machine.Err.Error(), cmp.Or(diag.Fix(machine.Err), "repair the GPU driver"))
		default:
			p.plan.Faults.Add(at, "does-not-fit", lost+": that takes up to "+need, s.found.TooSmallFix)
		}
	}
	p.plan.Faults = p.plan.Faults.Sorted()
}

// relabelFix says how points get the label of the machine's GPUs.
func relabelFix(m executor.Machine) string {
	if label := hardware.OfDevice(m.Name); label != "" {
		return "run them on that hardware, or name the runner " + label + " in the configs, runners.yaml and infersweep.yaml"
	}
	return "run them on that hardware, or declare the pool in infersweep.yaml if this is it"
}

func (p *planner) checkJob(job *Planned) {
	if p.refuseLauncher(job) {
		return
	}
	at := job.row.Config.Place
	for _, name := range job.UnsetSecrets() {
		job.Refused = true
		p.plan.Faults.Add(at, "no-secret", fmt.Sprintf("%s needs the variable %s, which is not set", job.Recipe, name), "export it in the shell that starts the run")
	}
	if project, _ := os.Getwd(); job.InContainer() && kinds.Of(job.Pool).SameDisk && !job.Pool.Container.CanMount(project) {
		job.Refused = true
		p.plan.Faults.Add(diag.Place{File: project}, "cannot-mount", job.Pool.Container.Runtime+" would read this folder's name as several mounts", "move the project to a path with no colon or comma")
	}
	if job.imageUnused() {
		job.Refused = true
		p.plan.Faults.Add(at, "image-unused", fmt.Sprintf("%s names the image %s, but its pool has no container, so its points would name an image that never ran", job.row.Key, job.ImageName),
			"give the pool a container in infersweep.yaml, or write image: none; if infersweep itself runs in that image, set "+ownImageVariable+" to its name")
	}
	if !kinds.Of(job.Pool).SameMachine || job.InContainer() {
		return // the nodes and the image have their own programs
	}
	// Such a job still starts, and fails in its own record within a moment.
	for _, process := range job.Launch.Processes {
		program := process.Command[0]
		if _, err := exec.LookPath(program); err != nil && !strings.Contains(program, "${") {
			job.lacksProgram = true
			p.plan.Faults.Add(at, "engine-missing", fmt.Sprintf("%s needs the program %q, which is not here", job.row.Key, program), job.InstallFix())
		}
	}
}

// checkProgramsThere refuses a job whose engine is missing on machines that can be asked.
func (p *planner) checkProgramsThere(ctx context.Context, s *describedPool, job *Planned) {
	run := kinds.Of(job.Pool).Run
	if run == nil || job.Refused || job.InContainer() {
		return
	}
	for _, process := range job.Launch.Processes {
		program := process.Command[0]
		if strings.Contains(program, "${") || strings.Contains(program, "/") && filepath.IsLocal(program) {
			continue // it is sent there
		}
		if _, asked := s.lacks[program]; !asked {
			_, s.lacks[program] = run(ctx, s.Pool, executor.LookUp(program)...)
		}
		if err := s.lacks[program]; err != nil {
			job.Refused = true
			p.plan.Faults.Add(job.row.Config.Place, "engine-missing", fmt.Sprintf("%s needs the program %q on %v", job.row.Key, program, err),
				"put it on the PATH that commands get there, name it by its full path in the recipe, or give the config an image")
			return
		}
	}
}

// ownImageVariable names the image that this program runs in, as on a rented container.
const ownImageVariable = "INFERSWEEP_IMAGE"

// imageUnused reports whether a real engine's points would name an image that had no part in them.
func (p *Planned) imageUnused() bool {
	if p.Simulated || p.InImage() || !strings.ContainsAny(p.ImageName, ":/") || os.Getenv(ownImageVariable) == p.ImageName {
		return false
	}
	// A recipe may start the container by itself, from ${image}.
	namesImage := func(word string) bool { return strings.Contains(word, p.ImageName) }
	for _, process := range p.Launch.Processes {
		if slices.ContainsFunc(process.Command, namesImage) || slices.ContainsFunc(slices.Collect(maps.Values(process.Env)), namesImage) {
			return false
		}
	}
	return len(p.Launch.Processes) > 0
}
