package project

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/project/command"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/fit"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

const (
	cpuRunner = "cpu"
	// spareContext is what a row's max-model-len has beyond its input and output.
	spareContext = 256
)

var threadsMark = regexp.MustCompile(`\bTHREADS\b`)

// propose adds a config for each engine that suits this machine and the model.
func (s *starter) propose(ctx context.Context, presets []recipe.Preset) error {
	for _, preset := range presets {
		release, installed := s.place.findEngine(ctx, preset)
		onCPU := preset.CPU != nil && (installed || s.place.mayUseCPU(preset))
		c := s.workload(preset, onCPU)
		if c.Runner == cpuRunner {
			s.useCPU(ctx, &c, preset)
		} else if err := s.useGPUs(ctx, &c, preset, installed); err != nil {
			return err
		}
		switch {
		case installed || c.Image != container.NoImage:
		case !s.place.canRun(): // a cluster runs only images
			s.note("%s has no image by default. Before a run, write one that holds it as the image of the config.", preset.Name)
		default:
			s.note("%s is not installed: %s.", preset.Name, preset.Install)
		}
		if release != "" && c.Image == container.NoImage {
			c.Recipe += "# The release that is installed. The preset's flags follow it.\nengine-version: " + quote(release) + "\n"
		}
		if err := s.fitModel(&c); err != nil {
			return err
		}
		s.add(c)
	}
	return nil
}

// workload returns a config with the runner and the workload for this machine.
// mayUseCPU says whether the engine runs on the CPU where there is no GPU.
func (s *starter) workload(preset recipe.Preset, mayUseCPU bool) starterConfig {
	c := starterConfig{
		Engine: preset.Name, Framework: preset.Frameworks[0], Image: container.NoImage,
		Runner: "gpu", ISL: 1024, OSL: 1024, ConcStart: 4, ConcEnd: 64, Items: []string{"tp: 1"},
		Recipe: "engine: " + preset.Name + "\nargs: []\n",
	}
	switch machine := s.options.Machine; {
	case preset.Simulated:
		c.Runner, c.ISL, c.OSL, c.ConcStart, c.ConcEnd = "sim", 128, 16, 1, 4
	case len(machine.Devices) > 0:
		c.Runner = runnerLabel(machine.Name)
	case mayUseCPU && (machine.Err == nil || preset.GPUs == recipe.GPUsOptional): // a broken driver is to be repaired
		c.Runner, c.ISL, c.OSL, c.ConcStart, c.ConcEnd = cpuRunner, 128, 32, 1, 4
	}
	c.ISL, c.OSL = cmp.Or(s.options.ISL, c.ISL), cmp.Or(s.options.OSL, c.OSL)
	return c
}

// useCPU gives a config the settings of its engine's CPU build.
func (s *starter) useCPU(ctx context.Context, c *starterConfig, preset recipe.Preset) {
	threads := max(1, s.place.cores(ctx)-1)
	c.Precision = preset.CPU.Precision
	c.Recipe = "engine: " + preset.Name + "\n# For the CPU. Where there are several cores, one is left to the load generator.\n" +
		threadsMark.ReplaceAllString(preset.CPU.Recipe, strconv.Itoa(threads))
	if preset.GPUs == recipe.GPUsRequired {
		s.OneDevice = cpuRunner
		s.note("No GPU was found, so %s is set to run on the CPU, which takes its CPU build. For GPUs, run init on a machine that has them.", preset.Name)
	}
}

// useGPUs gives a config its image, and the sizes that can hold the model.
func (s *starter) useGPUs(ctx context.Context, c *starterConfig, preset recipe.Preset, installed bool) error {
	if preset.GPUs != recipe.GPUsRequired {
		return nil
	}
	s.noteNoGPU(preset)
	gpu := s.options.Machine.GPU()
	image := gpu.Image(preset)
	if image == "" && !installed {
		return diag.WithFix(fmt.Errorf("%s has no image for this machine's GPUs (%s), and is not installed", preset.Name, s.options.Machine.Name),
			"choose another engine, or give a command that works with --from")
	}
	if image != "" && !s.place.canRun() { // a cluster runs the image itself
		c.Image = image
	} else if image != "" {
		switch found, err := s.place.containerRuntime(ctx); {
		case found == "":
		case err != nil && installed:
			s.note("%v. The %s that is installed will run in place of its image.", err, preset.Name)
		default:
			s.Container, c.Image = found, image
			s.noteRuntime(err)
		}
	}
	return s.chooseSizes(c, gpu)
}

