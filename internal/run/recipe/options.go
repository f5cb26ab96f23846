package recipe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// flagOf returns the index of the last argument that means the same as an option, or -1.
func (b *builder) flagOf(option string) int {
	flag, has := b.preset.optionFlags[option]
	for i, a := range slices.Backward(b.args) {
		if has && b.flag(a.words[0]) == flag {
			return i
		}
	}
	return -1
}

// followOptions gives a preset's flag the value of the option that means the same,
// so that it does not matter which of the two the engine prefers.
func (b *builder) followOptions() {
	for _, option := range b.options {
		switch i := b.flagOf(option.Key); {
		case i < 0 || !b.args[i].fromPreset:
		case option.Value == nil:
			b.args = slices.Delete(b.args, i, i+1)
		default:
			b.args[i].words, b.args[i].uses = []string{b.args[i].words[0], engineargs.Word(option.Value)}, nil
		}
	}
}

// checkOptionFlags reports an option that a recipe also gives as a flag, with another value.
func (r *resolver) checkOptionFlags(b *builder) {
	for _, option := range b.options {
		i := b.flagOf(option.Key)
		if i < 0 {
			continue
		}
		if given := strings.Join(model.FlagValues(b.args[i].words), " "); given != engineargs.Word(option.Value) {
			r.faults.Add(r.row.Place, "unused-options",
				fmt.Sprintf("%s is %s, and the option %s is %s; the engine's versions differ in which wins", b.preset.optionFlags[option.Key], given, option.Key, engineargs.Word(option.Value)),
				"remove one of them from "+r.recipeFile())
		}
	}
}

// allOptions returns the options of the file, and then those that arguments set.
func (b *builder) allOptions() ordered.Object {
	options := slices.Clone(b.options)
	var words []string
	for _, a := range b.args {
		words = append(words, a.words...)
	}
	words = slices.Concat(b.command, words)
	for i, word := range words {
		if given := model.FlagValues(words[i:]); model.IsFlag(word) && len(given) > 0 {
			options = append(options, b.preset.optionsOf(b.flag(word), given[0])...)
		}
	}
	return options
}

// optionsOf returns the options that a flag sets with this value.
func (p Preset) optionsOf(flag, value string) ordered.Object {
	if key, found := strings.CutPrefix(flag, p.optionPrefix); found && p.optionPrefix != "" {
		return ordered.Object{{Key: key, Value: value}}
	}
	var object ordered.Object
	if flag != p.setOption || object.UnmarshalJSON([]byte(value)) == nil {
		return object
	}
	key, value, _ := strings.Cut(value, "=")
	return ordered.Object{{Key: strings.TrimSpace(key), Value: strings.TrimSpace(value)}}
}

// checkSizeOptions reports options that the engine would follow in place of the
// flags that carry the row's sizes.
func (r *resolver) checkSizeOptions(b *builder) {
	for _, option := range b.allOptions() {
		for _, s := range b.settings() {
			vouched := slices.Contains(r.recipe.handles, s.field)
			if b.preset.sizeOptions[option.Key] == s.field && !strings.EqualFold(engineargs.Word(option.Value), engineargs.Word(s.value)) && !vouched {
				r.faults.Add(r.row.Place, "unused-setting",
					fmt.Sprintf("%s has %s: %v, but the option %s is %s, so the point would be mislabelled", r.row.Key, s.field, s.value, option.Key, engineargs.Word(option.Value)),
					fmt.Sprintf("remove %s from %s, and set %s in the config", option.Key, r.recipeFile(), s.field))
				b.used[strings.ReplaceAll(s.field, "-", "_")] = true // one fault is enough
			}
		}
	}
}
