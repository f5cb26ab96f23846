package change

import (
	"io/fs"
	"regexp"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// A Side is the project at a commit, or in the working tree. It reads each file
// when first asked.
type Side struct {
	Commit git.Commit // "" for the working tree
	Files  fs.FS
	// Root is the project's folder in upstream's later layout, with its slash. Otherwise it is "".
	Root string
	// RecipeFaults are those that [Side.Recipes] found, once it has been called.
	RecipeFaults diag.List

	catalog *catalog.Catalog
	recipes *recipe.Book
	texts   map[string]*string // nil for a file that is not there
	scripts map[string]*shellscan.File
	yamls   map[string]*yamlnode.Node
	items   map[string][]*Item     // by config key
	points  map[string]*pointIndex // by config key
	carry   *regexp.Regexp         // see [shellscan.Options]
}

func newSide(commit git.Commit, files fs.FS) *Side {
	return &Side{
		Commit: commit, Files: files, Root: strings.TrimPrefix(catalog.Root(files)+"/", "./"),
		texts: map[string]*string{}, scripts: map[string]*shellscan.File{}, yamls: map[string]*yamlnode.Node{},
		items: map[string][]*Item{}, points: map[string]*pointIndex{},
	}
}

// Catalog returns as much of the catalog as can be read. [Change.PlanFaults] has its faults.
func (s *Side) Catalog() *catalog.Catalog {
	if s.catalog == nil {
		s.catalog, _ = catalog.Salvage(s.Files)
	}
	return s.catalog
}

// Recipes returns the side's launch files.
func (s *Side) Recipes() *recipe.Book {
	if s.recipes == nil {
		s.recipes = recipe.Load(s.Files, &s.RecipeFaults)
	}
	return s.recipes
}

// Text returns a file with clean line ends, and whether it could be read.
func (s *Side) Text(name string) (string, bool) {
	text, known := s.texts[name]
	if !known {
		if data, err := fs.ReadFile(s.Files, name); err == nil {
			text = new(textfile.Text(data))
		}
		s.texts[name] = text
	}
	if text == nil {
		return "", false
	}
	return *text, true
}

// Has reports whether a file can be read.
func (s *Side) Has(name string) bool {
	_, ok := s.Text(name)
	return ok
}

// script parses a file as shell. The error is a [diag.List].
func (s *Side) script(name string) (*shellscan.File, error) {
	if f := s.scripts[name]; f != nil {
		return f, nil
	}
	text, ok := s.Text(name)
	if !ok {
		return nil, diag.List{{Place: diag.Place{File: name}, Message: "it cannot be read"}}
	}
	f, err := shellscan.Parse(name, []byte(text))
	s.scripts[name] = f
	return f, err
}

// yaml parses a file as YAML, or returns nil.
func (s *Side) yaml(name string) *yamlnode.Node {
	root, known := s.yamls[name]
	if text, ok := s.Text(name); ok && !known {
		root = yamlnode.Parse(name, []byte(text), new(diag.List))
		s.yamls[name] = root
	}
	return root
}

// Find returns the first line of a file that holds a text and is no comment. The
// search starts at the line from, which is also the result if there is no such line.
func (s *Side) Find(name string, from int, needle string) diag.Place {
	text, _ := s.Text(name)
	n := 0
	for line := range strings.Lines(text) {
		n++
		if n >= from && strings.Contains(line, needle) && !isComment(line) {
			return diag.Place{File: name, Line: n, Source: strings.TrimSuffix(line, "\n")}
		}
	}
	return diag.Place{File: name, Line: from}
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

// WithoutComments drops the lines of a shell, Python or YAML text that are comments.
func WithoutComments(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if !isComment(line) {
			b.WriteString(line)
		}
	}
	return b.String()
}
