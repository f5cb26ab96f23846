package scriptimport

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// A section holds the settings of a recipe that apply under one condition, or always.
// The leaves of its mappings are YAML.
type section struct {
	condition    string
	args         []string
	env, options ordered.Object
}

// A writer makes the recipe that adds to a preset what the runs of a script have, and drops what they lack.
type writer struct {
	runs []*scriptRun
	// bare is what the preset alone gives each run, and differences where the script departs from that.
	bare        map[*scriptRun]recipe.Resolved
	differences map[*scriptRun][]model.Difference
	drop        []string
	sections    []*section // the first has no condition
}

func write(book *recipe.Book, runs []*scriptRun) []byte {
	// With this, no size of the preset that follows max_conc equals the script's by chance.
	const oddMaxConc = 1_000_003
	w := &writer{runs: runs, bare: map[*scriptRun]recipe.Resolved{}, differences: map[*scriptRun][]model.Difference{}, sections: []*section{{}}}
	var faults diag.List // those of the whole recipe count
	book = book.WithDraft(runs[0].target.Row.Key, []byte("engine: "+runs[0].engine.program.preset), &faults)
	var keys []key
	for _, r := range runs {
		target := r.target
		target.MaxConc = oddMaxConc
		w.bare[r], _ = book.Resolve(target, &faults)
		w.differences[r] = w.bare[r].Launch.Diff(r.launch())
		w.dropUnset(r)
		for _, s := range r.engine.settings {
			if !slices.Contains(keys, s.key) {
				keys = append(keys, s.key)
			}
		}
	}
	asked := questions(runs)
	for _, k := range keys {
		if !w.presetGives(k) {
			w.add(k, asked)
		}
	}
	return w.text()
}

func (r *scriptRun) launch() model.Launch {
	return model.Launch{Engine: r.engine.program.preset, Processes: []model.Process{r.engine.process}}
}

func (r *scriptRun) setting(k key) setting {
	if i := slices.IndexFunc(r.engine.settings, func(s setting) bool { return s.key == k }); i >= 0 {
		return r.engine.settings[i]
	}
	return setting{}
}

// dropUnset drops what the preset sets and the script does not.
func (w *writer) dropUnset(r *scriptRun) {
	add := func(name string) {
		if !slices.Contains(w.drop, name) {
			w.drop = append(w.drop, name)
		}
	}
	bare := w.bare[r]
	for _, d := range w.differences[r] {
		if d.After == "" && d.Kind == model.FlagSetting {
			word, _ := bare.Preset.Given(bare.Launch.Processes[0].Command, d.Name)
			add(cmp.Or(word, d.Name))
		} else if d.After == "" {
			add(d.Name)
		}
	}
	for _, p := range bare.Launch.Processes {
		eachLeaf(p.Options, nil, func(keys []string, _ any) {
			if r.setting(key{model.OptionSetting, strings.Join(keys, "\n")}).value == "" {
				add(keys[0])
			}
		})
	}
}

// presetGives reports whether the preset has the script's value of a setting in every run.
func (w *writer) presetGives(k key) bool {
	keys := strings.Split(k.name, "\n")
	return !slices.ContainsFunc(w.runs, func(r *scriptRun) bool {
		bare := w.bare[r]
		switch {
		case len(bare.Launch.Processes) == 0:
			return true
		case slices.ContainsFunc(w.drop, func(name string) bool { return name == keys[0] || bare.Preset.Flag(name) == k.name }):
			return true
		case k.kind == model.OptionSetting:
			value := ordered.At(r.engine.process.Options, keys...)
			return value == nil && r.setting(k).value != "" || engineargs.JSON(value) != engineargs.JSON(ordered.At(bare.Launch.Processes[0].Options, keys...))
		case k.kind == model.EnvSetting:
			ours, given := bare.Launch.Processes[0].Env[k.name]
			return !given || ours != r.engine.process.Env[k.name]
		}
		// A port is no difference between two launches, and is carried over all the same.
		if word, _ := bare.Preset.Given(bare.Launch.Processes[0].Command, k.name); word == "" {
			return r.setting(k).value != ""
		}
		return slices.ContainsFunc(w.differences[r], func(d model.Difference) bool { return d.Kind == k.kind && d.Name == k.name })
	})
}

