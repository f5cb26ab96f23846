package project

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/scriptimport"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// Imports is the outcome of [ImportRecipes].
type Imports struct {
	Written []*scriptimport.Draft `json:"written"`
	// Faults has one for each other config. It is an error only if keys were given.
	Faults diag.List `json:"faults"`
}

func (p *Project) importer() *scriptimport.Importer {
	return &scriptimport.Importer{Project: p.files, Catalog: p.Catalog, Book: p.Book}
}

// ImportRecipes writes a recipe for each config of these keys and patterns whose script
// can be carried over. With none, it takes every config that a script launches.
func ImportRecipes(keys []string) (*Imports, error) {
	p, err := Open()
	if err != nil {
		return nil, err
	}
	importer := p.importer()
	configs, err := importable(importer, keys)
	if err != nil {
		return nil, err
	}
	out := &Imports{Written: []*scriptimport.Draft{}, Faults: diag.List{}}
	for _, config := range configs {
		draft, faults := importer.Import(config)
		for _, f := range faults {
			if len(keys) == 0 {
				f.Severity = diag.Warning
			}
			out.Faults = append(out.Faults, f)
		}
		if draft == nil {
			continue
		}
		if err := createRecipe(draft); err != nil {
			out.Faults.Add(diag.Place{File: draft.File}, scriptimport.Rule, fmt.Sprintf("%s is not imported: %v", draft.Key, err), "")
			continue
		}
		out.Written = append(out.Written, draft)
	}
	return out, nil
}

func importable(importer *scriptimport.Importer, keys []string) ([]*catalog.Config, error) {
	if len(keys) > 0 {
		return importer.Catalog.Select(keys)
	}
	configs := slices.DeleteFunc(slices.Clone(importer.Catalog.Configs), func(c *catalog.Config) bool { return !importer.HasScript(c) })
	if len(configs) == 0 {
		return nil, diag.WithFix(errors.New("no config is launched by a single-node script of upstream"), "run this in a checkout of InferenceX")
	}
	return configs, nil
}

// createRecipe gives the recipe its name only when it is whole, since a part of one
// would launch something else. It never replaces a file.
func createRecipe(d *scriptimport.Draft) error {
	if err := os.MkdirAll(recipe.Dir, 0o755); err != nil {
		return err
	}
	part, err := os.CreateTemp(recipe.Dir, ".import-*.off")
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	_, err = part.Write(d.Text)
	if err := errors.Join(err, part.Chmod(0o644), part.Close()); err != nil {
		return err
	}
	return os.Link(part.Name(), d.File)
}

// staleImports returns the faults of the chosen configs whose imported recipes are out of date.
func staleImports(importer *scriptimport.Importer, chosen func(*catalog.Config) bool) (faults diag.List) {
	for _, config := range importer.Catalog.Configs {
		if chosen(config) {
			importer.Check(config, &faults)
		}
	}
	return faults
}

// Importable returns the first few recipes that [ImportRecipes] would write for the configs
// that a plan launches by their scripts. Reading a script takes time, so it leaves the
// rest of those configs untried, and counts them.
func Importable(plan *sweep.Plan) (drafts []*scriptimport.Draft, untried int) {
	const mostDrafts = 3
	scripted := map[string]bool{}
	for _, job := range plan.Jobs {
		if job.Launch.Script != nil {
			scripted[job.Points[0].Identity.ConfigKey] = true
		}
	}
	if len(scripted) == 0 {
		return nil, 0
	}
	p, err := Open()
	if err != nil { // the plan was made from this project, and says what is wrong with it
		return nil, 0
	}
	importer := p.importer()
	for _, config := range p.Catalog.Configs {
		if !scripted[config.Key] {
			continue
		}
		if len(drafts) == mostDrafts {
			untried++
			continue
		}
		if draft, _ := importer.Import(config); draft != nil {
			drafts = append(drafts, draft)
		}
	}
	return drafts, untried
}
