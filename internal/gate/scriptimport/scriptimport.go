// Package scriptimport turns one of upstream's launch scripts into a recipe.
//
// The script is read with its library, and never run, once for each row of the
// config and once for each eval that a row can have. Every command that it comes to
// must be the engine, the client, or one that is known to change neither. A
// value that the script calculates from the row keeps its formula, and one that it
// chooses by the row gets a condition.
//
// The recipe is then resolved for each of those rows. It is given out only if the
// launch, environment and load equal the script's in all of them. [Importer.Check]
// refuses it later, if the script or the rows have come to call for another.
package scriptimport

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/gate/shellscan"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/run/recipe"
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
	at, why := placeAndCause(err, config.Place)
	var faults diag.List
	faults.Add(at, Rule, config.Key+" is not imported: "+why, "")
	return nil, faults
}

// placeAndCause takes an error apart. at is the place of one that has none.
func placeAndCause(err error, at diag.Place) (diag.Place, string) {
	if list, ok := errors.AsType[diag.List](err); ok {
		return list[0].Place, list[0].Message
	}
	if r, ok := errors.AsType[refusal](err); ok && r.at.File != "" {
		at = r.at
	}
	return at, err.Error()
}

func (im *Importer) rows(config *catalog.Config, evals matrix.Evals) ([]matrix.Row, error) {
	return matrix.TestConfig(im.Catalog, matrix.TestConfigOptions{Keys: []string{config.Key}, Options: matrix.Options{Evals: evals}})
}

func (im *Importer) draft(config *catalog.Config) (*Draft, error) {
	if strings.ContainsAny(config.Key, `*?[/\`) {
		return nil, errors.New("its key cannot be the name of a file")
	}
	targets, points, err := im.targets(config)
	if err != nil {
		return nil, err
	}
	runs, err := im.readAll(targets)
	if err != nil {
		return nil, err
	}
	body := write(im.Book, runs)
	d := &Draft{Key: config.Key, File: recipe.FileOf(config.Key), Points: points}
	d.Text = append(fmt.Appendf(nil, header, diag.Printable(runs[0].script.Name), im.hashOfInputs(targets), shortHash(body)), body...)
	return d, d.check(im.Book, runs)
}

// targets returns those of a config's points, and then those of their evals.
func (im *Importer) targets(config *catalog.Config) (targets []recipe.Target, points int, err error) {
	rows, err := im.rows(config, matrix.NoEvals)
	if err != nil {
		return nil, 0, err
	}
	evals, err := im.rows(config, matrix.AllEvals)
	if err != nil {
		return nil, 0, err
	}
	if len(rows) == 0 {
		return nil, 0, errors.New("it has no rows")
	}
	concs := matrix.ConcurrenciesOf(rows)
	for _, row := range slices.Concat(rows, evals) {
		targets = append(targets, recipe.Target{Row: row, Conc: row.Conc[0], MaxConc: concs.Max(row)})
	}
	return targets, len(rows), nil
}

func (im *Importer) readAll(targets []recipe.Target) (runs []*scriptRun, err error) {
	for _, t := range targets {
		run, err := im.read(t)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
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
	library, err := im.script(im.libraryPath())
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
