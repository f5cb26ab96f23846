package sweep

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/worker"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

// foldByConfig keeps a config's first fault of each kind about upstream's launch
// files, with the number of points that have such a fault.
func foldByConfig(faults diag.List) diag.List {
	type kind struct {
		at   diag.Place
		rule string
	}
	points := map[kind]int{}
	faults = slices.DeleteFunc(faults, func(f diag.Fault) bool {
		if k := (kind{f.Place, f.Rule}); slices.Contains([]string{recipe.RuleNoScript, recipe.RuleNoSrtRecipe, recipe.RuleBadSrtRecipe}, f.Rule) {
			points[k]++
			return points[k] > 1
		}
		return false
	})
	for i, f := range faults {
		if n := points[kind{f.Place, f.Rule}]; n > 0 {
			faults[i].Message += fmt.Sprintf(" (%s)", diag.Count(n, "point"))
		}
	}
	return faults
}

// refuseLauncher refuses a job of a script or of srtctl that its pool cannot
// serve, and reports whether it did.
func (p *planner) refuseLauncher(job *Planned) bool {
	refuse := func(rule, message, fix string) {
		job.Refused = true
		p.plan.Faults.Add(job.row.Config.Place, rule, job.row.Key+message, fix+", or write "+recipe.Dir+"/"+job.row.Key+".yaml")
	}
	switch {
	case job.Launch.Workspace && kinds.Of(job.Pool).InImage:
		refuse("no-workspace", " runs upstream's script, which needs a /workspace that the executor "+job.Pool.Executor+" does not give it", "run it on another pool")
	case job.Launch.Workspace && !job.InContainer():
		refuse("no-container", " runs upstream's script, which writes to /workspace and installs packages, and so needs a container",
			fmt.Sprintf("give pool %q a container in infersweep.yaml", job.Pool.Name))
	case job.Launch.SRT == nil:
		p.refuseProcessor(job)
	case !kinds.Of(job.Pool).InSlurm:
		refuse("no-slurm", " is handed to srtctl, which needs Slurm", fmt.Sprintf("give pool %q the executor slurm in infersweep.yaml", job.Pool.Name))
	default:
		program, _ := recipe.Srtctl(".", job.Pool.Srtctl.Clone)
		_, err := exec.LookPath(program)
		switch {
		case err != nil && program == srtslurm.Program:
			refuse("engine-missing", " is handed to srtctl, which is not on the PATH", job.InstallFix())
		case err != nil:
			refuse("engine-missing", " is handed to srtctl, which is not at "+program, job.InstallFix())
		case job.Launch.SRT.OurClient:
			p.refuseProcessor(job)
		}
	}
	return job.Refused
}

// refuseProcessor refuses a job if too few of its pool's nodes can run its worker.
func (p *planner) refuseProcessor(job *Planned) {
	s := p.Pools.described[job.Pool.Name]
	if len(s.OtherNodes) == 0 || job.Nodes <= s.found.Nodes-len(s.OtherNodes) {
		return
	}
	processor := s.found.OtherProcessors[s.OtherNodes[0]]
	message, fix := fmt.Sprintf("%s cannot run: nodes of pool %q are %s", job.row.Key, s.Name, processor), "give each processor a pool of its own"
	if _, err := executor.Program(executor.PlatformOf("linux", processor)); err != nil {
		message, fix = message+", and "+err.Error(), diag.Fix(err)
	}
	job.Refused = true
	p.plan.Faults.Add(job.row.Config.Place, "other-processor", message, fix)
}

// snapshot gives the run its own copy of the scripts that its jobs will run.
func (p *Plan) snapshot(folder *runfolder.Folder) error {
	var scripts []model.Script
	for _, job := range p.Jobs {
		if !job.Refused && job.Launch.Script != nil {
			scripts = append(scripts, *job.Launch.Script)
		}
	}
	if scripts == nil {
		return nil
	}
	return recipe.Snapshot(os.DirFS("."), runfolder.ScriptsDir(folder.Dir), scripts)
}

// collect does for a job of srt-slurm what its worker has not done, or had none to do, and
// returns what is left for the sweep to judge.
func (j *job) collect(ctx context.Context, outcome executor.Outcome) executor.Outcome {
	problem := outcome.Problem
	if outcome.Exited {
		problem = "it exited with an error"
	}
	if err := j.Collect(j.dir, j.handle, problem, ctx.Err() != nil); err != nil {
		return executor.Outcome{Problem: "collect srt-slurm's results: " + err.Error()}
	}
	// Its job fails when an engine does, and another try would not mend that.
	if status, _ := worker.ReadStatus(j.dir); status.State == runfolder.StateFailed && outcome.Machine && !outcome.Exited {
		return outcome
	}
	return executor.Outcome{}
}