// chooseSizes writes each power of two of the GPUs that can hold the weights.
func (s *starter) chooseSizes(c *starterConfig, gpu fit.GPU) error {
	gpus, weights := len(s.options.Machine.Devices), s.model.WeightBytes()
	least, most := gpu.CountFor(weights), 1
	c.Items = nil
	for tp := 1; tp <= max(gpus, 1) && s.model.SplitsOver(tp); tp *= 2 {
		most = tp
		if tp >= least {
			c.Items = append(c.Items, fmt.Sprint("tp: ", tp))
		}
	}
	if c.Items == nil {
		err := fmt.Errorf("the weights of %s take %s, and with a KV cache they need %s of %s; it can use %d here",
			s.Model, fit.Gigabytes(weights), diag.Count(least, "GPU"), fit.Gigabytes(gpu.MemoryBytes), most)
		return diag.WithFix(err, "choose a smaller or a quantized model, or give a command that works with --from")
	}
	return nil
}

// fitModel keeps a config's launches within the model's context.
func (s *starter) fitModel(c *starterConfig) error {
	return s.fitContext(c, s.model.Context(c.Engine), spareContext, "The model allows")
}

// fitContext shortens the lengths that were left to init, until a request and
// spare tokens fit into a context of limit. A limit of 0 is none.
func (s *starter) fitContext(c *starterConfig, limit, spare int, who string) error {
	if limit == 0 {
		return nil
	}
	if limit < recipe.EvalContext {
		c.EvalContext = limit
	}
	asked := c.ISL + c.OSL
	for c.ISL+c.OSL+spare > limit {
		before := c.ISL + c.OSL
		c.ISL, c.OSL = cmp.Or(s.options.ISL, max(1, c.ISL/2)), cmp.Or(s.options.OSL, max(1, c.OSL/2))
		if c.ISL+c.OSL == before {
			return diag.WithFix(fmt.Errorf("%s %d tokens a request, which is too few for a workload of %d", strings.ToLower(who), limit, asked),
				"give an --isl and an --osl that add up to %d or less", limit-spare)
		}
	}
	if c.ISL+c.OSL < asked {
		s.note("%s %d tokens a request, so the workload is cut to %d in and %d out.", who, limit, c.ISL, c.OSL)
	}
	return nil
}

func (s *starter) noteNoGPU(preset recipe.Preset) {
	if preset.GPUs != recipe.GPUsRequired || len(s.options.Machine.Devices) > 0 {
		return
	}
	if !s.place.isHere() {
		s.note("%s needs a GPU, and none was found there.", preset.Name)
		return
	}
	other := ""
	if preset.CPU != nil && s.options.From == "" {
		other = ", or install its CPU build and run init again in a new folder"
	}
	s.note("%s needs a GPU, and none was found here: point its pool in %s at a cluster%s.", preset.Name, SettingsFile, other)
}

// noteRuntime tells of a container runtime that does not work, unless err is nil.
func (s *starter) noteRuntime(err error) {
	if err != nil {
		s.note("%v. Before a run, %s; or install the engine, and write `image: none` in the config.", err, diag.Fix(err))
	}
}

// containerRuntime returns the first runtime that works. If none does, it returns
// the first that is installed and what is wrong with it, or "".
func (p place) containerRuntime(ctx context.Context) (name string, err error) {
	for _, candidate := range []string{container.Docker, container.Podman, container.Apptainer} {
		if !p.has(ctx, candidate) || candidate == container.Apptainer && !p.isHere() {
			continue
		}
		broken := p.tryRuntime(ctx, candidate)
		if broken == nil {
			return candidate, nil
		}
		if name == "" {
			name, err = candidate, broken
		}
	}
	return name, err
}

// findPackage prints a Python package's version, without the seconds that
// importing it takes. It fails if there is none: a mere folder has no origin.
const findPackage = `import importlib.metadata, importlib.util, sys
assert importlib.util.find_spec(sys.argv[1]).origin
for d in importlib.metadata.distributions(name=sys.argv[1]): print(d.version)`

var releaseForm = regexp.MustCompile(`^\d+(\.\d+){1,2}`)

// findEngine reports whether an engine's program, or its Python package, is at
// the place. For a package it also gives the release, if that is known.
func (p place) findEngine(ctx context.Context, preset recipe.Preset) (release string, installed bool) {
	if preset.Frontend != "" {
		return p.findBehindFrontend(ctx, preset)
	}
	program, module := command.Installed(preset.Name)
	if module == "" {
		return "", preset.Simulated || p.has(ctx, program)
	}
	return p.findModule(ctx, preset.Program, module)
}

// findBehindFrontend is [place.findEngine] for a preset that needs its frontend, and the engine that it wraps.
func (p place) findBehindFrontend(ctx context.Context, preset recipe.Preset) (release string, installed bool) {
	_, installed = p.findModule(ctx, "python3", preset.Frontend+".frontend")
	if engine, wraps := recipe.LookupPreset(preset.Wraps); wraps && installed {
		return p.findEngine(ctx, engine)
	}
	return "", installed
}

func (p place) findModule(ctx context.Context, python, module string) (release string, installed bool) {
	out, err := p.run(ctx, python, "-c", findPackage, module)
	return releaseForm.FindString(out), err == nil
}
