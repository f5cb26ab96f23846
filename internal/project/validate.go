package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/scriptimport"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/plan/policy"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// Validate returns every fault of the project's settings, catalog, runners,
// recipes, priorities, prices, thresholds and changelog, and how many configs it
// has. It reads nothing of this machine, so it gives the same answer everywhere.
// The files in named stand in for the project's master files or runners.
func Validate(named catalog.Files) (faults diag.List, configs int, err error) {
	files, whole := os.DirFS("."), named.Masters == nil
	if err := exists(files); err != nil && whole {
		return nil, 0, err
	}
	c, faults := matrix.Check(catalog.Machine{}, named.Or(catalog.Find(files)))
	readSettings(files, &faults)
	book := recipe.Load(files, &faults)
	if whole && len(c.Configs) > 0 {
		book.Unused(c.Keys(), &faults)
	}
	for _, config := range c.Configs {
		checkRecipes(files, c, config, book, &faults)
	}
	all := func(*catalog.Config) bool { return true }
	faults = append(faults, mixedModels(files, c, all)...)
	faults = append(faults, staleImports(&scriptimport.Importer{Project: files, Catalog: c, Book: book}, all)...)
	priorities, err := matrix.LoadPolicy(files)
	if priorities != nil {
		faults = append(faults, priorities.Warnings...)
	}
	faults = append(faults, asFaults(matrix.PolicyFile, err)...)
	_, err = hardware.Load("")
	faults = append(faults, asFaults(hardware.ProjectFile, err)...)
	_, err = policy.LoadThresholds(files)
	faults = append(faults, asFaults("thresholds.yaml", err)...)
	return slices.Concat(faults, changelog.Validate(files), unreadLookalikes(files)).Sorted(), len(c.Configs), nil
}

// asFaults returns the error from reading a file as that file's faults.
func asFaults(file string, err error) diag.List {
	faults, isList := errors.AsType[diag.List](err)
	if err != nil && !isList {
		faults.Add(diag.Place{File: file}, catalog.RuleUnreadFile, err.Error(), diag.Fix(err))
	}
	return faults
}

// checkRecipes records what is wrong with the recipes of a config's rows. A
// config with faults of its own has no rows, and those are reported already.
func checkRecipes(files fs.FS, c *catalog.Catalog, config *catalog.Config, book *recipe.Book, faults *diag.List) {
	options := matrix.Options{Scenarios: []catalog.Scenario{catalog.Fixed, catalog.Agentic}, Evals: matrix.NoEvals}
	rows, _ := matrix.TestConfig(c, matrix.TestConfigOptions{Keys: []string{config.Key}, Options: options})
	for i, row := range rows {
		// An agentic row has no lengths, so only its launch can be checked, as for an eval.
		rows[i].EvalOnly = row.Agentic()
		for _, named := range []string{row.SRTRecipe, row.EvalSRTRecipe} {
			file, _, _ := strings.Cut(named, ":")
			if file == "" || config.Dialect < catalog.WithRecipes {
				continue
			}
			if _, err := fs.Stat(files, path.Join(catalog.Root(files), file)); err != nil {
				faults.Warn(row.Place, recipe.RuleNoSrtRecipe, fmt.Sprintf("there is no recipe %s", file), "correct the name, or srt-recipe-dir")
			}
		}
	}
	book.Check(rows, faults)
}
