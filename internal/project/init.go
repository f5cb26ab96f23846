package project

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"text/template"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/fit"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

//go:embed starter
var starterFiles embed.FS

// ignoreFile keeps runs, the store and caches out of git.
const ignoreFile = ".infersweep/.gitignore"

// InitOptions describe the project that [Init] writes. The precision and the
// lengths may be left to it.
type InitOptions struct {
	Engines          []string
	Model, Precision string
	ISL, OSL         int
	Machine          executor.Machine
	// Hosts, or else Namespace, unless empty, name the place to measure instead of
	// this machine: over ssh, or on Kubernetes.
	Hosts     []string
	Namespace string
	// From, unless empty, is a shell command that gives the engine, and the model if that is empty.
	From string
}

// InitResult is what [Init] did.
type InitResult struct {
	Files []string `json:"files"`
	Keys  []string `json:"config_keys"`
	// Notes are what it assumed, and what is still missing.
	Notes []string `json:"notes"`
}

// A starter collects what [Init] will write, and is the data of the templates.
type starter struct {
	options InitOptions
	place   place
	// model is the zero value if its files were not read.
	model fit.Model
	notes []string

	Model, Prefix string
	// Executor holds the fields that say where the pools are.
	Executor string
	// Container is the runtime of the pools, or "" if the machine has none.
	Container string
	// Pool holds the pools' further fields.
	Pool string
	// OneDevice is the runner, if any, whose pool has no GPU and runs rows of one.
	OneDevice string
	Runners   []string
	Configs   []starterConfig
}

type starterConfig struct {
	Key, Engine, Framework, Image, Runner, Precision string
	ISL, OSL, ConcStart, ConcEnd                     int
	// EvalContext, unless 0, replaces the usual context of an eval.
	EvalContext int
	// Items are those of the search space, less the concurrencies.
	Items []string
	// Recipe is the recipe's fields.
	Recipe string
}

// Init writes a project that measures one model on each of the engines, with
// the same workload. It replaces no file.
func Init(ctx context.Context, o InitOptions) (InitResult, error) {
	there, missing, err := o.visit(ctx)
	if err != nil {
		return InitResult{}, err
	}
	from, err := o.readFrom()
	if err != nil {
		return InitResult{}, err
	}
	presets, err := presetsOf(o.Engines)
	if err != nil {
		return InitResult{}, err
	}
	s := starter{options: o, place: there, Executor: o.executorFields(), Model: o.Model, Prefix: modelPrefix(o.Model), notes: []string{}}
	for _, err := range missing {
		s.note("%v. %s", err, diag.Fix(err))
	}
	if o.Machine.Err != nil && there.isHere() {
		s.note("No GPU can be used here: %v", o.Machine.Err)
	}
	if err := s.readModel(ctx, presets); err != nil {
		return InitResult{}, err
	}
	if from != nil {
		err = s.addFromCommand(ctx, from, presets[0])
	} else {
		err = s.propose(ctx, presets)
	}
	if err != nil {
		return InitResult{}, err
	}
	files, err := s.files()
	if err != nil {
		return InitResult{}, err
	}
	started := InitResult{Notes: s.notes}
	for _, c := range s.Configs {
		started.Keys = append(started.Keys, c.Key)
	}
	for _, f := range files {
		started.Files = append(started.Files, f.path)
	}
	return started, writeNew(files)
}

func (o *InitOptions) executorFields() string {
	switch {
	case len(o.Hosts) > 0:
		var hosts []string
		for _, host := range o.Hosts {
			hosts = append(hosts, quote(host))
		}
		return "executor: ssh, hosts: [" + strings.Join(hosts, ", ") + "]"
	case o.Namespace != "":
		return "executor: kubernetes, namespace: " + quote(o.Namespace)
	}
	return "executor: local"
}

// visit gives the options the GPUs of the place that they name, and says what that lacks.
func (o *InitOptions) visit(ctx context.Context) (there place, missing []error, err error) {
	there, err = readPlace(o.executorFields())
	if err != nil || there.isHere() {
		return there, nil, err
	}
	found, err := kinds.Describe(ctx, there.pool, o.Machine)
	o.Machine = found.Machine
	if found.UnknownGPUs != nil { // the user can say more once there is a pool to edit
		there.hasUnknownGPUs = found.GPUsPerNode > 0
		return there, append(found.Missing, found.UnknownGPUs), nil
	}
	return there, found.Missing, err
}

