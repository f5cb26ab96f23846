package command

import (
	_ "embed"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
)

//go:embed dialects.yaml
var dialectsFile []byte

// A dialect is one entry of dialects.yaml, which explains the fields.
type dialect struct {
	Engine                   string
	Programs, Renamed        []string
	Images, Spellings, Sizes map[string]string
	Abbreviates              bool
	Model, Owned             []string
	Refused                  []struct {
		Pattern *regexp.Regexp
		Why     string
	}
	Split struct {
		Mode  string
		Lists []string
	}
	Slots struct {
		Flag, Unified string
		Default       int
	}
	ConfigFalse struct {
		Since string
		Off   []string
	} `yaml:"config-false"`
	Context, Quantization, MTP string
	Speculation, Draft         []string
	OnCPU                      *regexp.Regexp    `yaml:"on-cpu"`
	ConfigFile                 string            `yaml:"config-file"`
	EPSwitch                   string            `yaml:"ep-switch"`
	EPImplied                  string            `yaml:"ep-implied"`
	DPAttnSwitch               string            `yaml:"dp-attn-switch"`
	DPAttnNeedsDP              bool              `yaml:"dp-attn-needs-dp"`
	DPAttnKeepsDP              bool              `yaml:"dp-attn-keeps-dp"`
	OptionsFile                string            `yaml:"options-file"`
	OptionFlags                map[string]string `yaml:"option-flags"`
	DPAttnOption               string            `yaml:"dp-attn-option"`
	SpeculationOption          string            `yaml:"speculation-option"`
}

var dialects = sync.OnceValue(func() (all []dialect) {
	if err := yaml.Unmarshal(dialectsFile, &all); err != nil {
		panic(err) // embedded data, which every test of this package reads
	}
	return all
})

// oneValued returns the flags that decide the config and take exactly one value.
func (d dialect) oneValued() []string {
	return withoutEmpty(slices.Concat(slices.Collect(maps.Values(d.Sizes)), d.Model, d.Speculation, d.Draft,
		[]string{d.Context, d.Quantization, d.ConfigFile, d.OptionsFile, d.EPImplied, d.Split.Mode, d.Slots.Flag}))
}

// switches returns the flags that decide the config and take no value.
func (d dialect) switches() []string {
	return withoutEmpty([]string{d.EPSwitch, d.DPAttnSwitch, d.Slots.Unified})
}

// known returns all flags that are not simply passed on.
func (d dialect) known() []string { return slices.Concat(d.oneValued(), d.switches(), d.Owned) }

func withoutEmpty(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Installed returns what shows that an engine is installed: a program, or else a package of Python.
func Installed(engine string) (program, module string) {
	for _, d := range dialects() {
		if d.Engine != engine || d.Programs == nil {
			continue
		}
		word := strings.Fields(d.Programs[0])[0]
		if module, _, dotted := strings.Cut(word, "."); dotted {
			return "", module
		}
		return word, ""
	}
	return "", ""
}
