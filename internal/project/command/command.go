// Package command reads a shell command that serves a model, bare or under
// Docker or podman, and says what it launches. It runs nothing.
//
// Variables are filled in from the environment, except those whose names look
// like secrets. No value of a secret is in a result, a note or an error.
package command

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/container"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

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

	catalog.Parallelism
	SpecDecoding string
	// Context is the most tokens of a request, or 0 if the command leaves that open.
	Context int
	// OnCPU is set if the command asks for the engine's CPU build.
	OnCPU bool
	// Notes say what was left out.
	Notes []string
}

// Read reads a command. model, unless empty, replaces the one that it names.
func Read(text, model string, getenv func(string) string) (*Launch, error) {
	l := &Launch{Env: map[string]string{}, Model: model}
	words, env, err := split(text, getenv)
	if err != nil {
		return nil, err
	}
	if runtime := path.Base(words[0]); runtime == container.Docker || runtime == container.Podman {
		if words, err = l.readContainer(runtime, words[1:], env); err != nil {
			return nil, err
		}
	} else {
		l.setAll(env)
	}
	if len(words) == 3 && slices.Contains([]string{"sh", "bash"}, path.Base(words[0])) && shellScriptFlag.MatchString(words[1]) {
		if words, env, err = split(words[2], func(name string) string { return l.Env[name] }); err != nil {
			return nil, fmt.Errorf("in the script of sh -c: %w", err)
		}
		l.setAll(env)
	}
	if err := l.readEngine(words); err != nil {
		return nil, err
	}
	if slices.Sort(l.Secrets); l.Secrets != nil {
		l.Secrets = slices.Compact(l.Secrets)
		l.note("The engine gets %s from your shell, and no file has the value.", strings.Join(l.Secrets, " and "))
	}
	return l, nil
}

var (
	shellScriptFlag = regexp.MustCompile(`^-[a-z]*c$`)
	// credential matches a login in a URL, and a token of the Hugging Face Hub.
	credential = regexp.MustCompile(`://[^/@\s]+:[^/@\s]*@|\bhf_[A-Za-z0-9]{30}`)
)

func holdsSecret(value string) bool {
	return strings.Contains(value, withheld) || credential.MatchString(value)
}

func (l *Launch) note(format string, args ...any) {
	l.Notes = append(l.Notes, strings.ReplaceAll(fmt.Sprintf(format, args...), withheld, "…"))
}

func (l *Launch) setAll(env map[string]string) {
	for name, value := range env {
		l.set(name, value)
	}
}

func (l *Launch) set(name, value string) {
	switch {
	case name == "NVIDIA_VISIBLE_DEVICES" || slices.Contains(guard.DeviceVariables, name): // a run chooses the GPUs
	case recipe.LooksSecret(name) || holdsSecret(value):
		l.Secrets = append(l.Secrets, name)
	default:
		l.Env[name] = value
	}
}
