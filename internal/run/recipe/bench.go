package recipe

import (
	"fmt"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
)

// A benchSetting is one field of a recipe's bench section.
type benchSetting struct {
	name  string
	place diag.Place
	value *tree
}

// benchFields maps the fields of the bench section, which are named after the
// flags of the bench command, to where they go.
func benchFields(s *load.Spec) map[string]any {
	return map[string]any{
		"backend":            &s.Backend,
		"served-model-name":  &s.ServedModel,
		"tokenizer":          &s.Prompts.Tokenizer,
		"use-chat-template":  &s.Prompts.ChatTemplate,
		"dsv4":               &s.Prompts.DSV4,
		"random-range-ratio": &s.Prompts.RangeRatio,
		"shared-prefix":      &s.Prompts.SharedPrefix,
		"dataset-path":       &s.Prompts.Dataset,
		"num-prompts":        &s.Count,
		"num-warmups":        &s.Warmups,
		"extra-body":         &s.ExtraBody,
	}
}

func parseBench(node *yamlnode.Node) []benchSetting {
	var settings []benchSetting
	f := node.Fields()
	for _, name := range slices.Sorted(maps.Keys(benchFields(&load.Spec{}))) {
		if value := f.Get(name); value != nil {
			settings = append(settings, benchSetting{name, value.Place(), parseTree(value)})
		}
	}
	f.Done()
	return settings
}

// bench returns the load of upstream's sweeps, changed by settings.
func (s scope) bench(settings []benchSetting) load.Spec {
	spec := load.Spec{
		Model:   s.Model,
		Prompts: prompts.Spec{InputLen: s.ISL, OutputLen: s.OSL, RangeRatio: 0.8},
		Count:   10 * s.Conc, Warmups: 2 * s.Conc, Concurrency: s.Conc, IgnoreEOS: true,
	}
	fields, before := benchFields(&spec), len(*s.faults)
	for _, setting := range settings {
		if want := assign(fields[setting.name], s.tree(setting.value)); want != "" {
			s.faults.Add(setting.place, "wrong-type", setting.name+" must be "+want, "change the value")
		}
	}
	// Draft tokens are accepted at an unreal rate after raw random text, so
	// upstream sends a speculative row its prompts as chats.
	chosen := slices.ContainsFunc(settings, func(b benchSetting) bool { return b.name == "use-chat-template" })
	if p := &spec.Prompts; !chosen && (p.DSV4 || s.SpecDecoding != "none" && p.Tokenizer != prompts.NoTokenizer && spec.Backend != load.ChatBackend) {
		p.ChatTemplate = true
	}
	if err := spec.Validate(); err != nil && len(*s.faults) == before && !s.Eval {
		s.faults.Add(s.place, "bad-bench", fmt.Sprintf("%s cannot be measured: %v", s.Key, err), "the fields under bench are the flags of `infersweep bench`")
	}
	return spec
}

// assign stores value, or says what kind of value it should have been.
func assign(target, value any) (want string) {
	number, isNumber := pyjson.Number(value)
	var ok bool
	switch target := target.(type) {
	case *string:
		*target, ok = value.(string)
		want = "text"
	case *bool:
		*target, ok = value.(bool)
		want = "true or false"
	case *pyjson.Object:
		*target, ok = value.(pyjson.Object)
		want = "a mapping"
	case *float64:
		*target, ok, want = number, isNumber, "a number"
	case *int:
		*target, ok, want = int(number), isNumber && number == float64(int(number)), "a whole number"
	}
	if ok {
		return ""
	}
	return want
}
