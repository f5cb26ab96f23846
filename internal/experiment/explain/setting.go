package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/pyjson"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// The kinds of setting.
const (
	kindProgram = "program"
	kindFlag    = "flag"
	kindEnv     = "env"
	kindOption  = "option"
)

// A setting is one part of the launch of a role's processes.
type setting struct{ role, kind, name string }

// A group is a flag with the words that follow it or, with no flag, the words
// before the first.
type group struct {
	flag  string
	words []string
}

func groups(preset recipe.Preset, command []string) []group {
	all := []group{{}}
	for _, word := range command {
		if flag := preset.Flag(word); flag != "" {
			all = append(all, group{flag: flag})
		}
		last := &all[len(all)-1]
		last.words = append(last.words, word)
	}
	return all
}

func presetOf(l recipe.Launch) recipe.Preset {
	preset, _ := recipe.LookupPreset(l.Engine)
	return preset
}

// settings returns the value of each setting of a process. The spelling and the
// order of flags are no part of it.
func settings(preset recipe.Preset, p recipe.Process) map[setting]string {
	all := map[setting]string{}
	for _, g := range groups(preset, p.Command) {
		if g.flag == "" {
			all[setting{p.Role, kindProgram, ""}] = strings.Join(g.words, " ")
			continue
		}
		values := g.words[1:]
		if _, value, joined := strings.Cut(g.words[0], "="); joined {
			values = append([]string{value}, values...)
		} else if preset.TurnsOff(g.words[0]) {
			values = []string{"off"}
		} else if len(values) == 0 {
			values = []string{"set"}
		}
		s := setting{p.Role, kindFlag, g.flag}
		all[s] = strings.TrimPrefix(all[s]+" "+cmp.Or(strings.Join(values, " "), `""`), " ")
	}
	for name, value := range p.Env {
		if name != "RECIPE_FINGERPRINT" { // it tells upstream's script of the row, and changes nothing
			all[setting{p.Role, kindEnv, name}] = cmp.Or(value, `""`)
		}
	}
	for _, m := range p.Options {
		value, _ := pyjson.Canonical.Marshal(m.Value) // it was read from JSON
		all[setting{p.Role, kindOption, m.Key}] = string(value)
	}
	return all
}

// differing returns the settings in which two launches of one shape differ, and
// their values in the first process where they do.
func differing(good, bad recipe.Launch) ([]setting, map[setting][2]string) {
	values := map[setting][2]string{}
	for i := range slices.Backward(bad.Processes) {
		before, after := settings(presetOf(good), good.Processes[i]), settings(presetOf(bad), bad.Processes[i])
		for _, side := range []map[setting]string{before, after} {
			for s := range side {
				if before[s] != after[s] {
					values[s] = [2]string{before[s], after[s]}
				}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(values), func(a, b setting) int {
		return cmp.Or(cmp.Compare(a.role, b.role), cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name))
	}), values
}

// Unlike says how the second launch differs from the first, or returns "".
func Unlike(measured, other recipe.Launch) string {
	if !sameShape(measured, other) {
		return "another engine or other workers"
	}
	var parts []string
	all, values := differing(measured, other)
	for _, s := range all {
		parts = append(parts, s.difference(values[s][0], values[s][1]).String())
	}
	return strings.Join(parts, ", ")
}

// copy gives a launch this setting as another of its shape has it.
func (s setting) copy(to *recipe.Launch, from recipe.Launch) {
	for i := range to.Processes {
		p, source := &to.Processes[i], from.Processes[i]
		switch {
		case p.Role != s.role:
		case s.kind == kindEnv:
			p.Env = maps.Collect(maps.All(p.Env))
			p.Unset = slices.DeleteFunc(slices.Clone(p.Unset), func(name string) bool { return name == s.name })
			if slices.Contains(source.Unset, s.name) {
				p.Unset = append(p.Unset, s.name)
			}
			if delete(p.Env, s.name); slices.Contains(slices.Collect(maps.Keys(source.Env)), s.name) {
				p.Env[s.name] = source.Env[s.name]
			}
		case s.kind == kindOption:
			p.Options = p.Options.Without(s.name)
			if value, ok := source.Options.Get(s.name); ok {
				p.Options.Set(s.name, value)
			}
		default:
			p.Command = copyFlag(s.name, groups(presetOf(from), p.Command), groups(presetOf(from), source.Command))
		}
	}
}

// copyFlag puts the source's words for a flag where the command has its own, or else last.
func copyFlag(flag string, command, source []group) (words []string) {
	var wanted []string
	for _, g := range source {
		if g.flag == flag {
			wanted = append(wanted, g.words...)
		}
	}
	for _, g := range command {
		if g.flag == flag {
			g.words, wanted = wanted, nil
		}
		words = append(words, g.words...)
	}
	return append(words, wanted...)
}

// replace substitutes text within this setting.
func (s setting) replace(l *recipe.Launch, old, text string) {
	for i := range l.Processes {
		p := &l.Processes[i]
		if value, ok := p.Env[s.name]; p.Role == s.role && s.kind == kindEnv && ok {
			p.Env = maps.Clone(p.Env)
			p.Env[s.name] = strings.ReplaceAll(value, old, text)
		} else if p.Role == s.role && (s.kind == kindFlag || s.kind == kindProgram) {
			var command []string
			for _, g := range groups(presetOf(*l), p.Command) {
				for _, word := range g.words {
					if g.flag == s.name {
						word = strings.ReplaceAll(word, old, text)
					}
					command = append(command, word)
				}
			}
			p.Command = command
		}
	}
}
