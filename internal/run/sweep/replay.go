package sweep

import (
	"cmp"
	"fmt"
	"time"

	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// ReplayInputs change the agentic rows of a plan.
type ReplayInputs struct {
	// Trace, if set, replaces that of the recipes.
	Trace string
	// Fast is upstream's agentx-fast: one warm-up request a session, and 20 minutes at most.
	Fast bool
}

// apply changes a resolved agentic point as the run asks.
func (in ReplayInputs) apply(r *recipe.Resolved) {
	if r.Launch.Script == nil {
		r.Replay.Trace = cmp.Or(in.Trace, r.Replay.Trace)
	}
	if in.Fast {
		r.Replay.Warmups, r.Replay.Duration = min(1, r.Replay.Warmups), min(20*time.Minute, r.Replay.Duration)
		if r.Launch.Script != nil {
			r.Launch.Processes[0].Env["AIPERF_EXPERIMENTAL_FAST"], r.Label = "1", "fast"
		}
	}
}

// checkReplay refuses an agentic job that has nothing to play, or no client.
func (p *planner) checkReplay(job *Planned) {
	at, script := job.row.Config.Place, job.Launch.Script
	first, replays := job.Points[0].Workload.(*workload.Replay)
	switch {
	case script != nil && script.LacksAIPerf:
		p.plan.Faults.Add(at, "no-aiperf", job.row.Key+" runs upstream's agentic script, whose client in "+benchscript.AIPerfDir+" is not checked out",
			"git submodule update --init "+benchscript.AIPerfDir)
	case job.Launch.SRT != nil && replays && first.Trace == "":
		p.plan.Faults.Add(at, "no-trace", job.row.Key+" has agentic rows, and no trace is named", fmt.Sprintf("pass --trace FILE, or give pool %q the setting srtctl.trace", job.Pool.Name))
	case script == nil && replays && first.Trace == "":
		p.plan.Faults.Add(at, "no-trace", job.row.Key+" has agentic rows, and no trace is named",
			"pass --trace FILE, or give replay.trace in "+cmp.Or(job.Recipe, recipe.Dir+"/"+job.row.Key+".yaml"))
	default:
		return
	}
	job.Refused = true
}
