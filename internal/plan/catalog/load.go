package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// Load reads the catalog of the project in fsys, which may be a folder or a
// commit. The error is a [diag.List]. A key that stands twice in a mapping is
// only a warning here, and the last one wins as it does upstream.
func Load(fsys fs.FS) (*Catalog, error) { return load(fsys, Find(fsys)) }

// LoadFiles is [Load] for files named by their paths on this machine.
func LoadFiles(files Files) (*Catalog, error) { return load(Machine{}, files) }

// Machine opens paths as a user types them. Unlike os.DirFS it takes absolute
// ones, and those that leave the working folder.
type Machine struct{}

// Open implements [fs.FS].
func (Machine) Open(name string) (fs.File, error) { return os.Open(name) }

func load(fsys fs.FS, files Files) (*Catalog, error) {
	c, faults := read(fsys, files)
	for i := range faults {
		if faults[i].Rule == yamlnode.RuleRepeatedKey {
			faults[i].Severity = diag.Warning
		}
	}
	if faults.Err() != nil {
		return nil, slices.DeleteFunc(faults, func(f diag.Fault) bool { return f.Severity == diag.Warning })
	}
	c.Warnings = faults
	return c, nil
}

// Inspect reads files of fsys for a report of all that is wrong with them:
// a repeated key is an error, as are a wrong precision and an item that does
// not fit its runner.
// The catalog is never nil. A config with errors is there, without its blocks.
func Inspect(fsys fs.FS, files Files) (*Catalog, diag.List) {
	c, faults := read(fsys, files)
	for i := range faults {
		if faults[i].Rule == RuleWrongPrecision {
			faults[i].Severity = diag.Error
		}
	}
	for _, config := range c.Configs {
		for _, block := range config.Blocks {
			for _, item := range block.Items {
				faults = append(faults, item.Unfit...)
			}
		}
	}
	return c, faults
}

func read(fsys fs.FS, files Files) (*Catalog, diag.List) {
	c, faults := &Catalog{byKey: map[string]*Config{}}, files.faults()
	if len(files.Masters) == 0 || files.runnersErr != nil {
		return c, faults
	}
	c.Runners = readRunners(parse(fsys, files.Runners, &faults), files.Runners, &faults)
	for i, file := range files.Masters {
		if slices.Contains(files.Masters[:i], file) {
			faults.Add(diag.Place{File: file}, "repeated-config", "this file is given twice", "give it once")
			continue
		}
		for _, entry := range parse(fsys, file, &faults).Pairs() {
			config := readConfig(entry, &c.Runners, &faults)
			if first := c.byKey[config.Key]; first != nil {
				entry.Key.Fail("repeated-config", fmt.Sprintf("config %q is also at %s", config.Key, first.Place), "remove or rename one of them")
				continue
			}
			c.byKey[config.Key] = config
			c.Configs = append(c.Configs, config)
		}
	}
	return c, faults
}

func parse(fsys fs.FS, file string, faults *diag.List) *yamlnode.Node {
	root, err := yamlnode.ReadFile(fsys, file, faults)
	if err == nil {
		return root
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	fix := "check the path"
	if siblings, _ := fs.Glob(fsys, path.Join(path.Dir(file), "*.y*ml")); errors.Is(err, fs.ErrNotExist) {
		if near, ok := diag.Nearest(file, siblings); ok {
			fix = fmt.Sprintf("did you mean %q?", near)
		}
	}
	faults.Add(diag.Place{File: file}, "unreadable-file", err.Error(), fix)
	return nil
}
