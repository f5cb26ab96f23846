package sweep

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/fit"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// GPU returns what is known of the machine's kind of GPU.
func (m Machine) GPU() fit.GPU {
	gpu := fit.GPUNamed(m.Name)
	gpu.MemoryBytes = int64(m.MemoryMiB) << 20
	return gpu
}

// gpuOf returns the GPUs that a job gets: this machine's own, or else those that its pool's label names.
func (m Machine) gpuOf(job *Planned) fit.GPU {
	if job.Pool.Executor == executor.KindLocal && len(m.Devices) > 0 {
		return m.GPU()
	}
	return fit.GPUNamed(job.Pool.Name)
}

// checkImage refuses a job whose image is built for other GPUs.
func (p *planner) checkImage(job *Planned) {
	if job.GPUs == 0 || !job.InContainer() && job.Launch.SRT == nil {
		return
	}
	engine, _ := recipe.LookupPreset(job.Launch.Engine)
	if err := p.Pools.Machine.gpuOf(job).CheckImage(job.ImageName, engine); err != nil {
		job.Refused = true
		p.plan.Faults.Add(job.Place(), "wrong-image", fmt.Sprintf("%s: %v", job.row.Key, err), diag.Fix(err))
	}
}

// CheckModels refuses the jobs that do not fit their model's context or their
// GPUs' memory. [Plan.Fetch] and [Plan.CheckFetch] do so too.
func (p *Plan) CheckModels(ctx context.Context) error {
	f := &fetcher{machine: p.machine, done: map[string]fetched{}}
	for _, job := range p.Jobs {
		f.checkModel(ctx, job)
	}
	p.Faults = append(p.Faults, f.faults...).Sorted()
	return context.Cause(ctx)
}

// checkModel leaves a model that cannot be read to the fetching of its weights, which says why.
func (f *fetcher) checkModel(ctx context.Context, job *Planned) {
	name := job.row.Model
	if job.Refused || !job.needsWeights || !fit.Knows(job.Launch.Engine) || job.Pool.NoFetch && !exists(name) {
		return
	}
	model := f.once("config "+name, func() (got fetched) {
		got.model, got.err = fit.ReadModel(ctx, name)
		return got
	}).model
	inherited := os.Getenv
	if job.InContainer() {
		inherited = func(string) string { return "" }
	}
	refuse := func(rule string, err error) {
		if err != nil {
			job.Refused = true
			f.faults.Add(job.Place(), rule, fmt.Sprintf("%s: %v", job.row.Key, err), diag.Fix(err))
		}
	}
	recipeFile := cmp.Or(job.Recipe, recipe.Dir+"/"+job.row.Key+".yaml")
	for _, w := range fit.Workers(job.Launch, inherited) {
		refuse("model-context", model.CheckContext(w, longestRequest(job), recipeFile))
		refuse("weights-too-large", model.CheckMemory(w, f.machine.gpuOf(job)))
	}
}

func longestRequest(job *Planned) (longest fit.Request) {
	for _, point := range job.Points {
		switch prompts := point.Load.Prompts; {
		case point.Eval != nil:
			longest.Eval = true
			if point.Eval.Command == nil {
				longest.Tokens = max(longest.Tokens, point.Eval.MaxTokens+1)
			}
		case point.Replay == nil && prompts.Dataset == "":
			longest.Tokens = max(longest.Tokens, prompts.PrefixLen+prompts.InputLen+prompts.OutputLen)
		}
	}
	return longest
}
