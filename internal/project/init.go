package project

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"
	"text/template"

	"github.com/infersweep/infersweep/internal/run/container"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

//go:embed starter
var starterFiles embed.FS

// InitOptions describe the project that [Init] writes. The precision and the
// lengths may be left to it.
type InitOptions struct {
	Engines          []string
	Model, Precision string
	ISL, OSL         int
	Machine          sweep.Machine
	// From, unless empty, is a shell command that gives the engine, and the model if that is empty.
	From string
}

// Started is what [Init] did.
type Started struct {
	Files []string `json:"files"`
	Keys  []string `json:"config_keys"`
	// Notes are what it assumed, and what is still missing.
	Notes []string `json:"notes"`
}

// A starter is the data of the templates.
type starter struct {
	Model, Prefix, Precision string
	// Container is the runtime of the pools, or "" if the machine has none.
	Container string
	// Pool holds the pools' further fields.
	Pool    string
	Runners []string
	Configs []starterConfig
}

type starterConfig struct {
	Key, Engine, Framework, Image, Runner string
	ISL, OSL, ConcStart, ConcEnd, Threads int
	// Items are those of the search space, less the concurrencies.
	Items []string
	// Recipe, unless empty, is the recipe's fields.
	Recipe string
}

// Init writes a project that measures one model on each of the engines, with
// the same workload. It replaces no file.
func Init(o InitOptions) (Started, error) {
	started := Started{Notes: []string{}}
	from, err := o.readFrom()
	if err != nil {
		return started, err
	}
	s := starter{Model: o.Model, Prefix: modelPrefix(o.Model), Precision: cmp.Or(o.Precision, precisionOf(o.Model))}
	if s.Precision == "" {
		s.Precision = "auto"
		started.Notes = append(started.Notes, `The model's name gives no precision, so its points are labelled "auto"; --precision sets it.`)
	}
	if o.Machine.Err != nil {
		started.Notes = append(started.Notes, "No GPU can be used here: "+o.Machine.Err.Error())
	}
	for _, engine := range o.Engines {
		preset, ok := recipe.LookupPreset(engine)
		if !ok {
			return started, diag.WithFix(fmt.Errorf("unknown engine %q", engine), "%s", diag.Suggest(engine, recipe.Engines()))
		}
		if recipe.IsModelFile(o.Model) && !preset.Simulated {
			if s.Model, err = modelFile(o.Model); err != nil {
				return started, err
			}
		}
		c := s.config(preset, o)
		_, missing := exec.LookPath(preset.Program)
		if found := containerRuntime(); preset.Image != "" && found != "" {
			s.Container, c.Image, missing = found, preset.Image, nil
		}
		if slices.Contains(started.Keys, c.Key) {
			continue
		}
		if s.Configs, started.Keys = append(s.Configs, c), append(started.Keys, c.Key); !slices.Contains(s.Runners, c.Runner) {
			s.Runners = append(s.Runners, c.Runner)
		}
		started.Notes = append(started.Notes, lacks(preset, o.Machine, missing != nil && from == nil)...)
	}
	if from != nil {
		notes, err := s.adopt(from, len(o.Machine.Devices))
		if started.Notes = append(started.Notes, notes...); err != nil {
			return started, err
		}
	}
	files, err := s.files()
	if err != nil {
		return started, err
	}
	for _, f := range files {
		started.Files = append(started.Files, f.path)
	}
	return started, writeNew(files)
}

func (s starter) config(preset recipe.Preset, o InitOptions) starterConfig {
	c := starterConfig{
		Engine: preset.Name, Framework: preset.Frameworks[0], Image: container.NoImage,
		Runner: "gpu", ISL: 1024, OSL: 1024, ConcStart: 4, ConcEnd: 64, Items: []string{"tp: 1"},
	}
	switch gpus := len(o.Machine.Devices); {
	case preset.Simulated:
		c.Runner, c.ISL, c.OSL, c.ConcStart, c.ConcEnd = "sim", 128, 16, 1, 4
	case gpus > 0:
		c.Runner = runnerLabel(o.Machine.Name)
		for tp := 2; tp <= gpus && preset.GPUs == recipe.GPUsRequired; tp *= 2 {
			c.Items = append(c.Items, fmt.Sprint("tp: ", tp))
		}
	case preset.GPUs == recipe.GPUsOptional:
		c.Runner, c.ISL, c.OSL, c.ConcStart, c.ConcEnd = "cpu", 128, 32, 1, 4
		c.Threads = max(1, runtime.GOMAXPROCS(0)-1)
	}
	c.ISL, c.OSL = cmp.Or(o.ISL, c.ISL), cmp.Or(o.OSL, c.OSL)
	c.Key = strings.Join([]string{s.Prefix, slug(s.Precision), c.Runner, c.Framework}, "-")
	return c
}

// containerRuntime returns the first runtime that is installed, or "".
func containerRuntime() string {
	for _, name := range []string{container.Docker, container.Podman, container.Apptainer} {
		if _, err := exec.LookPath(name); err == nil {
			return name
		}
	}
	return ""
}

// lacks says what this machine would need to run an engine.
func lacks(preset recipe.Preset, machine sweep.Machine, program bool) []string {
	var notes []string
	if preset.GPUs == recipe.GPUsRequired && len(machine.Devices) == 0 {
		notes = append(notes, fmt.Sprintf("%s needs a GPU, and none was found here: point its pool in %s at a cluster.", preset.Name, SettingsFile))
	}
	if program && !preset.Simulated {
		notes = append(notes, fmt.Sprintf("%s is not on the PATH: %s.", preset.Program, preset.Install))
	}
	return notes
}

func (s starter) files() ([]file, error) {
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
	schemas, schemaErr := schemaFiles()
	return append(files, schemas...), errors.Join(err, schemaErr)
}
