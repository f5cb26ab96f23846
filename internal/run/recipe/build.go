package recipe

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/model"
)

// A builder lays a preset and a recipe over each other to make one process.
type builder struct {
	scope
	preset  Preset
	workers map[string]int // by role, for loops

	command []string
	args    []argument
	env     map[string]string
	unset   []string
	options ordered.Object
	// optionUses holds the variables that each top-level option depends on.
	optionUses map[string][]string
	// used holds the variables that the process depends on apart from its args and options,
	// and replaced those whose argument a later layer changed or dropped.
	used, replaced map[string]bool
}

func newBuilder(s scope, preset Preset, workers map[string]int) *builder {
	return &builder{
		scope: s, preset: preset, workers: workers,
		env: map[string]string{}, optionUses: map[string][]string{}, used: map[string]bool{}, replaced: map[string]bool{},
	}
}

// An argument is a flag with its values.
type argument struct {
	words []string
	// uses are the variables in its words, and guards those in the conditions
	// that let it in.
	uses, guards []string
	fromPreset   bool
}

func (b *builder) flag(word string) string { return b.preset.Flag(word) }

// apply adds a layer. A flag that it names takes the place of the same flag of
// earlier layers. In a project's recipe, a condition counts as handling a
// setting even where it is false, since its author has thought of it. In a
// preset it follows only the first variable that it names, and only where it holds.
func (b *builder) apply(l layer, fromPreset bool) {
	if len(l.command) > 0 {
		b.command = b.texts(l.command)
		for _, word := range l.command {
			b.use(word.uses())
		}
	}
	b.options = b.options.Without(l.drop...)
	for _, name := range l.drop {
		delete(b.env, name)
	}
	earlier := b.args
	b.args = nil
	for _, s := range l.steps {
		b.step(s, nil, fromPreset)
	}
	earlier = slices.DeleteFunc(earlier, func(old argument) bool {
		flag := b.flag(old.words[0])
		i := slices.IndexFunc(b.args, func(a argument) bool { return flag != "" && b.flag(a.words[0]) == flag })
		dropped := slices.ContainsFunc(l.drop, func(word string) bool { return flag != "" && b.flag(word) == flag })
		if i >= 0 && b.preset.TurnsOff(b.args[i].words[0]) != b.preset.TurnsOff(old.words[0]) {
			i, dropped = -1, true // its opposite follows nothing that it followed
		}
		switch {
		case i >= 0 && slices.Equal(model.FlagValues(b.args[i].words), model.FlagValues(old.words)):
			b.use(old.uses, old.guards)
		case i >= 0:
			// Another draft length still follows spec_decoding, but another size does not follow ep.
			b.use(slices.DeleteFunc(slices.Clone(old.guards), func(name string) bool { return slices.Contains(old.uses, name) }))
			fallthrough
		case dropped:
			for _, name := range old.uses {
				b.replaced[name] = true
			}
		}
		return i >= 0 || dropped
	})
	b.args = append(earlier, b.args...)
}

func (b *builder) step(s step, guards []string, fromPreset bool) {
	if len(s.words) > 0 {
		a := argument{words: b.texts(s.words), guards: guards, fromPreset: fromPreset}
		for _, word := range s.words {
			a.uses = append(a.uses, word.uses()...)
		}
		b.args = append(b.args, a)
		return
	}
	if s.when != nil {
		if !fromPreset {
			b.use(s.when.uses)
		}
		guards = slices.Concat(guards, s.when.uses[:min(1, len(s.when.uses))])
		if holds, _ := b.value(s.when).(bool); !holds {
			return
		}
	}
	if s.each == "" {
		b.body(s, guards, fromPreset)
		return
	}
	own := b.variables
	for i := range b.workers[s.each] {
		b.address(model.WorkerName(s.each, i))
		b.body(s, guards, fromPreset)
	}
	b.variables = own
}

func (b *builder) body(s step, guards []string, fromPreset bool) {
	for _, v := range s.env {
		b.env[v.name] = b.text(v.value)
		b.use(v.value.uses(), guards)
	}
	if s.options != nil {
		b.setOptions(s.options, guards)
	}
	for _, inner := range s.steps {
		b.step(inner, guards, fromPreset)
	}
}

// setOptions merges a mapping into the options. One that gets another value no
// longer follows what it followed.
func (b *builder) setOptions(mapping *tree, guards []string) {
	for i, key := range mapping.keys {
		value := mapping.children[i]
		if old, set := b.options.Get(key); !set || value.kind != yamlnode.Mapping && !reflect.DeepEqual(old, b.tree(value)) {
			b.optionUses[key] = nil
		}
		b.optionUses[key] = slices.Concat(b.optionUses[key], value.uses(), guards)
	}
	b.options = b.merge(b.options, mapping)
}

// address points the host and the ports at the named process, or with no name
// at the one being built.
func (v *variables) address(process string) {
	v.Host, v.Port, v.AuxPort = placeholder(process, LateHost), placeholder(process, LatePort), placeholder(process, LateAuxPort)
	v.EventsPort = placeholder(process, LateEventsPort)
}

func (b *builder) use(lists ...[]string) {
	for _, name := range slices.Concat(lists...) {
		b.used[name] = true
	}
}

// finish gives p its command, environment and options.
func (b *builder) finish(p *model.Process) {
	if b.preset.Dotted {
		b.mergeDotted()
	}
	b.followOptions()
	p.Command, p.Options, p.Unset = b.command, b.options, b.unset
	if len(b.env) > 0 {
		p.Env = maps.Clone(b.env)
	}
	for _, option := range b.options {
		b.use(b.optionUses[option.Key])
	}
	for _, a := range b.args {
		b.use(a.uses, a.guards)
		if name, _, joined := strings.Cut(a.words[0], "="); joined && b.preset.SplitEquals && model.IsFlag(name) {
			a.words = append([]string{name}, model.FlagValues(a.words)...)
		}
		p.Command = append(p.Command, a.words...)
	}
}