// presetsOf returns the preset of each engine once.
func presetsOf(engines []string) (presets []recipe.Preset, err error) {
	for _, engine := range engines {
		preset, ok := recipe.LookupPreset(engine)
		if !ok {
			return nil, diag.WithFix(fmt.Errorf("unknown engine %q", engine), "%s", diag.Suggest(engine, recipe.Engines()))
		}
		if !slices.ContainsFunc(presets, func(p recipe.Preset) bool { return p.Name == preset.Name }) {
			presets = append(presets, preset)
		}
	}
	return presets, nil
}

func (s *starter) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.notes, text) {
		s.notes = append(s.notes, text)
	}
}

// readModel looks at the model's files, where an engine would load them.
func (s *starter) readModel(ctx context.Context, presets []recipe.Preset) (err error) {
	loads := slices.ContainsFunc(presets, func(p recipe.Preset) bool { return !p.Simulated })
	checked := slices.ContainsFunc(presets, func(p recipe.Preset) bool { return fit.Knows(p.Name) })
	switch {
	case loads && recipe.IsModelFile(s.Model):
		s.Model, err = modelFile(s.Model)
		return err
	case checked:
		if s.model, err = fit.ReadModel(ctx, s.Model); err != nil {
			s.note("The sizes are not fitted to the model, which could not be read: %v. `run --dry-run` checks them once it can be.", err)
		}
	}
	return context.Cause(ctx)
}

// add names a config, and adds it with its runner. A precision that it has
// already is the one that its launch computes in.
func (s *starter) add(c starterConfig) *starterConfig {
	named := precisionOf(s.options.Model)
	if s.model.Quantized() {
		c.Precision = ""
	}
	c.Precision = cmp.Or(s.options.Precision, c.Precision, named)
	if c.Precision == "" {
		c.Precision = "auto"
		s.note(`The model's name gives no precision, so its points are labelled "auto"; --precision sets it.`)
	}
	c.Key = strings.Join([]string{s.Prefix, slug(c.Precision), c.Runner, c.Framework}, "-")
	if !slices.Contains(s.Runners, c.Runner) {
		s.Runners = append(s.Runners, c.Runner)
	}
	s.Configs = append(s.Configs, c)
	return &s.Configs[len(s.Configs)-1]
}

// refuseLookalike keeps a file from being written beside one that is, or is meant
// to be, the same file under another name.
func refuseLookalike(name string) error {
	if _, isYAML := textfile.CutYAML(name); !isYAML {
		return nil
	}
	here := os.DirFS(".")
	found, err := textfile.FindYAML(here, name)
	if err != nil {
		return err
	}
	if found == name && path.Dir(name) == "." {
		found = append(textfile.Lookalikes(here, name), name)[0]
	}
	if found != name {
		return diag.WithFix(fmt.Errorf("%s exists already, so %s and the rest were not written", found, name), "use a new folder, or add the config to the project's files by hand")
	}
	return nil
}

func (s *starter) files() ([]file, error) {
	templates, err := template.New("").Funcs(template.FuncMap{"quote": quote}).ParseFS(starterFiles, "starter/*")
	if err != nil {
		return nil, err
	}
	var files []file
	add := func(path, name string, data any) {
		var text bytes.Buffer
		err = errors.Join(err, templates.ExecuteTemplate(&text, name+".tmpl", data))
		files = append(files, file{path, text.Bytes()})
	}
	add("configs/local-master.yaml", "master", s)
	add(catalog.RunnersFile, "runners", s)
	for _, c := range s.Configs {
		add(path.Join(recipe.Dir, c.Key+".yaml"), "recipe", c)
	}
	add(SettingsFile, "settings", s)
	if _, err := os.Stat(ignoreFile); err != nil {
		files = append(files, file{ignoreFile, []byte("*\n")})
	}
	schemas, schemaErr := schemaFiles()
	return append(files, schemas...), errors.Join(err, schemaErr)
}
