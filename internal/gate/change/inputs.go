package change

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/plan/policy"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/worker"
)

// Inputs returns the project's files that a recipe of ours reads at a row, which may
// be an eval's: prompts, traces, a tokenizer, and what the launch or the eval's command
// names. A symbolic link comes with what it leads to.
func (s *Side) Inputs(row matrix.Row) (files []string) {
	if s.Recipes().Locate(row).Kind != recipe.OwnRecipe {
		return nil
	}
	for _, conc := range row.Conc {
		if r, err := s.Resolve(row, conc); err == nil { // [Item.Unread] tells of an error
			files = append(files, worker.FilesRead(s.Files, r.Launch, r.Workload(row.EvalOnly), row.Model)...)
		}
	}
	slices.Sort(files)
	var reached []string
	for _, file := range slices.Compact(files) {
		reached = append(reached, followLinks(s.Files, file)...)
	}
	return reached
}

// followLinks returns each symbolic link on the way to a file, and then the file's own path.
func followLinks(files fs.FS, name string) (paths []string) {
	const mostLinks = 40
	reached, rest := ".", strings.Split(name, "/")
	for len(rest) > 0 && len(paths) < mostLinks {
		next := path.Join(reached, rest[0])
		rest = rest[1:]
		target, err := fs.ReadLink(files, next)
		if err != nil { // it is no link
			reached = next
			continue
		}
		paths = append(paths, next)
		if path.IsAbs(target) {
			return paths
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return append(paths, reached)
}

// acceptanceLengths returns the golden lengths to which the points of a row are forced.
func (s *Side) acceptanceLengths(row matrix.Row) (lengths []float64) {
	for _, conc := range row.Conc {
		r, err := s.Resolve(row, conc)
		if err == nil && r.Replay != nil && r.Replay.Acceptance != nil {
			lengths = append(lengths, r.Replay.Acceptance.Length)
		}
	}
	return lengths
}

// changedGolden returns the golden curves that the change touches, if a row is forced
// to another length than before. A curve also has lengths that the row does not use.
func (c *Change) changedGolden(row matrix.Row) (files []string) {
	for file := range c.Touched {
		if path.Base(path.Dir(file)) == policy.GoldenDir {
			files = append(files, file)
		}
	}
	if files == nil || slices.Equal(c.Head.acceptanceLengths(row), c.MergeBase.acceptanceLengths(row)) {
		return nil
	}
	return files
}

// ChangedInputs returns the [Side.Inputs] of an item's points and evals that the change
// adds, edits or removes, and the golden curves by which it alters an acceptance length.
// Helpers are left out: they are among [Config.ChangedFiles].
func (c *Change) ChangedInputs(item *Item) (files []string) {
	if item.Kind != recipe.OwnRecipe {
		return nil
	}
	for _, row := range item.Rows {
		files = append(files, c.changedGolden(row)...)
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
