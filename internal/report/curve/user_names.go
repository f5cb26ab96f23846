package curve

import (
	"slices"
	"strings"
	"unicode"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/model/hardware"
)

// fold leaves of a name what people do not vary: its letters, digits and dots, in lower case.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// meant returns the keys that a typed name stands for, in order: the one of which
// it is the key or an alias, or else those that are displayed under it. A name that
// the table lacks stands for itself.
func (t table) meant(typed string) []string {
	key := t.key(typed)
	if _, known := t[key]; known {
		return []string{key}
	}
	var keys []string
	for key, entry := range t {
		spellings := slices.Concat([]string{entry.Name}, entry.Spellings)
		if slices.ContainsFunc(spellings, func(name string) bool { return fold(name) == fold(typed) }) {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return []string{key}
	}
	slices.Sort(keys)
	return keys
}

// ModelKeys returns the keys that a display name, an alias or a key stands
// for, and whether the name is a built-in one. A word in lower case may be the key
// of a user's own model, so only other names are read as freely as by [SameName].
func ModelKeys(name string) (keys []string, known bool) {
	keys = []string{names().Models.key(name)}
	if name != clean(name) || strings.Contains(name, " ") || names().Models.displays(name) {
		keys = names().Models.meant(name)
	}
	_, known = names().Models[keys[0]]
	return keys, known
}

func (t table) displays(name string) bool {
	for _, entry := range t {
		if entry.Name == name {
			return true
		}
	}
	return false
}

// SameName reports whether what a user typed names a value of a field, which is
// model, hardware, framework or precision. The user may type a key, an alias or a
// displayed name, in any case. The value is a key, or a catalog's model prefix,
// runner label, framework or precision.
func SameName(field, typed, value string) bool {
	if clean(typed) == clean(value) {
		return true
	}
	switch field {
	case "model":
		keys := append(names().Models.meant(typed), modelKey(typed, ""), modelKey("", typed))
		return slices.Contains(keys, modelKey(value, ""))
	case "hardware":
		return slices.Contains(names().Hardware.meant(hardware.OfLabel(typed)), hardware.OfLabel(value))
	case "framework":
		return slices.Contains(names().Frameworks.meant(typed), names().Frameworks.key(value))
	case "precision":
		return slices.Contains(names().Precisions.meant(typed), names().Precisions.key(value))
	}
	return false
}

// SequenceOf returns the [model.Workload.Sequence] that a user means by 8k1k, 8K/1K,
// 8192_1024 or "Agentic traces". Any other text is returned as it is.
func SequenceOf(typed string) string {
	if isl, osl, ok := model.ParseLengths(typed); ok {
		return model.Lengths(isl, osl).Sequence()
	}
	if slices.Contains([]string{"agentic", "agentictraces", "agenticcoding"}, fold(typed)) {
		return model.AgenticSequence
	}
	return typed
}
