package project

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// Validate returns every fault of the project's settings, catalog, runners,
// recipes, priorities and changelog, and how many configs it has. It reads
// nothing of this machine, so it gives the same answer everywhere.
func Validate() (faults diag.List, configs int, err error) {
	files := os.DirFS(".")
	if err := exists(files); err != nil {
		return nil, 0, err
	}
	c, faults := matrix.Check(files)
	readSettings(files, &faults)
	book := recipe.Load(files, &faults)
	if len(c.Configs) > 0 {
		book.Unused(c.Keys(), &faults)
	}
	for _, config := range c.Configs {
		// A config with faults of its own has no rows, and those are reported already.
		rows, _ := matrix.TestConfig(c, matrix.TestConfigOptions{Keys: []string{config.Key}, Options: matrix.Options{Evals: matrix.NoEvals}})
		book.Check(rows, &faults)
	}
	policyFile := path.Join(catalog.Root(files), matrix.PolicyFile)
	if _, err := fs.Stat(files, policyFile); err == nil {
		policy, err := matrix.ReadPolicy(files, policyFile)
		if list, ok := errors.AsType[diag.List](err); ok {
			faults = append(faults, list...)
		} else if err != nil {
			return nil, 0, err
		} else {
			faults = append(faults, policy.Warnings...)
		}
	}
	return slices.Concat(faults, changelog.Validate(files)).Sorted(), len(c.Configs), nil
}
