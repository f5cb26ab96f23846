package recipe

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
)

// An Override changes the workers' launch after the recipe has had its say.
type Override struct {
	// Args has flags with their values, and Drop flags to leave out.
	Args [][]string `json:"args,omitempty"`
	Drop []string   `json:"drop,omitempty"`
	// On and Off have on/off flags to make true and false, in whatever way the engine takes.
	On  []string `json:"on,omitempty"`
	Off []string `json:"off,omitempty"`
	// Env unsets a variable whose value is empty.
	Env map[string]string `json:"env,omitempty"`
}

// Flags returns every flag that the override sets or drops.
func (o Override) Flags() []string {
	flags := slices.Concat(o.Drop, o.On, o.Off)
	for _, words := range o.Args {
		flags = append(flags, words[0])
	}
	return flags
}

// Spell returns the override as it made this command, with nothing under On and Off.
func (p Preset) Spell(o Override, command []string) Override {
	return p.spell(o, func(later model.Opposite) bool {
		return slices.Contains(command, later.Off) || slices.Contains(command, later.On)
	})
}

// spell returns the override with its on/off flags among Args and Drop. To leave
// a flag out does not turn it off where the engine has it on by default, so a
// flag that has an opposite is replaced by that.
func (p Preset) spell(o Override, has func(model.Opposite) bool) Override {
	spelled := Override{Args: slices.Clone(o.Args), Drop: slices.Clone(o.Drop), Env: o.Env}
	for _, flag := range slices.Concat(o.On, o.Off) {
		if words := p.Switched(flag, slices.Contains(o.On, flag), has); words != nil {
			spelled.Args = append(spelled.Args, words)
		} else {
			spelled.Drop = append(spelled.Drop, flag)
		}
	}
	return spelled
}

// checkOverride reports an override that would not launch what it says.
func (r *resolver) checkOverride() {
	o, preset, at := r.target.Override, r.base.preset, r.row.Config.Place
	if len(o.Off) > 0 && preset.Name == engineCommand {
		r.faults.Add(at, RuleCannotVary, fmt.Sprintf("%s has a command of its own, and nothing says how that turns %s off", r.row.Key, o.Off[0]),
			"write unset in place of false if it is off when left out; otherwise vary the flag that turns it off, between true and unset; to pass a word such as off as its value, put it in double quotes")
	}
	seen := map[string]string{}
	for _, word := range o.Flags() {
		if other, ok := seen[preset.Flag(word)]; ok {
			r.faults.Add(at, RuleCannotVary, fmt.Sprintf("%s and %s are one setting of the engine, so a variant cannot have both", other, word), "vary one of them")
		}
		seen[preset.Flag(word)] = word
	}
}

// IsVariableName reports whether an environment variable can have this name.
func IsVariableName(name string) bool { return namePattern.MatchString(name) }

var escapedReference = regexp.MustCompile(`\$(` + secretReference.String() + `)`)

// Literal writes text so that a recipe finds no expression in it.
// A reference to a secret stays one.
func Literal(text string) string {
	escaped := strings.ReplaceAll(text, "${", "$${")
	return escapedReference.ReplaceAllString(escaped, "$1")
}

func (b *builder) override(o Override) {
	o = b.preset.spell(o, func(later model.Opposite) bool { return b.Since(later.Since) })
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
	b.unset = o.applyEnv(b.env)
}

// applyEnv changes env, and returns the variables that must not be inherited either.
func (o Override) applyEnv(env map[string]string) (unset []string) {
	for _, name := range slices.Sorted(maps.Keys(o.Env)) {
		env[name] = o.Env[name]
		if o.Env[name] == "" {
			delete(env, name)
			unset = append(unset, name)
		}
	}
	return unset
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
		for name := range o.Env {
			if _, fixed := ScriptEnv(t)[name]; fixed {
				why = "is launched by upstream's script, which takes " + name + " from the row"
			}
		}
		l.Processes[0].Unset = o.applyEnv(l.Processes[0].Env)
		l.Secrets = append(l.Secrets, referencedSecrets(l.Processes)...)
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
