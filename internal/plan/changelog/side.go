package changelog

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

// A side is a project at a commit, or in the working tree.
type side struct {
	commit git.Commit // "" for the working tree
	files  fs.FS
	root   string // of the project in files; it depends on upstream's layout
	log    *file
	// logFaults name a file that is passed over for log. Only the head's count,
	// so that a change can repair the base.
	logFaults diag.List
	// later reports whether the project is in one of upstream's later dialects.
	later   func() bool
	catalog func() (*catalog.Catalog, error)
}

func newSide(files fs.FS, commit git.Commit, logName string) (*side, error) {
	s := &side{commit: commit, files: files, root: catalog.Root(files)}
	s.later = sync.OnceValue(func() bool {
		runners, _ := yamlnode.ReadFile(files, catalog.Find(files).Runners, new(diag.List)) // the catalog reports its faults
		return runners.Lookup("clusters") != nil
	})
	s.catalog = sync.OnceValues(func() (*catalog.Catalog, error) { return catalog.Load(files) })
	name, err := findLog(files, s.root, logName)
	if err != nil {
		s.logFaults.Add(diag.Place{File: name}, catalog.RuleUnreadFile, err.Error(), diag.Fix(err))
	}
	s.log, err = readFile(files, name)
	return s, err
}

// Path returns where a project has its changelog, or would have it.
func Path(project fs.FS) string {
	name, _ := findLog(project, catalog.Root(project), FileName) // Check reports the error
	return name
}

// findLog returns the changelog's path, in the project's root or else at the
// top. With an error, which says that another file is passed over, it still returns one.
func findLog(files fs.FS, root, logName string) (string, error) {
	usual := path.Join(root, logName)
	name, err := textfile.FindYAML(files, usual)
	name = cmp.Or(name, usual)
	if root != "." && !exists(files, name) {
		if top, topErr := findLog(files, ".", logName); exists(files, top) {
			return top, topErr
		}
	}
	return name, err
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return !errors.Is(err, fs.ErrNotExist)
}

// yamlFiles returns the YAML files in a folder of the project, by their names less the ending.
func (s *side) yamlFiles(dir string) (map[string]string, error) {
	dir = path.Join(s.root, dir)
	entries, _ := fs.ReadDir(s.files, dir) // a project need not have the folder
	files := map[string]string{}
	var faults diag.List
	for _, entry := range entries {
		file := path.Join(dir, entry.Name())
		if name, ok := textfile.CutYAML(entry.Name()); ok && files[name] == "" {
			files[name] = file
		} else if stem, near := textfile.CutNearYAML(entry.Name()); near {
			faults.Add(diag.Place{File: file}, catalog.RuleUnreadFile, "this entry is not read", "keep it in one file, "+path.Join(dir, stem+".yaml"))
		}
	}
	return files, faults.Err()
}

// catalogFaults gives an error of the catalog or its expansion upstream's reason code.
func catalogFaults(err error, prefix string) diag.List {
	var faults diag.List
	found, ok := errors.AsType[diag.List](err)
	if !ok {
		faults.Add(diag.Place{File: "configs"}, RuleBadCatalog, prefix+err.Error(), diag.Fix(err))
	}
	for _, f := range found {
		faults.Add(f.Place, RuleBadCatalog, prefix+f.Message, f.Fix)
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
	old, _ := fork.yamlFiles(dir) // a change may repair the fork's faults
	files, err := c.head.yamlFiles(dir)
	if err != nil {
		return nil, err
	}
	for _, number := range slices.Sorted(maps.Keys(files)) {
		if old[number] != "" {
			continue
		}
		f, err := readFile(c.head.files, files[number])
		if err != nil {
			return nil, err
		}
		fields := strings.ReplaceAll(f.text[len(f.preamble):], "\n", "\n  ")
		text := "- " + fields + "pr-link: " + quote(l.prefix+number) + "\n"
		blocks = append(blocks, &block{file: f.name, text: text, line: 1 + strings.Count(f.preamble, "\n")})
	}
	return blocks, nil
}
