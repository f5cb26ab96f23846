package recipe

import (
	"cmp"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

// A Kind is a kind of launch file.
type Kind int

// The kinds. Nothing launches a row of kind Missing, and the recipe of an
// External one is in another repository.
const (
	Missing Kind = iota
	External
	OwnRecipe
	BarePreset
	SingleNodeScript
	MultiNodeScript
	SRTRecipe
)

// A Source is where a row's launch is written, whether or not it can run here.
type Source struct {
	Kind Kind
	// File is a path in the project. For Missing and External it is the one that was sought.
	File     string
	Selector string
}

const multiNodeDir = "benchmarks/multi_node/"

// Locate finds a row's launch file, and evaluates nothing.
func (b *Book) Locate(row matrix.Row) Source {
	c := b.upstream
	if r := b.find(row.Key, new(diag.List)); r != nil {
		return Source{Kind: OwnRecipe, File: r.place.File}
	}
	if !c.serves(Target{Row: row}) {
		if presetFor(row.Framework) == nil {
			return Source{Kind: Missing, File: Dir + "/" + row.Key + ".yaml"}
		}
		return Source{Kind: BarePreset}
	}
	first := func(kind Kind, paths ...string) Source {
		if i := slices.IndexFunc(paths, c.lists); i >= 0 {
			return Source{Kind: kind, File: path.Join(c.root, paths[i])}
		}
		return Source{Kind: Missing, File: path.Join(c.root, paths[0])}
	}
	var s Source
	switch named, selector, _ := strings.Cut(row.SRTRecipe+additionalSetting(row, configFileSetting), ":"); {
	case row.SRTRecipe != "":
		s = first(SRTRecipe, named)
		s.Selector = selector
	case named != "":
		s = first(SRTRecipe, path.Clean(named), path.Join(srtRecipesDir, strings.TrimPrefix(named, "recipes/")))
		if s.Kind == Missing {
			s = first(SRTRecipe, c.namesake(row, path.Base(named), selector))
		}
		if s.Selector = selector; s.Kind == Missing {
			s.Kind, s.File = External, named
		}
	case row.MultiNode():
		name := path.Base(scriptPaths(row)[0])
		name = strings.TrimSuffix(strings.TrimSuffix(name, ".sh"), "_mtp")
		paths := []string{multiNodeDir + name + ".sh", multiNodeDir + name + "-disagg.sh"}
		if row.Agentic() {
			paths = append([]string{multiNodeDir + "agentic/" + name + ".sh", multiNodeDir + "agentic/" + name + "-disagg.sh"}, paths...)
		}
		s = first(MultiNodeScript, paths...)
	case row.Framework == "trt" || row.Framework == "atom": // upstream's launchers never give these another engine's script
		s = first(SingleNodeScript, scriptPaths(row)[0])
	default:
		s = first(SingleNodeScript, scriptPaths(row)...)
	}
	return s
}

// named returns the files under benchmarks/ that have a base name.
func (c *checkout) named(base string) []string {
	c.listed.Do(func() {
		c.byName = map[string][]string{}
		_ = fs.WalkDir(c.files, "benchmarks", func(name string, entry fs.DirEntry, err error) error { // what cannot be listed is missing
			if err == nil && !entry.IsDir() {
				c.byName[entry.Name()] = append(c.byName[entry.Name()], name)
			}
			return nil
		})
	})
	return c.byName[base]
}

// lists is has, without reading a file of benchmarks/.
func (c *checkout) lists(name string) bool {
	if strings.HasPrefix(name, "benchmarks/") {
		return slices.Contains(c.named(path.Base(name)), name)
	}
	return name != "" && c.has(name)
}

// namesake returns the only multi-node file of this base name that can be the
// row's, or "". Launchers copy recipes to other folders than they came from.
func (c *checkout) namesake(row matrix.Row, base, selector string) string {
	fitting := slices.DeleteFunc(slices.Clone(c.named(base)), func(file string) bool {
		if !strings.HasPrefix(file, srtRecipesDir+"/") {
			return !strings.HasPrefix(file, multiNodeDir)
		}
		variants, err := c.variants(file, selector, new(diag.List))
		if err != nil {
			return true
		}
		engine, container := strings.TrimSuffix(variants[0].text("backend", "type"), "llm"), variants[0].text("model", "container")
		otherImage := strings.Contains(container, ":") && strings.Replace(container, "#", "/", 1) != strings.Replace(row.Image, "#", "/", 1)
		otherKind := !strings.Contains(row.Config.Runner, variants[0].text("resources", "gpu_type")) ||
			!strings.Contains(cmp.Or(variants[0].text("model", "precision"), row.Precision), row.Precision)
		return !strings.Contains(row.Framework, engine) || otherImage || otherKind
	})
	if len(fitting) != 1 {
		return ""
	}
	return fitting[0]
}

// A Variant is one whole recipe of srt-slurm. Its name is its selector, or "" if
// its file holds no other.
type Variant struct {
	Name   string
	Recipe ordered.Object
}

// Variants returns the recipes that a source of kind SRTRecipe may give a target.
func (b *Book) Variants(t Target, s Source) (variants []Variant, err error) {
	file := strings.TrimPrefix(s.File, b.upstream.root+"/")
	if !t.Row.MultiNode() {
		if v, err := b.upstream.variantFor(t, file, s.Selector, new(diag.List)); err == nil {
			return []Variant{{v.name, v.Object}}, nil
		}
	}
	all, err := b.upstream.variants(file, s.Selector, new(diag.List))
	for _, v := range all {
		variants = append(variants, Variant{v.name, v.Object})
	}
	return variants, err
}
