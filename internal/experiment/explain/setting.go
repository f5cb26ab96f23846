package explain

import (
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
)

// A setting is one that an explanation can move from one launch to another.
type setting model.Setting

// Unlike says how the second launch differs from the first, or returns "".
func Unlike(measured, other model.Launch) string {
	if !sameShape(measured, other) {
		return "another engine or other workers"
	}
	var parts []string
	for _, d := range measured.Diff(other) {
		parts = append(parts, setting(d.Setting).difference(d.Before, d.After).String())
	}
	return strings.Join(parts, ", ")
}

// copy gives a launch this setting as another of its shape has it.
func (s setting) copy(to *model.Launch, from model.Launch) {
	for i := range to.Processes {
		p, source := &to.Processes[i], from.Processes[i]
		switch {
		case p.Role != s.Role:
		case s.Kind == model.EnvSetting:
			p.Env = maps.Collect(maps.All(p.Env))
			p.Unset = slices.DeleteFunc(slices.Clone(p.Unset), func(name string) bool { return name == s.Name })
			if slices.Contains(source.Unset, s.Name) {
				p.Unset = append(p.Unset, s.Name)
			}
			delete(p.Env, s.Name)
			if value, ok := source.Env[s.Name]; ok {
				p.Env[s.Name] = value
			}
		case s.Kind == model.OptionSetting:
			p.Options = p.Options.Without(s.Name)
			if value, ok := source.Options.Get(s.Name); ok {
				p.Options.Set(s.Name, value)
			}
		default:
			p.Command = copyFlag(s.Name, model.SpellingOf(from.Engine).Groups(p.Command), model.SpellingOf(from.Engine).Groups(source.Command))
		}
	}
}

// copyFlag puts the source's words for a flag where the command has its own, or else last.
func copyFlag(flag string, command, source []model.FlagGroup) (words []string) {
	var wanted []string
	for _, g := range source {
		if g.Flag == flag {
			wanted = append(wanted, g.Words...)
		}
	}
	for _, g := range command {
		if g.Flag == flag {
			g.Words, wanted = wanted, nil
		}
		words = append(words, g.Words...)
	}
	return append(words, wanted...)
}

// replace substitutes text within this setting.
func (s setting) replace(l *model.Launch, old, text string) {
	for i := range l.Processes {
		p := &l.Processes[i]
		if value, ok := p.Env[s.Name]; p.Role == s.Role && s.Kind == model.EnvSetting && ok {
			p.Env = maps.Clone(p.Env)
			p.Env[s.Name] = strings.ReplaceAll(value, old, text)
		} else if p.Role == s.Role && (s.Kind == model.FlagSetting || s.Kind == model.ProgramSetting) {
			var command []string
			for _, g := range model.SpellingOf(l.Engine).Groups(p.Command) {
				for _, word := range g.Words {
					if g.Flag == s.Name {
						word = strings.ReplaceAll(word, old, text)
					}
					command = append(command, word)
				}
			}
			p.Command = command
		}
	}
}