// add puts a setting into the section of each condition under which it has a value.
func (w *writer) add(k key, asked []question) {
	values := map[*scriptRun]string{}
	for _, r := range w.runs {
		values[r] = r.setting(k).value
	}
	for _, b := range split(w.runs, values, asked, nil) {
		when := b.condition()
		i := slices.IndexFunc(w.sections, func(s *section) bool { return s.condition == when })
		if i < 0 {
			i = len(w.sections)
			w.sections = append(w.sections, &section{condition: when})
		}
		switch s := w.sections[i]; k.kind {
		case model.FlagSetting:
			s.args = append(s.args, strings.Split(b.value, "\n")...)
		case model.EnvSetting:
			s.env.Set(k.name, b.value)
		default:
			s.options = withLeaf(s.options, strings.Split(k.name, "\n"), b.value)
		}
	}
}

func withLeaf(mapping ordered.Object, keys []string, value any) ordered.Object {
	if len(keys) > 1 {
		inner, _ := ordered.At(mapping, keys[0]).(ordered.Object)
		value = withLeaf(inner, keys[1:], value)
	}
	mapping.Set(keys[0], value)
	return mapping
}

// benchFlags are the client's flags that a recipe's bench section takes.
var benchFlags = []string{"backend", "tokenizer", "use-chat-template", "dsv4", "random-range-ratio", "num-prompts", "num-warmups"}

// bench returns the fields of the load in which some run differs from the default.
func (w *writer) bench() (fields ordered.Object) {
	for _, name := range benchFlags {
		for _, r := range w.runs {
			value := r.load.values()["--"+name]
			if r.load == nil || value == flagsOf(w.bare[r])["--"+name] {
				continue
			}
			if word, given := r.load["--"+name]; given && value != "true" {
				value = quote(r.template(word))
			}
			fields.Set(name, value)
			break
		}
	}
	return fields
}

func (w *writer) text() []byte {
	var b strings.Builder
	first := w.runs[0]
	fmt.Fprintf(&b, "engine: %s\n", first.engine.program.preset)
	if !first.engine.program.presets {
		fmt.Fprintf(&b, "command: [%s]\n", strings.Join(first.engine.program.words, ", "))
	}
	always := w.sections[0]
	for _, s := range w.sections[1:] {
		var body strings.Builder
		s.write(&body, "    ")
		always.args = append(always.args, "if: "+s.condition+"\n"+strings.TrimSuffix(body.String(), "\n"))
	}
	always.write(&b, "")
	if len(w.drop) > 0 {
		fmt.Fprintf(&b, "drop: [%s]\n", strings.Join(w.drop, ", "))
	}
	writeMapping(&b, "", "bench", w.bench())
	return []byte(b.String())
}

func (s *section) write(b *strings.Builder, indent string) {
	writeMapping(b, indent, "env", s.env)
	writeMapping(b, indent, "options", s.options)
	if len(s.args) > 0 {
		fmt.Fprintf(b, "%sargs:\n", indent)
	}
	for _, item := range s.args {
		fmt.Fprintf(b, "%s  - %s\n", indent, item)
	}
}

func writeMapping(b *strings.Builder, indent, name string, mapping ordered.Object) {
	if len(mapping) > 0 {
		fmt.Fprintf(b, "%s%s:\n", indent, quoteText(name))
	}
	for _, m := range mapping {
		if inner, ok := m.Value.(ordered.Object); ok {
			writeMapping(b, indent+"  ", m.Key, inner)
		} else {
			fmt.Fprintf(b, "%s  %s: %s\n", indent, quoteText(m.Key), m.Value)
		}
	}
}

var (
	plainText   = regexp.MustCompile(`^(--?)?[A-Za-z_/][\w./=-]*$`)
	yamlWord    = regexp.MustCompile(`(?i)^(true|false|yes|no|on|off|null|y|n)$`)
	plainNumber = regexp.MustCompile(`^(0|[1-9]\d{0,14})(\.\d{0,6}[1-9])?$`)
)

// quote writes a word as YAML, for a place where a number is as good as its text.
func quote(word string) string {
	if plainNumber.MatchString(word) {
		return word
	}
	return quoteText(word)
}

// quoteText writes YAML that reads back as this text.
func quoteText(text string) string {
	switch {
	case plainText.MatchString(text) && !yamlWord.MatchString(text):
		return text
	case diag.Printable(text) == text && !strings.ContainsAny(text, "\n\t"):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return engineargs.JSON(text)
}
