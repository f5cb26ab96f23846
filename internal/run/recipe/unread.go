package recipe

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// Unused names each file that looks like a recipe and launches nothing: one whose
// name matches no config key, and one that is not read at all. That is an error
// if the file is named after a config, or nearly so, that has no recipe, since the config would
// be measured without it. Otherwise it is a warning.
func (b *Book) Unused(keys []string, faults *diag.List) {
	names := slices.Sorted(maps.Keys(b.recipes))
	report := func(file, name, rule, why, fix string) {
		add := faults.Warn
		near, _ := nearestKey(name, keys)
		for _, key := range keys {
			if (key == near || catalog.RecipeMatches(strings.ToLower(name), strings.ToLower(key))) && catalog.RecipesFor(key, names) == nil {
				add, why = faults.Add, why+", so "+key+" would be launched without it"
				break
			}
		}
		add(diag.Place{File: file}, rule, why, fix)
	}
	for _, name := range names {
		if slices.ContainsFunc(keys, func(key string) bool { return catalog.RecipeMatches(name, key) }) {
			continue
		}
		why, fix := "no config has a key that this name matches", "name it after a config key or a pattern, or remove it"
		if slices.ContainsFunc(keys, func(key string) bool { return catalog.RecipeMatches(strings.ToLower(name), strings.ToLower(key)) }) {
			why = "this name matches a config's key only in another letter case"
		}
		if near, ok := nearestKey(name, keys); ok {
			fix = fmt.Sprintf("did you mean %s/%s.yaml? If not, end its name with .off", Dir, near)
		}
		report(b.recipes[name].place.File, name, "unused-recipe", why, fix)
	}
	for _, file := range b.unreadFiles(keys) {
		name := stemOf(path.Base(file))
		if !b.meantAsRecipe(file, name, keys) {
			continue
		}
		why := "this file is not read, because its name does not end in .yaml or .yml, in lower case"
		if path.Dir(file) != Dir {
			why = "this file is not read, because recipes are looked for only in " + Dir + "/ itself"
		}
		report(file, name, "unread-recipe", why, fmt.Sprintf("move it to %s/%s.yaml, or end its name with .off", Dir, name))
	}
}

func nearestKey(name string, keys []string) (string, bool) {
	if i := slices.IndexFunc(keys, func(key string) bool { return strings.EqualFold(key, stemOf(name)) }); i >= 0 {
		return keys[i], true
	}
	return diag.Nearest(name, keys)
}

var (
	// setAside matches the names of files that are kept out of use on purpose.
	setAside = regexp.MustCompile(`(?i)^[.#]|~$|\.(bak|backup|old|orig|rej|off|disabled|example|sample|template|tmpl|swp|md)$`)
	// dataExtension matches the endings of other formats that a recipe may be written in by mistake.
	dataExtension = regexp.MustCompile(`(?i)\.(json|toml|txt)$`)
)

func stemOf(file string) string {
	if stem, ok := textfile.CutNearYAML(file); ok {
		return stem
	}
	return dataExtension.ReplaceAllString(file, "")
}

// unreadFiles returns the files that are not read as recipes and lie where one
// might be put: in a folder of nearly the right name, or beside the configs under
// the name of one.
func (b *Book) unreadFiles(keys []string) (files []string) {
	project := b.upstream.project
	for _, dir := range slices.Compact([]string{"configs", ".", b.upstream.root}) {
		entries, _ := fs.ReadDir(project, dir) // it need not exist
		for _, entry := range entries {
			name, isYAML := textfile.CutNearYAML(entry.Name())
			switch lower := strings.ToLower(entry.Name()); {
			case lower == Dir || lower+"s" == Dir:
				files = append(files, b.unreadIn(path.Join(dir, entry.Name()))...)
			case isYAML && slices.Contains(keys, name):
				files = append(files, path.Join(dir, entry.Name()))
			}
		}
	}
	return files
}

func (b *Book) unreadIn(dir string) (files []string) {
	_ = fs.WalkDir(b.upstream.project, dir, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // Load has reported what matters
		case setAside.MatchString(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case !entry.IsDir() && !setAside.MatchString(entry.Name()) && !b.reads(file):
			files = append(files, file)
		}
		return nil
	})
	return files
}

func (b *Book) reads(file string) bool {
	name, ok := catalog.RecipeName(path.Base(file))
	// A disk that ignores letter case lists the folder under another spelling.
	return ok && b.recipes[name] != nil && strings.EqualFold(path.Dir(file), Dir) && (path.Dir(file) == Dir || !b.listsDir())
}

func (b *Book) listsDir() bool {
	top, _ := fs.ReadDir(b.upstream.project, ".")
	return slices.ContainsFunc(top, func(entry fs.DirEntry) bool { return entry.Name() == Dir })
}

// meantAsRecipe tells a misplaced recipe from the other files that may lie there:
// scripts, an engine's own settings, and srt-slurm's recipes.
func (b *Book) meantAsRecipe(file, name string, keys []string) bool {
	const largest = 256 << 10
	info, err := fs.Stat(b.upstream.project, file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return false
	}
	_, isYAML := textfile.CutNearYAML(file)
	if path.Dir(file) == Dir && (isYAML || slices.Contains(keys, name)) && !b.mentions(path.Base(file)) {
		return true
	}
	data, _ := fs.ReadFile(b.upstream.project, file) // what cannot be read has no fields
	root := yamlnode.Parse(file, data, &diag.List{})
	if root.Kind() != yamlnode.Mapping || len(root.Pairs()) == 0 {
		return false
	}
	var known struct{ Properties map[string]any }
	_ = json.Unmarshal(schema, &known) // embedded data
	return !slices.ContainsFunc(root.Pairs(), func(p yamlnode.Pair) bool { return known.Properties[p.Key.Scalar()] == nil })
}

// mentions reports whether a recipe names this file, itself or by the config's key.
func (b *Book) mentions(file string) bool {
	for _, r := range b.recipes {
		data, _ := fs.ReadFile(b.upstream.project, r.place.File) // Load has reported what cannot be read
		if text := textfile.Text(data); strings.Contains(text, file) || strings.Contains(text, "${config}"+path.Ext(file)) {
			return true
		}
	}
	return false
}
