package fit

import (
	_ "embed"
	"encoding/json"
	"maps"
	"regexp"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

//go:embed engines.yaml
var enginesFile []byte

// An engine is one entry of engines.yaml.
type engine struct {
	Rule, Context, Overrides, TP string
	MemoryShare                  string `yaml:"memory-share"`
	AllowLong                    string `yaml:"allow-long"`
}

var engines = sync.OnceValue(func() (all map[string]engine) {
	mustDecode(enginesFile, &all)
	return all
})

// A Worker is how one copy of the model is launched.
type Worker struct {
	engine
	known   bool
	gpus    int
	preset  recipe.Preset
	command []string
	// settings holds its flags, the keys of its options and its variables, with their values.
	settings map[string]string
}

func (w Worker) value(flag string) string { return w.preset.Value(w.command, flag) }

// Weights returns the model that the worker's command names by a flag, or "".
func (w Worker) Weights() string { return w.preset.Weights(w.command) }

// Pinned reports whether the worker asks for a revision of its own.
func (w Worker) Pinned() bool { return w.value("--revision") != "" }

// Knows reports whether launches of this preset can be checked.
func Knows(preset string) bool {
	_, known := engines()[preset]
	return known
}

// Workers returns the first worker of each role of a launch. inherited gives the
// variables that reach the engine besides the launch's own.
func Workers(l model.Launch, inherited func(string) string) []Worker {
	preset, _ := recipe.LookupPreset(l.Engine)
	var workers []Worker
	for _, p := range l.Processes {
		switch {
		case !p.IsWorker() || p.Index > 0:
		case p.Rank > 0:
			workers[len(workers)-1].gpus += p.GPUs
		default:
			w := Worker{engine: engines()[l.Engine], known: Knows(l.Engine), gpus: p.GPUs, preset: preset, command: p.Command, settings: flagsOf(preset, p.Command)}
			w.settings[w.AllowLong] = inherited(w.AllowLong)
			maps.Copy(w.settings, p.Env)
			addOptions(w.settings, p.Options)
			workers = append(workers, w)
		}
	}
	return workers
}

// flagsOf gives the last value of each flag, whose name it writes with dashes.
func flagsOf(preset recipe.Preset, command []string) map[string]string {
	flags := map[string]string{}
	for i, word := range command {
		name := preset.Flag(word)
		if name == "" {
			continue
		}
		_, value, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(command) && preset.Flag(command[i+1]) == "" {
			value = command[i+1]
		}
		flags[strings.ReplaceAll(name, "_", "-")] = value
	}
	return flags
}

func addOptions(settings map[string]string, options ordered.Object) {
	data, err := json.Marshal(options)
	if err != nil {
		return
	}
	var all map[string]json.RawMessage
	if json.Unmarshal(data, &all) == nil {
		for key, value := range all {
			settings[key] = string(value)
		}
	}
}

// changesModel matches the settings that may change the model in ways that are not followed here.
var changesModel = regexp.MustCompile(`^--(config|rope-.*|hf-config-path|config-format|decrypted-config-file|hf-overrides\..*)$|^model_kwargs$`)

// overrides returns what the launch changes in config.json, and false if that cannot be told.
func (w Worker) overrides() (object, bool) {
	for name := range w.settings {
		if changesModel.MatchString(name) {
			return nil, false
		}
	}
	if text := w.value(w.Overrides); text != "" {
		o, ok := parseObject([]byte(text))
		return o, ok && w.known
	}
	return nil, w.known
}
