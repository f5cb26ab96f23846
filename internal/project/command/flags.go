package command

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// flags is the arguments of an engine, each flag with its values.
type flags struct {
	dialect
	preset recipe.Preset
	groups [][]string
}

// group splits words into the plain ones at the start, and each flag with its values.
func (f *flags) group(words []string) (plain []string, groups [][]string, err error) {
	for _, word := range words {
		switch name, _, _ := strings.Cut(word, "="); {
		case f.preset.Flag(word) != "":
			spelled, err := f.spell(name)
			if err != nil {
				return nil, nil, err
			}
			groups = append(groups, []string{spelled + word[len(name):]})
		case groups == nil:
			plain = append(plain, word)
		default:
			groups[len(groups)-1] = append(groups[len(groups)-1], word)
		}
	}
	return plain, groups, nil
}

func dashed(name string) string { return strings.ReplaceAll(name, "_", "-") }

// spell writes a flag so that it is recognized, if it is one that decides the
// config, however it was abbreviated. Any other stays as it is.
func (f *flags) spell(name string) (string, error) {
	head, _, _ := strings.Cut(name, ".")
	if slices.Contains(f.known(), f.preset.Flag(head)) {
		return name, nil
	}
	var meant []string
	for _, known := range slices.Concat(f.known(), slices.Sorted(maps.Keys(f.Spellings))) {
		usual := cmp.Or(f.Spellings[known], known)
		if dashed(known) == dashed(head) {
			return usual + name[len(head):], nil
		}
		if f.Abbreviates && strings.HasPrefix(head, "--") && strings.HasPrefix(known, dashed(head)) && !strings.Contains(known, ".") {
			meant = append(meant, usual)
		}
	}
	switch meant = distinct(meant); len(meant) {
	case 0:
		return name, nil
	case 1:
		return meant[0] + name[len(head):], nil
	}
	return "", diag.WithFix(fmt.Errorf("%s may stand for %s", head, strings.Join(meant, " or ")), "write the flag in full")
}

// Values returns what follows the flag of a group, however it is attached.
func Values(group []string) []string {
	if _, value, joined := strings.Cut(group[0], "="); joined {
		return append([]string{value}, group[1:]...)
	}
	return group[1:]
}

func (f *flags) name(group []string) string { return f.preset.Flag(group[0]) }

// get returns the first value of the last of these flags. A flag that is turned off is not given.
func (f *flags) get(names ...string) (value string, given bool) {
	for _, group := range f.groups {
		if slices.Contains(names, f.name(group)) {
			value, given = append(slices.Clone(Values(group)), "")[0], !f.preset.TurnsOff(group[0])
		}
	}
	return value, given
}

func (f *flags) has(names ...string) bool {
	_, given := f.get(names...)
	return given
}

// checkValues finds the words that would be lost with a flag that is taken out of the command.
func (f *flags) checkValues() error {
	for _, group := range f.groups {
		name, count := f.name(group), len(Values(group))
		want := count
		switch {
		case slices.Contains(f.switches(), name):
			want = 0
		case slices.Contains(f.oneValued(), name), slices.Contains(f.Owned, name) && name != "--served-model-name":
			want = 1
		}
		if count != want {
			return diag.WithFix(fmt.Errorf("%s takes %s, and has %d", name, diag.Count(want, "value"), count),
				"write the server's own command, then the model, then each flag with its value")
		}
	}
	return nil
}

// keepLast leaves one of each flag that decides the config, since the engine takes the last.
func (f *flags) keepLast() {
	var groups [][]string
	for i, group := range f.groups {
		name := f.name(group)
		repeated := slices.ContainsFunc(f.groups[i+1:], func(later []string) bool { return f.name(later) == name })
		if !repeated || !slices.Contains(f.known(), name) {
			groups = append(groups, group)
		}
	}
	f.groups = groups
}
