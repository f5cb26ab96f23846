package recipe

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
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
	configFile, selector := row.Settings().ConfigFile()
	var s Source
	switch {
	case row.SRTRecipe != "":
		file, selector, _ := strings.Cut(row.SRTRecipe, ":")
		s = first(SRTRecipe, file)
		s.Selector = selector
	case configFile != "":
		s = first(SRTRecipe, path.Clean(configFile), srtslurm.UpstreamPath(configFile))
		if s.Kind == Missing {
			s = first(SRTRecipe, c.namesake(row, path.Base(configFile), selector))
		}
		if s.Kind == Missing {
			s = Source{Kind: External, File: configFile}
		}
		s.Selector = selector
	case row.MultiNode():
		s = first(MultiNodeScript, scriptName(row).MultiNodePaths()...)
	case row.Framework == "trt" || row.Framework == "atom": // upstream's launchers never give these another engine's script
		s = first(SingleNodeScript, scriptName(row).SingleNodePaths()[0])
	default:
		s = first(SingleNodeScript, scriptName(row).SingleNodePaths()...)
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
		if !strings.HasPrefix(file, srtslurm.RecipesDir+"/") {
			return !strings.HasPrefix(file, benchscript.MultiNodeDir+"/")
		}
		variants, err := c.variants(file, selector, new(diag.List))
		return err != nil || !variants[0].MayServe(model.Identity{Framework: row.Framework, Image: row.Image, Precision: row.Precision, Runner: row.Config.Runner})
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
			return []Variant{{v.Name, v.Fields}}, nil
		}
	}
	all, err := b.upstream.variants(file, s.Selector, new(diag.List))
	for _, v := range all {
		variants = append(variants, Variant{v.Name, v.Fields})
	}
	return variants, err
}
