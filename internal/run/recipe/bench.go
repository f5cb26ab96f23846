package recipe

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/stream"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// Workload returns what to send at the point. evalOnly is that of the row that
// r was resolved for.
func (r Resolved) Workload(evalOnly bool) workload.Workload {
	switch {
	case evalOnly:
		return &workload.Eval{Spec: r.Eval, Model: r.Bench.Model, ServedModel: r.Bench.ServedModel}
	case r.Replay != nil:
		return new(*r.Replay)
	}
	return &workload.Fixed{Spec: r.Bench}
}

// A loadSetting is one field of a recipe's bench or replay section.
type loadSetting struct {
	name  string
	place diag.Place
	value *tree
}

// benchFields maps the fields of the bench section, which are named after the
// flags of the bench command, to where they go.
func benchFields(s *load.Spec, open *openLoop) map[string]any {
	fields := map[string]any{
		"backend":            &s.Backend,
		"served-model-name":  &s.ServedModel,
		"tokenizer":          &s.Prompts.Tokenizer,
		"use-chat-template":  &s.Prompts.ChatTemplate,
		"dsv4":               &s.Prompts.DSV4,
		"random-range-ratio": &s.Prompts.RangeRatio,
		"shared-prefix":      &s.Prompts.SharedPrefix,
		"dataset-path":       &s.Prompts.Dataset,
		"random-batch-size":  &s.Prompts.BatchSize,
		"images":             &s.Prompts.Images,
		"image-size":         &s.Prompts.ImageSize,
		"num-prompts":        &s.Count,
		"num-warmups":        &s.Warmups,
		"request-rate":       &open.rates,
		"max-concurrency":    &open.maxConcurrency,
		"burstiness":         &s.Burstiness,
		"duration":           &s.Duration,
		"goodput":            (*goodputLimits)(&s.Report.GoodputMS),
		"attainment":         &s.Attainment,
		"search":             &s.Search,
		"extra-body":         &s.ExtraBody,
	}
	maps.Copy(fields, dataFields(s))
	return fields
}

func parseBench(node *yamlnode.Node) []loadSetting {
	f := node.Fields()
	defer f.Done()
	return parseLoadSettings(f, benchFields(&load.Spec{}, &openLoop{}))
}

func parseLoadSettings(f *yamlnode.Fields, fields map[string]any) (settings []loadSetting) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if value := f.Get(name); value != nil {
			settings = append(settings, loadSetting{name, value.Place(), parseTree(value)})
		}
	}
	return settings
}

// bench returns the load of upstream's sweeps, changed by settings, and its rates.
func (s scope) bench(settings []loadSetting) (load.Spec, []float64) {
	sendsIt := !s.Eval && s.ISL > 0
	if !sendsIt {
		settings = slices.DeleteFunc(slices.Clone(settings), func(b loadSetting) bool {
			return slices.Contains(trafficFields, b.name) || dataFields(&load.Spec{})[b.name] != nil
		})
	}
	given := func(name string) bool {
		return slices.ContainsFunc(settings, func(b loadSetting) bool { return b.name == name })
	}
	spec := load.Spec{
		Model:   s.Model,
		Prompts: prompts.Spec{InputLen: s.ISL, OutputLen: s.OSL, RangeRatio: prompts.UpstreamRangeRatio},
		Count:   10 * s.Conc, Warmups: 2 * s.Conc, Concurrency: s.Conc, IgnoreEOS: true,
	}
	var open openLoop
	assigned := s.assignAll(benchFields(&spec, &open), settings)
	var dataErr error
	if sendsIt {
		dataErr = applyData(&spec, &open, given)
	}
	if given("num-prompts") {
		spec.Count = spec.Requests(spec.Count)
	}
	if spec.API().Pools() { // the server counts the tokens, and many encoders have a tokenizer that we do not read
		spec.Prompts.Tokenizer = cmp.Or(spec.Prompts.Tokenizer, prompts.NoTokenizer)
	}
	rates, err := open.apply(&spec, given)
	// Draft tokens are accepted at an unreal rate after raw random text, so
	// upstream sends a speculative row its prompts as chats.
	if p := &spec.Prompts; !given("use-chat-template") && (p.DSV4 || s.SpecDecoding != "none" && p.Turns < 2 && p.Tokenizer != prompts.NoTokenizer && spec.API() == stream.Completions) {
		p.ChatTemplate = true
	}
	if err := cmp.Or(dataErr, err, spec.Validate()); err != nil && assigned && sendsIt {
		s.faults.Add(s.place, "bad-bench", fmt.Sprintf("%s cannot be measured: %v", s.Key, err), "the fields under bench are the flags of `infersweep bench`")
	}
	return spec, rates
}

// assignAll stores each setting in its field, and reports whether all were right.
func (s scope) assignAll(fields map[string]any, settings []loadSetting) bool {
	before := len(*s.faults)
	for _, setting := range settings {
		value := s.tree(setting.value)
		want := assign(fields[setting.name], value)
		if want == "" {
			continue
		}
		fix := "change the value"
		if _, isText := value.(string); isText {
			fix += ", and write a number, true or false without quotes"
		}
		s.faults.Add(setting.place, "wrong-type", setting.name+" must be "+want, fix)
	}
	return len(*s.faults) == before
}

// assign stores value, or says what kind of value it should have been.
func assign(target, value any) (want string) {
	number, isNumber := ordered.Number(value)
	var ok bool
	switch target := target.(type) {
	case interface{ assign(any) (want string) }:
		return target.assign(value)
	case *string:
		*target, ok = value.(string)
		want = "text"
	case *[]string:
		for _, item := range itemsOf(value) {
			*target = append(*target, engineargs.Word(item))
		}
		ok = true
	case *time.Duration:
		text := engineargs.Word(value)
		if isNumber {
			text += "s"
		}
		var err error
		*target, err = time.ParseDuration(text)
		ok, want = err == nil, "a length of time, such as 90s or 20m"
	case *bool:
		*target, ok = value.(bool)
		want = "true or false"
	case *ordered.Object:
		*target, ok = value.(ordered.Object)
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
