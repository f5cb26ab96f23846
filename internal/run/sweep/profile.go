package sweep

import (
	"slices"

	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// profiler returns how a row's engine is profiled, or nil if it is not to be, or cannot.
func (p *planner) profiler(row matrix.Row, r recipe.Resolved) *recipe.Profiler {
	if !p.Profile || row.EvalOnly || r.Launch.Script != nil || len(r.Launch.Processes) == 0 {
		return nil
	}
	return r.Preset.Profiler
}

// checkProfiler refuses a job of which a profile was asked, if it can give none.
func (p *planner) checkProfiler(job *Planned) {
	var why string
	switch {
	case !p.Profile || job.Evaluates():
		return
	case job.Profiler == nil:
		why = "that takes the preset of vLLM, SGLang or sim, launched by infersweep itself"
	case slices.ContainsFunc(job.Points, func(point worker.PointSpec) bool { return point.Workload.Traits().Searches }):
		why = "its recipe searches for a load, so there is no one load to send again"
	default:
		return
	}
	p.plan.Faults.Add(job.Place(), "no-profiler", job.row.Key+" cannot be profiled: "+why, "leave out --profile")
	job.Refused = true
}
