package changelog

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// A side is a project at a commit, or in the working tree.
type side struct {
	commit git.Commit // "" for the working tree
	files  fs.FS
	root   string // of the project in files; it depends on upstream's layout
	log    *file
	// later reports whether the project is in one of upstream's later dialects.
	later   func() bool
	catalog func() (*catalog.Catalog, error)
}

func newSide(files fs.FS, commit git.Commit, logName string) (*side, error) {
	s := &side{commit: commit, files: files, root: catalog.Root(files)}
	s.later = sync.OnceValue(func() bool { return s.yaml(catalog.RunnersFile).Lookup("clusters") != nil })
	s.catalog = sync.OnceValues(func() (*catalog.Catalog, error) { return catalog.Load(files) })
	name := path.Join(s.root, logName)
	if s.root != "." && !exists(files, name) && exists(files, logName) {
		name = logName
	}
	var err error
	s.log, err = readFile(files, name)
	return s, err
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return !errors.Is(err, fs.ErrNotExist)
}

// yaml returns a file of the project, or nil. Its faults are for its own
// reader to report.
func (s *side) yaml(name string) *yamlnode.Node {
	root, _ := yamlnode.ReadFile(s.files, path.Join(s.root, name), new(diag.List))
	return root
}

// yamlFiles returns the names, less ".yaml", of the files in a folder of the project.
func (s *side) yamlFiles(dir string) (names []string) {
	paths, _ := fs.Glob(s.files, path.Join(s.root, dir, "*.yaml")) // only a bad pattern fails
	for _, p := range paths {
		name := path.Base(p)
		names = append(names, name[:len(name)-len(".yaml")])
	}
	return names
}

// catalogFaults gives an error of the catalog or its expansion upstream's reason code.
func catalogFaults(err error, prefix string) diag.List {
	var faults diag.List
	found, ok := errors.AsType[diag.List](err)
	if !ok {
		faults.Add(diag.Place{File: "configs"}, "bad-catalog", prefix+err.Error(), diag.Fix(err))
	}
	for _, f := range found {
		faults.Add(f.Place, "bad-catalog", prefix+f.Message, f.Fix)
	}
	return faults
}

// entryFiles returns the entries that a later dialect keeps one to a file, as
// perf-changelog/NUMBER.yaml, if the fork lacks them.
func (c *change) entryFiles(ctx context.Context, fork *side) (blocks []*block, err error) {
	const dir = "perf-changelog"
	l, err := c.links(ctx)
	if err != nil {
		return nil, err
	}
	old := fork.yamlFiles(dir)
	for _, number := range c.head.yamlFiles(dir) {
		if slices.Contains(old, number) {
			continue
		}
		f, err := readFile(c.head.files, path.Join(c.head.root, dir, number+".yaml"))
		if err != nil {
			return nil, err
		}
		fields := strings.ReplaceAll(f.text[len(f.preamble):], "\n", "\n  ")
		text := "- " + fields + "pr-link: " + quote(l.prefix+number) + "\n"
		blocks = append(blocks, &block{file: f.name, text: text, line: 1 + strings.Count(f.preamble, "\n")})
	}
	return blocks, nil
}
