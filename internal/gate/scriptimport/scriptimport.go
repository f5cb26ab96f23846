// Package scriptimport turns one of upstream's launch scripts into a recipe.
//
// The script is read with its library, and never run, once for each row of the
// config and once for each eval that a row can have. Every command that it comes to
// must be the engine, the client, or one that is known to change neither. A
// value that the script calculates from the row keeps its formula, and one that it
// chooses by the row gets a condition.
//
// The recipe is then resolved for each of those rows. It is given out only if the
// launch, environment and load equal the script's in all of them.
package scriptimport

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/upstream/benchscript"
)

// Rule is that of the fault which says why a config gets no recipe.
const Rule = "not-imported"

// An Importer reads the scripts of one checkout. It is for one goroutine.
type Importer struct {
	Project fs.FS
	Catalog *catalog.Catalog
	Book    *recipe.Book

	scripts map[string]*shellscan.File // by path in the project
}

// A Draft is a recipe that is in no file yet.
type Draft struct {
	Key  string `json:"config"`
	File string `json:"file"`
	Text []byte `json:"-"`
	// Points counts the config's rows without evals, and Boots what they take with
	// the recipe. FewestBoots is what they would take with max_conc in place of conc.
	Points      int `json:"points"`
	Boots       int `json:"boots"`
	FewestBoots int `json:"boots_with_max_conc"`
}

// A refusal is the error of a line that cannot be carried over.
type refusal struct {
	at  diag.Place
	why string
}

func (r refusal) Error() string { return r.why }

func refuse(at diag.Place, format string, args ...any) error {
	return refusal{at, fmt.Sprintf(format, args...)}
}

// HasScript reports whether one of upstream's single-node scripts launches a row of the config.
func (im *Importer) HasScript(config *catalog.Config) bool {
	rows, _ := im.rows(config, matrix.NoEvals) // a config with a fault has no row to launch
	return slices.ContainsFunc(rows, func(row matrix.Row) bool { return im.Book.Locate(row).Kind == recipe.SingleNodeScript })
}

// Import returns the recipe of a config, or else nil and one fault that says why it gets none.
func (im *Importer) Import(config *catalog.Config) (*Draft, diag.List) {
	draft, err := im.draft(config)
	if err == nil {
		return draft, nil
	}
	at, why := config.Place, err.Error()
	if r, ok := errors.AsType[refusal](err); ok && r.at.File != "" {
		at = r.at
	}
	if list, ok := errors.AsType[diag.List](err); ok {
		at, why = list[0].Place, list[0].Message
	}
	var faults diag.List
	faults.Add(at, Rule, config.Key+" is not imported: "+why, "")
	return nil, faults
}

func (im *Importer) rows(config *catalog.Config, evals matrix.Evals) ([]matrix.Row, error) {
	return matrix.TestConfig(im.Catalog, matrix.TestConfigOptions{Keys: []string{config.Key}, Options: matrix.Options{Evals: evals}})
}

func (im *Importer) draft(config *catalog.Config) (*Draft, error) {
	if strings.ContainsAny(config.Key, `*?[/\`) {
		return nil, errors.New("its key cannot be the name of a file")
	}
	rows, err := im.rows(config, matrix.NoEvals)
	if err != nil {
		return nil, err
	}
	evals, err := im.rows(config, matrix.AllEvals)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("it has no rows")
	}
	concs := matrix.ConcurrenciesOf(rows)
	var runs []*scriptRun
	for _, row := range slices.Concat(rows, evals) {
		run, err := im.read(recipe.Target{Row: row, Conc: row.Conc[0], MaxConc: concs.Max(row)})
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	d := &Draft{Key: config.Key, File: recipe.FileOf(config.Key), Points: len(rows)}
	d.Text = write(im.Book, runs)
	return d, d.check(im.Book, runs)
}

// read finds a target's script and follows it.
func (im *Importer) read(t recipe.Target) (*scriptRun, error) {
	source := im.Book.Locate(t.Row)
	switch source.Kind {
	case recipe.SingleNodeScript:
	case recipe.OwnRecipe:
		return nil, refuse(diag.Place{File: source.File}, "it has this recipe already, which is left as it is")
	case recipe.Missing:
		return nil, refuse(t.Row.Place, "%s does not exist", source.File)
	default:
		return nil, refuse(t.Row.Place, "no single-node script of upstream launches it")
	}
	script, err := im.script(source.File)
	if err != nil {
		return nil, err
	}
	if t.Row.Agentic() {
		return nil, refuse(script.Find("run_agentic_replay_and_write_outputs"), "its agentic rows are measured by AIPerf on upstream's traces, and a recipe's replay is another load")
	}
	library, err := im.script(path.Join(catalog.Root(im.Project), benchscript.Library))
	if err != nil {
		return nil, err
	}
	return follow(t, script, library)
}

func (im *Importer) script(name string) (*shellscan.File, error) {
	if f := im.scripts[name]; f != nil {
		return f, nil
	}
	data, err := fs.ReadFile(im.Project, name)
	if err != nil {
		return nil, err
	}
	f, err := shellscan.Parse(name, data)
	if im.scripts == nil {
		im.scripts = map[string]*shellscan.File{}
	}
	im.scripts[name] = f
	return f, err
}
