package sweep

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/fit"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// gpu returns the kind of GPU that the job gets: the one that its executor found,
// or else the one that its pool's label names.
func (p *Planned) gpu() fit.GPU {
	if len(p.machine.Devices) > 0 {
		return p.machine.GPU()
	}
	return fit.GPUNamed(p.Pool.Name)
}

// sees reports whether a path exists here, and means the same file to the job.
func (p *Planned) sees(path string) bool {
	return exists(path) && (kinds.Of(p.Pool).SameDisk || filepath.IsLocal(path))
}

// checkImage refuses a job whose image is built for other GPUs.
func (p *planner) checkImage(job *Planned) {
	if job.GPUs == 0 || !job.InImage() && job.Launch.SRT == nil {
		return
	}
	engine, _ := recipe.LookupPreset(job.Launch.Engine)
	if err := job.gpu().CheckImage(job.ImageName, engine); err != nil {
		job.Refused = true
		p.plan.Faults.Add(job.Place(), "wrong-image", fmt.Sprintf("%s: %v", job.row.Key, err), diag.Fix(err))
	}
}

// CheckModels refuses the jobs that do not fit their model's context or their
// GPUs' memory. [Plan.Fetch] and [Plan.DryFetch] do so too.
func (p *Plan) CheckModels(ctx context.Context) error {
	f := &fetcher{done: map[string]fetched{}}
	for _, job := range p.Jobs {
		f.checkModel(ctx, job)
	}
	p.Faults = append(p.Faults, f.faults...).Sorted()
	return context.Cause(ctx)
}

// checkModel leaves a model that cannot be read to the fetching of its weights, which says why.
func (f *fetcher) checkModel(ctx context.Context, job *Planned) {
	if job.Refused || !fit.Knows(job.Launch.Engine) {
		return
	}
	inherited := os.Getenv
	if job.InImage() {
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
		var model fit.Model
		if folder := w.Weights(); folder != "" && folder != job.row.Model {
			model = f.folderModel(ctx, job, folder)
			refuse("other-model", f.checkFolder(ctx, job, folder))
		} else if !w.Pinned() || job.sees(job.row.Model) {
			model = f.rowModel(ctx, job)
		}
		refuse("model-context", model.CheckContext(w, longestRequest(job), recipeFile))
		refuse("uneven-heads", model.CheckHeads(w))
		refuse("weights-too-large", model.CheckMemory(w, job.gpu()))
	}
}

func (f *fetcher) readModel(ctx context.Context, name string) fit.Model {
	return f.once("config "+name, func() (got fetched) {
		got.model, got.err = fit.ReadModel(ctx, name)
		return got
	}).model
}

func (f *fetcher) rowModel(ctx context.Context, job *Planned) fit.Model {
	if job.Pool.NoFetch || exists(job.row.Model) {
		return f.folderModel(ctx, job, job.row.Model)
	}
	return f.readModel(ctx, job.row.Model)
}

// folderModel knows nothing of a folder that only a node or a container has.
func (f *fetcher) folderModel(ctx context.Context, job *Planned, folder string) fit.Model {
	if !job.sees(folder) {
		return fit.Model{}
	}
	return f.readModel(ctx, folder)
}

// checkFolder reports a launch's own weights that are missing, or are not the row's model.
func (f *fetcher) checkFolder(ctx context.Context, job *Planned, folder string) error {
	switch {
	case job.sees(folder):
		return f.readModel(ctx, folder).CheckCopyOf(f.rowModel(ctx, job))
	case filepath.IsAbs(folder) && kinds.Of(job.Pool).SameMachine && !job.InContainer() && recipe.RunsItsPreset(job.Launch):
		return diag.WithFix(fmt.Errorf("the launch loads %s, which does not exist", folder), "correct the path, or remove it from the recipe")
	}
	return nil
}

func longestRequest(job *Planned) (longest fit.Request) {
	for _, point := range job.Points {
		traits := point.Workload.Traits()
		longest.Eval = longest.Eval || traits.Eval
		longest.Tokens = max(longest.Tokens, traits.LongestRequest)
	}
	return longest
}
