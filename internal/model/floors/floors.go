// Package floors finds the least score that an eval's task must reach.
//
// Names match in any letter case. An entry whose name looks misspelt can raise a
// floor and never lower it, so a typing error does not weaken the gate.
package floors

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Floors are the thresholds that apply to one model.
type Floors struct {
	Prefix   string             `json:"model_prefix"`
	Model    map[string]float64 `json:"model,omitempty"`
	Default  map[string]float64 `json:"default,omitempty"`
	MinScore float64            `json:"min_score"`
	// Misspelt holds, for a model with no entry, those that look meant for it.
	Misspelt map[string]map[string]float64 `json:"misspelt_models,omitempty"`
}

// For returns the floors of a model prefix, given those of all models and the
// defaults, each by task. The prefix must match whole. With no such entry, those of a
// name that is misspelt, or that is a part of prefix as qwen3.5 is of
// Qwen/Qwen3.5-FP8, can raise a floor.
func For(prefix string, models map[string]map[string]float64, defaults map[string]float64, minScore float64) Floors {
	f := Floors{Prefix: prefix, Default: defaults, MinScore: minScore}
	if name, ok := FindName(models, prefix); ok {
		f.Model = models[name]
		return f
	}
	f.Misspelt = maps.Clone(models)
	maps.DeleteFunc(f.Misspelt, func(name string, _ map[string]float64) bool {
		return !misspells(name, prefix) && !isPartOf(path.Base(name), prefix)
	})
	return f
}

// Of returns the least score of a task, and the rule that gave it:
// "models.PREFIX", "default" or "min-score". An entry whose name looks like a
// misspelling of the task or the model can raise the floor, but not lower it.
func (f Floors) Of(task string) (floor float64, rule string) {
	const misspelling = "a misspelling"
	own := "models." + f.Prefix
	if name, ok := FindName(f.Model, task); ok {
		return f.Model[name], own
	}
	floor, rule = f.MinScore, MinScoreRule
	raise := func(section, guess string, byTask map[string]float64) {
		for _, name := range slices.Sorted(maps.Keys(byTask)) {
			if (sameName(name, task) || misspells(name, task)) && byTask[name] > floor {
				floor, rule = byTask[name], fmt.Sprintf("%s.%s, taken for %s", section, name, guess)
			}
		}
	}
	if name, ok := FindName(f.Default, task); ok {
		floor, rule = f.Default[name], "default"
	} else {
		raise("default", misspelling, f.Default)
	}
	raise(own, misspelling, f.Model)
	for _, model := range slices.Sorted(maps.Keys(f.Misspelt)) {
		guess := misspelling
		if !misspells(model, f.Prefix) {
			guess = "this model's"
		}
		raise("models."+model, guess, f.Misspelt[model])
	}
	return floor, rule
}

// UnknownTasks lists the floors, such as "default.gpqa", that match none of tasks.
func (f Floors) UnknownTasks(tasks []string) (entries []string) {
	for _, name := range Unmatched(f.Default, tasks) {
		entries = append(entries, "default."+name)
	}
	for _, name := range Unmatched(f.Model, tasks) {
		entries = append(entries, "models."+f.Prefix+"."+name)
	}
	return entries
}

// FoldName returns the form in which names are compared.
func FoldName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func sameName(a, b string) bool { return FoldName(a) == FoldName(b) }

// FindName returns the key of entries that stands for name.
func FindName[V any](entries map[string]V, name string) (key string, ok bool) {
	keys := slices.Sorted(maps.Keys(entries))
	if i := slices.IndexFunc(keys, func(key string) bool { return sameName(key, name) }); i >= 0 {
		return keys[i], true
	}
	return "", false
}

// Unmatched returns the keys of entries that stand for none of names.
func Unmatched[V any](entries map[string]V, names []string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(entries)), func(key string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return sameName(key, name) })
	})
}

var (
	// nameWord keeps a version such as 3.5 in one word.
	nameWord = regexp.MustCompile(`(?:\d\.\d|[a-z\d])+(?:\.\d+)*`)
	// dashedVersion matches 3_5 and 3-5, but not the size in 3-8b.
	dashedVersion = regexp.MustCompile(`(\d)[-_](\d)($|[^a-z\d.])`)
)

func nameWords(name string) []string {
	return nameWord.FindAllString(dashedVersion.ReplaceAllString(FoldName(name), "$1.$2$3"), -1)
}

// isPartOf reports whether part spells whole words that follow each other in name.
// So glm5 is a part of zai-org/GLM-5-FP8, but not of GLM-5.1.
func isPartOf(part, name string) bool {
	spelt, words := strings.Join(nameWords(part), ""), nameWords(name)
	for start := range words {
		for end := start + 1; end <= len(words); end++ {
			if strings.Join(words[start:end], "") == spelt {
				return true
			}
		}
	}
	return false
}

// shortestMisspelt spares short names, which are all a letter or two apart.
const shortestMisspelt = 4

// misspells reports whether typed may be meant for name: it has the same digits,
// and but for punctuation it is at most one slip of the hand away. So qwen-3.5
// and gms8k may be qwen3.5 and gsm8k, but glm5.1 is not glm5.2.
func misspells(typed, name string) bool {
	isAlphanumeric := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	typed, name = only(typed, isAlphanumeric), only(name, isAlphanumeric)
	if len(name) < shortestMisspelt || only(typed, unicode.IsDigit) != only(name, unicode.IsDigit) {
		return false
	}
	return oneEditApart(typed, name)
}

// oneEditApart allows one letter to be added, left out or replaced, or two neighbours swapped.
func oneEditApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return swapped || len(a) <= 1 && len(b) <= 1
}

// only returns the characters of text that keep accepts, in lower case.
func only(text string, keep func(rune) bool) string {
	return strings.Map(func(r rune) rune {
		if keep(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
