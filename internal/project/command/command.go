// Package command reads a shell command that serves a model, bare or under
// Docker or podman, and says what it launches. It runs nothing.
//
// Every word is accounted for, and so is each script, file of variables and
// file of flags that the command names. What cannot be placed is an error that
// names it.
//
// Variables are filled in from the environment. A credential becomes a
// reference to a variable, and its value is in no result, note or error.
package command

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// Options are what a command is read with.
type Options struct {
	// Model, unless empty, replaces the one that the command names.
	Model string
	// GPUs counts those of this machine.
	GPUs int
	// Getenv gives the variables of the user's shell.
	Getenv func(string) string
	// ReadFile reads a file of this machine. Of a larger one it may give only the first MaxSize+1 bytes.
	ReadFile func(name string) ([]byte, error)
	// Exists reports whether this machine has a file or folder.
	Exists func(name string) bool
	// Version gives that of an installed program, or "".
	Version func(program string) string
}

// A Launch is what a command starts.
type Launch struct {
	// Container has no runtime, and Image is empty, for a bare command.
	Container container.Settings
	Image     string

	Engine, Model string
	// Program starts the engine, unless it is nil and the preset's program does.
	Program []string
	// Args holds each flag with its values, less those that name the model or the address.
	Args    [][]string
	Env     map[string]string
	Secrets []string
	// Options is the content of the engine's own file of options.
	Options map[string]any

	catalog.Sizes
	SpecDecoding string
	// Quantization is what the engine is told to turn the weights into, or "".
	Quantization string
	// Context is the most tokens of a request, or 0 if the command leaves that open.
	Context int
	// OnCPU is set if the command asks for the engine's CPU build.
	OnCPU bool
	// Notes say what was left out or moved.
	Notes []string
}

// A launchBuilder collects a [Launch] while a command is read.
type launchBuilder struct {
	Launch
	with Options
	// binds are the container's folders of this machine, and workdir is its working folder, if the command gives one.
	binds   []bind
	workdir string
	// ownEntrypoint is set if the image's entrypoint is replaced.
	ownEntrypoint bool
	// gpus counts those that the engine sees.
	gpus int
	// moved holds the credentials that have been given a variable, by its name.
	moved map[string]string
	// left names what a run sets in its own way.
	left []string
}

// Read reads a command.
func Read(text string, with Options) (*Launch, error) {
	r := &launchBuilder{Launch: Launch{Env: map[string]string{}, Model: with.Model}, with: with, gpus: with.GPUs, moved: map[string]string{}}
	if err := r.read(text); err != nil {
		return nil, diag.WithFix(errors.New(secret.Hide(err.Error())), "%s", secret.Hide(diag.Fix(err)))
	}
	if r.left != nil {
		r.note("Left out, since a run sets them in its own way: %s.", strings.Join(distinct(r.left), ", "))
	}
	if r.Secrets = distinct(r.Secrets); r.Secrets != nil {
		r.note("Export %s before a run: the engine gets each from your shell, and no file has the value.", strings.Join(r.Secrets, " and "))
	}
	return &r.Launch, nil
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (r *launchBuilder) read(text string) error {
	words, env, err := split(text, r.with.Getenv, r.readText)
	if err != nil {
		return err
	}
	if runtime := path.Base(words[0]); runtime == container.Docker || runtime == container.Podman {
		if words, err = r.readContainer(runtime, words[1:], env); err != nil {
			return err
		}
		env = nil
		if isScript(words) {
			if words, env, err = splitWords(words, r.insideVariable, r.readText); err != nil {
				return fmt.Errorf("inside the container: %w", err)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		r.set(name, env[name])
	}
	return r.readEngine(words)
}

// insideVariable gives a variable of the container. Those of its image are not known.
func (r *launchBuilder) insideVariable(name string) string {
	if slices.Contains(r.Secrets, name) {
		return recipe.SecretReference(name)
	}
	return r.Env[name]
}

func (r *launchBuilder) note(format string, args ...any) {
	r.Notes = append(r.Notes, secret.Hide(fmt.Sprintf(format, args...)))
}

// hubVariables say where the Hub's cache is. A run downloads to the cache of the shell that starts it.
var hubVariables = []string{"HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}

// set gives the engine a variable.
func (r *launchBuilder) set(name, value string) {
	switch {
	case name == "NVIDIA_VISIBLE_DEVICES" || slices.Contains(guard.DeviceVariables, name):
		r.left = append(r.left, name)
		r.seeDevices(value)
	case slices.Contains(hubVariables, name):
		r.note("A run uses the Hugging Face cache of your shell. To keep the command's, export %s=%s.", name, r.onHost(value))
	default:
		r.setOrMove(name, value)
	}
}

// seeDevices counts a list of GPUs.
func (r *launchBuilder) seeDevices(list string) {
	switch list {
	case "all":
	case "", "-1", "none":
		r.gpus = 0
	default:
		r.gpus = strings.Count(list, ",") + 1
	}
}
