package recipe

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/plan/policy"
)

// Dir is the folder of a project that holds its recipes.
const Dir = catalog.RecipesDir

var presets = sync.OnceValue(func() map[string]*recipe {
	all := map[string]*recipe{}
	var faults diag.List
	files, _ := fs.Glob(model.Presets, "presets/*.yaml")
	for _, file := range files {
		data, _ := model.Presets.ReadFile(file)
		name := strings.TrimSuffix(path.Base(file), ".yaml")
		all[name] = parsePreset(name, data, &faults)
	}
	for _, r := range all {
		if r.preset.Wraps != "" {
			r.wrap(all[r.preset.Wraps])
		}
	}
	if len(faults) > 0 {
		panic(faults) // embedded data, which every test of this package reads
	}
	return all
})

//go:embed schema.json
var schema []byte

// Schema returns a JSON Schema of a recipe, for editors.
func Schema() []byte { return schema }

// IsModelFile tells the path of a file of weights from a model's name on a hub.
func IsModelFile(model string) bool { return strings.HasSuffix(strings.ToLower(model), ".gguf") }

// Engines returns the names of the presets.
func Engines() []string { return slices.Sorted(maps.Keys(presets())) }

// LookupPreset returns the preset with this name, or that this framework means.
func LookupPreset(name string) (Preset, bool) {
	if p := presetFor(name); p != nil {
		return p.preset, true
	}
	return Preset{}, false
}

func presetFor(name string) *recipe {
	for engine, p := range presets() {
		if name == engine || slices.Contains(p.preset.Frameworks, name) {
			return p
		}
	}
	return nil
}

// A Book is a project's recipes.
type Book struct {
	recipes  map[string]*recipe // by file name, less the extension
	broken   map[*recipe]bool
	upstream *checkout
}

// Load reads every recipe of a project. The book is usable even if there are
// faults; it resolves nothing from a recipe that has one.
func Load(project fs.FS, faults *diag.List) *Book {
	b := &Book{recipes: map[string]*recipe{}, broken: map[*recipe]bool{}, upstream: openCheckout(project)}
	b.upstream.golden = policy.LoadGolden(project, faults)
	entries, err := fs.ReadDir(project, Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		faults.Add(diag.Place{File: Dir}, "unreadable", err.Error(), "make it a folder that can be read")
	}
	for _, entry := range entries {
		name, ok := catalog.RecipeName(entry.Name())
		if !ok || entry.IsDir() {
			continue
		}
		file := path.Join(Dir, entry.Name())
		var own diag.List
		if other := b.recipes[name]; other != nil {
			own.Add(diag.Place{File: file}, "ambiguous-recipe", other.place.File+" has the same name", "remove one of them")
		}
		data, err := fs.ReadFile(project, file)
		if err != nil {
			own.Add(diag.Place{File: file}, "unreadable", err.Error(), "make it a file that can be read")
		}
		b.recipes[name] = parseRecipe(file, data, Engines(), &own)
		b.broken[b.recipes[name]] = own.Err() != nil
		*faults = append(*faults, own...)
	}
	return b
}

// find returns the recipe named after key, or else the one with the longest
// pattern that matches it, or nil.
func (b *Book) find(key string, faults *diag.List) *recipe {
	matching := catalog.RecipesFor(key, slices.Collect(maps.Keys(b.recipes)))
	if len(matching) == 0 {
		return nil
	}
	best := b.recipes[matching[0]]
	if len(matching) > 1 {
		faults.Add(diag.Place{File: best.place.File}, "ambiguous-recipe",
			fmt.Sprintf("this and %s both match %s", b.recipes[matching[1]].place.File, key), "make one pattern longer, or name a recipe after that key")
	}
	return best
}

// Check records the faults that the project's recipes have for these rows. Rows
// with no recipe are left to a run's own checks, since what they fall back on
// depends on the checkout.
func (b *Book) Check(rows []matrix.Row, faults *diag.List) {
	for _, row := range rows {
		if b.find(row.Key, faults) == nil {
			continue
		}
		for _, conc := range row.Conc {
			b.Resolve(Target{Row: row, Conc: conc, MaxConc: slices.Max(row.Conc)}, faults)
		}
	}
}
