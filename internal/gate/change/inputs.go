package change

import (
	"path"
	"slices"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// Inputs returns the project's files that a recipe of ours reads at a row, which may
// be an eval's: prompts, traces, and what the launch or the eval's command names.
func (s *Side) Inputs(row matrix.Row) (files []string) {
	if s.Recipes().Locate(row).Kind != recipe.OwnRecipe {
		return nil
	}
	for _, conc := range row.Conc {
		if r, err := s.Resolve(row, conc); err == nil { // [Item.Unread] tells of an error
			files = append(files, worker.FilesRead(s.Files, r.Launch, r.Workload(row.EvalOnly), row.Model)...)
		}
	}
	return files
}

// ChangedInputs returns the [Side.Inputs] of an item's points and evals that the change
// adds, edits or removes. Helpers are left out: they are among [Config.ChangedFiles].
func (c *Change) ChangedInputs(item *Item) (files []string) {
	if item.Kind != recipe.OwnRecipe {
		return nil
	}
	for _, row := range item.Rows {
		eval := row
		eval.Eval = matrix.Eval{Marked: true, RunEval: true, EvalOnly: true}
		for _, side := range []*Side{c.Head, c.MergeBase} {
			files = slices.Concat(files, side.Inputs(row), side.Inputs(eval))
		}
	}
	helpers := item.Files()
	files = slices.DeleteFunc(files, func(file string) bool { return !c.Touched[file] || slices.Contains(helpers, file) })
	slices.Sort(files)
	return slices.Compact(files)
}

// mayBeInput reports whether a file is other than the changelog, a master file and a
// recipe. Most changes touch only those, and then no other recipe need be resolved.
func (c *Change) mayBeInput(file string) bool {
	if file == changelog.Path(c.Head.Files) {
		return false
	}
	if _, isRecipe := catalog.RecipeName(path.Base(file)); isRecipe && path.Dir(file) == recipe.Dir {
		return false
	}
	return !slices.ContainsFunc(c.Head.Catalog().Configs, func(config *catalog.Config) bool { return config.Place.File == file })
}
