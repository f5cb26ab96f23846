package recipe

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// An Override changes the workers' launch after the recipe has had its say.
type Override struct {
	// Args has a flag and its value, a flag alone, or under Drop a flag to leave out.
	Args [][]string `json:"args,omitempty"`
	Drop []string   `json:"drop,omitempty"`
	// Env unsets a variable whose value is empty.
	Env map[string]string `json:"env,omitempty"`
}

// Flags returns every flag that the override sets or drops.
func (o Override) Flags() []string {
	flags := slices.Clone(o.Drop)
	for _, words := range o.Args {
		flags = append(flags, words[0])
	}
	return flags
}

// Flag returns the usual spelling of the flag in word, or "" if it holds none.
func (p Preset) Flag(word string) string { return (&builder{preset: p}).flag(word) }

// LooksSecret reports whether a flag or variable of this name holds a credential.
func LooksSecret(name string) bool { return secretPattern.MatchString(name) }

// IsVariableName reports whether an environment variable can have this name.
func IsVariableName(name string) bool { return namePattern.MatchString(name) }

// Literal writes text so that a recipe finds no expression in it.
func Literal(text string) string { return strings.ReplaceAll(text, "${", "$${") }

func (b *builder) override(o Override) {
	if len(o.Args)+len(o.Drop) > 0 {
		l := layer{drop: o.Drop}
		for _, words := range o.Args {
			// A flag keeps the form that it had, which the engine is known to take.
			joined := func(word string) bool { return b.flag(word) == b.flag(words[0]) && strings.Contains(word, "=") }
			if slices.ContainsFunc(b.command, joined) || slices.ContainsFunc(b.args, func(a argument) bool { return joined(a.words[0]) }) {
				words = []string{strings.Join(words, "=")}
			}
			var s step
			for _, word := range words {
				s.words = append(s.words, template{texts: []string{word}})
			}
			l.steps = append(l.steps, s)
		}
		b.command = b.preset.Without(b.command, o.Flags())
		b.apply(l, false)
	}
	maps.Copy(b.env, o.Env)
	maps.DeleteFunc(b.env, func(name, _ string) bool {
		value, named := o.Env[name]
		return named && value == ""
	})
}

// Without returns the words less these flags, and the value that follows each.
func (p Preset) Without(words, flags []string) (kept []string) {
	for i := 0; i < len(words); i++ {
		if flag := p.Flag(words[i]); flag == "" || !slices.ContainsFunc(flags, func(f string) bool { return p.Flag(f) == flag }) {
			kept = append(kept, words[i])
		} else if !strings.Contains(words[i], "=") && i+1 < len(words) && !isFlag(words[i+1]) {
			i++
		}
	}
	return kept
}

// overrideForeign applies what it can to a launch that no builder made, and
// records a fault for the rest.
func overrideForeign(t Target, r *Resolved, faults *diag.List) {
	o, l := t.Override, &r.Launch
	var why string
	switch flags := len(o.Flags()); {
	case flags+len(o.Env) == 0:
	case l.Endpoint != "":
		why = "is an engine that is running already"
	case l.SRT != nil:
		why = "is launched by srtctl"
	case l.Script != nil && flags > 0:
		why = "is launched by upstream's script, which takes no flags"
	case l.Script != nil:
		for name, value := range o.Env {
			if _, fixed := ScriptEnv(t)[name]; fixed {
				why = "is launched by upstream's script, which takes " + name + " from the row"
			} else if value != "" {
				l.Processes[0].Env[name] = value
			}
		}
	}
	if why != "" {
		faults.Add(t.Row.Config.Place, RuleCannotVary, fmt.Sprintf("%s %s, so this cannot be varied", t.Row.Key, why),
			fmt.Sprintf("vary a field of the row, or write %s/%s.yaml with the engine's launch", Dir, t.Row.Key))
	}
}

// RuleCannotVary is the rule of the fault for an override that cannot reach the engine.
const RuleCannotVary = "cannot-vary"

// With returns the book with data as the recipe that is named after key.
func (b *Book) With(key string, data []byte, faults *diag.List) *Book {
	with := &Book{recipes: maps.Clone(b.recipes), broken: b.broken, upstream: b.upstream}
	with.recipes[key] = parseRecipe(Dir+"/"+key+".yaml", data, Engines(), faults)
	return with
}

// File returns the recipe that launches a config, or "" if it has none.
func (b *Book) File(key string) string {
	if r := b.find(key, &diag.List{}); r != nil {
		return r.place.File
	}
	return ""
}
