package sweep

import (
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// profiler returns how a row's engine is profiled, or nil if it is not to be, or cannot.
func (p *planner) profiler(row matrix.Row, r recipe.Resolved) *recipe.Profiler {
	if !p.Profile || row.EvalOnly || r.Launch.Script != nil || len(r.Launch.Processes) == 0 {
		return nil
	}
	return r.Preset.Profiler
}

// checkProfiler refuses a job of which a profile was asked, if its engine gives none.
func (p *planner) checkProfiler(job *Planned) {
	if !p.Profile || job.Profiler != nil || job.Evaluates() {
		return
	}
	p.plan.Faults.Add(job.Place(), "no-profiler", job.row.Key+" cannot be profiled: that takes the preset of vLLM, SGLang or sim, launched by infersweep itself", "leave out --profile")
	job.Refused = true
}
