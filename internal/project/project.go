// Package project is a user's folder: its settings, its catalog and its
// recipes, and the commands that write or check them as a whole.
//
// The project is the working folder. An upstream checkout is one as it stands.
package project

import (
	"errors"
	"io/fs"
	"os"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// A Project is the files of the working folder, read and found sound.
type Project struct {
	Settings Settings
	Catalog  *catalog.Catalog
	Book     *recipe.Book
	// Warnings are those of the settings and recipes.
	Warnings diag.List

	files fs.FS
}

// Open reads the project. Its faults come in one pass, as a [diag.List].
func Open() (*Project, error) {
	p := &Project{files: os.DirFS(".")}
	if err := exists(p.files); err != nil {
		return nil, err
	}
	p.Settings, p.Book = readSettings(p.files, &p.Warnings), recipe.Load(p.files, &p.Warnings)
	var err error
	if p.Catalog, err = catalog.Load(p.files); err != nil {
		faults, ok := errors.AsType[diag.List](err)
		if !ok {
			return nil, err
		}
		return nil, append(p.Warnings, faults...)
	}
	for _, f := range p.Catalog.Warnings {
		// Listing rows can follow upstream and let the last key win; measuring cannot guess.
		if f.Rule == yamlnode.RuleRepeatedKey {
			f.Severity = diag.Error
			p.Warnings = append(p.Warnings, f)
		}
	}
	p.Book.Unused(p.Catalog.Keys(), &p.Warnings)
	p.Warnings = append(p.Warnings, unreadLookalikes(p.files)...)
	return p, p.Warnings.Err()
}
