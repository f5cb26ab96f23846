package scriptimport

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"regexp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// RuleStale is that of the fault of an imported recipe that its script or rows have left behind.
const RuleStale = "stale-import"

// The header of an imported recipe has two hashes: of all that the import read, and of the recipe that it wrote.
const header = `# Imported from %s.
# You may edit it. While it has the next line, it is refused once the script or the rows call for another launch.
# import-hashes: %s %s
`

var hashesLine = regexp.MustCompile(`(?m)^# import-hashes: (\w+) (\w+)`)

func shortHash(data []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(data)) }

// hashOfInputs covers the library, and the script and variables of each target.
func (im *Importer) hashOfInputs(targets []recipe.Target) string {
	// A file that cannot be read counts as empty, which no imported script is.
	inputs, _ := fs.ReadFile(im.Project, im.libraryPath())
	for _, t := range targets {
		script, _ := fs.ReadFile(im.Project, im.Book.Locate(t.Row).File)
		inputs = fmt.Appendln(inputs, shortHash(script), recipe.ScriptEnv(t))
	}
	return shortHash(inputs)
}

func (im *Importer) libraryPath() string {
	return path.Join(catalog.Root(im.Project), benchscript.Library)
}

// Check records a fault if the config has an imported recipe, and an import would
// now write another one, or none. A recipe that still equals the script passes anyway.
// The user's own edits of the recipe are no fault.
func (im *Importer) Check(config *catalog.Config, faults *diag.List) {
	file := im.Book.FileFor(config.Key)
	text, _ := fs.ReadFile(im.Project, file) // the book reports what cannot be read
	hashes := hashesLine.FindStringSubmatch(string(text))
	if hashes == nil {
		return
	}
	scripted := &Importer{Project: im.Project, Catalog: im.Catalog, Book: im.Book.WithoutRecipes()}
	targets, _, err := scripted.targets(config)
	if err != nil || scripted.hashOfInputs(targets) == hashes[1] { // a config with a fault has no row to launch
		return
	}
	runs, err := scripted.readAll(targets)
	if err == nil {
		err = checkAgain(scripted.Book, runs, text, hashes[2])
	}
	if err == nil {
		return
	}
	at, why := placeAndCause(err, diag.Place{File: file})
	faults.Add(at, RuleStale, fmt.Sprintf("the script or the rows of %s have changed since %s was imported: %s", config.Key, file, why),
		fmt.Sprintf("delete %s and import it again; to keep it as it is, delete its line import-hashes", file))
}

// checkAgain returns a difference between a recipe and the runs of its script, unless
// those still give the recipe that was first written, whose hash is given.
func checkAgain(book *recipe.Book, runs []*scriptRun, text []byte, written string) error {
	key := runs[0].target.Row.Key
	if fresh := (&Draft{Key: key, Text: write(book, runs)}); shortHash(fresh.Text) == written {
		return fresh.check(book, runs)
	}
	return (&Draft{Key: key, Text: text}).check(book, runs)
}
