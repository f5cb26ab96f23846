package catalog

import (
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/textfile"
)

// RecipesDir is the folder of a project that holds its recipes.
const RecipesDir = "recipes"

// RecipeName returns the key or pattern that a file of [RecipesDir] is named
// after, or false if the file is no recipe.
func RecipeName(file string) (string, bool) {
	name, ok := textfile.CutYAML(file)
	return name, ok && !strings.HasPrefix(file, ".")
}

// RecipesFor returns the names of the recipes with the best claim to a config:
// its key, or else the longest patterns that match it. Several are ambiguous.
func RecipesFor(key string, names []string) (best []string) {
	if slices.Contains(names, key) {
		return []string{key}
	}
	for _, name := range names {
		switch {
		case !RecipeMatches(name, key):
		case best == nil || len(name) > len(best[0]):
			best = []string{name}
		case len(name) == len(best[0]):
			best = append(best, name)
		}
	}
	slices.Sort(best)
	return best
}

// RecipeMatches reports whether a recipe of this name can apply to a config.
func RecipeMatches(name, key string) bool {
	ok, _ := path.Match(name, key) // a broken pattern matches nothing
	return ok || name == key
}
