package review

import (
	"cmp"
	"io/fs"
	"regexp"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// A side is the project at a commit, or in the working tree. It reads each file
// when first asked, and is for one goroutine.
type side struct {
	commit git.Commit // "" for the working tree
	files  fs.FS
	root   string // of upstream's later layout, with its slash; else ""

	catalog    func() *catalog.Catalog
	book       func() *recipe.Book
	bookFaults diag.List

	texts   map[string]*string // nil for a file that is not there
	scripts map[string]*shellscan.File
	yamls   map[string]*yamlnode.Node
	lanes   map[string][]*lane
	// maxConcs is by config key and setup.
	maxConcs map[string]int
	// carry is what the unknown values of its scripts keep.
	carry *regexp.Regexp
}

func newSide(commit git.Commit, files fs.FS) *side {
	s := &side{
		commit: commit, files: files, root: strings.TrimPrefix(catalog.Root(files)+"/", "./"),
		texts: map[string]*string{}, scripts: map[string]*shellscan.File{}, yamls: map[string]*yamlnode.Node{}, lanes: map[string][]*lane{},
		maxConcs: map[string]int{},
	}
	s.catalog = sync.OnceValue(func() *catalog.Catalog {
		c, _ := catalog.Salvage(files) // Check 20 reports its faults
		return c
	})
	s.book = sync.OnceValue(func() *recipe.Book { return recipe.Load(files, &s.bookFaults) })
	return s
}

// text returns a file with clean line ends, and whether it could be read.
func (s *side) text(name string) (string, bool) {
	text, known := s.texts[name]
	if !known {
		if data, err := fs.ReadFile(s.files, name); err == nil {
			text = new(textfile.Text(data))
		}
		s.texts[name] = text
	}
	if text == nil {
		return "", false
	}
	return *text, true
}

func (s *side) has(name string) bool {
	_, ok := s.text(name)
	return ok
}

// script parses a file as shell. The error is a [diag.List].
func (s *side) script(name string) (*shellscan.File, error) {
	if f := s.scripts[name]; f != nil {
		return f, nil
	}
	text, ok := s.text(name)
	if !ok {
		return nil, diag.List{{Place: diag.Place{File: name}, Message: "it cannot be read"}}
	}
	f, err := shellscan.Parse(name, []byte(text))
	s.scripts[name] = f
	return f, err
}

// yaml returns a file, or nil.
func (s *side) yaml(name string) *yamlnode.Node {
	root, known := s.yamls[name]
	if text, ok := s.text(name); ok && !known {
		root = yamlnode.Parse(name, []byte(text), new(diag.List))
		s.yamls[name] = root
	}
	return root
}

// find returns the first line of a file, from a line on, that holds a text
// outside a comment. With none, it is that line.
func (s *side) find(name string, from int, needle string) diag.Place {
	text, _ := s.text(name)
	n := 0
	for line := range strings.Lines(text) {
		if n++; n >= from && strings.Contains(line, needle) && !isComment(line) {
			return diag.Place{File: name, Line: n, Source: strings.TrimSuffix(line, "\n")}
		}
	}
	return diag.Place{File: name, Line: from}
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

// code returns a text less its lines of comment.
func code(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if !isComment(line) {
			b.WriteString(line)
		}
	}
	return b.String()
}

// hasOldLayout reports whether the catalog is where upstream had it until July 2026.
func (s *side) hasOldLayout() bool { return s.has(".github/" + catalog.RunnersFile) }

// changelogFile returns the path of the changelog.
func (s *side) changelogFile() string {
	name, _ := textfile.FindYAML(s.files, s.root+changelog.FileName) // Check 20 reports the error
	return cmp.Or(name, s.root+changelog.FileName)
}

// useCatalog spares the side from reading a catalog that has been loaded.
func (s *side) useCatalog(c *catalog.Catalog) { s.catalog = func() *catalog.Catalog { return c } }
