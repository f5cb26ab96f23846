package command

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
	"github.com/infersweep/infersweep/internal/run/recipe"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// readMapping reads the YAML file that a flag names.
func (r *launchBuilder) readMapping(flag, name string) (ordered.Object, error) {
	text, err := r.readText(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	var faults diag.List
	node := yamlnode.Parse(name, []byte(text), &faults)
	for _, f := range faults {
		if f.Severity == diag.Error { // without its line, which may hold a credential
			return nil, diag.WithFix(fmt.Errorf("%s: %s", f.Place, f.Message), "%s", f.Fix)
		}
	}
	mapping, ok := node.Value().(ordered.Object)
	if !ok && node.Kind() != yamlnode.Null {
		return nil, diag.WithFix(fmt.Errorf("%s is not a mapping", name), "write each setting as name: value")
	}
	return mapping, nil
}

// readConfig puts the flags of the engine's config file before those of the
// command line, which win. modelGiven says that a plain word has named the model.
func (r *launchBuilder) readConfig(f *flags, words []string, modelGiven bool) error {
	name, given := f.get(f.ConfigFile)
	if !given {
		return nil
	}
	if !slices.Contains(words, f.ConfigFile) {
		return diag.WithFix(fmt.Errorf("the engine reads %s only if the flag is written as `%s FILE`, so it is not clear whether it should count", name, f.ConfigFile),
			"write it so, or leave it out")
	}
	mapping, err := r.readMapping(f.ConfigFile, name)
	if err != nil {
		return err
	}
	negated, err := r.falseWords(f, name, mapping)
	if err != nil {
		return err
	}
	_, groups, err := f.group(append(configWords(mapping), negated...))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if slices.ContainsFunc(groups, func(group []string) bool { return f.name(group) == f.ConfigFile }) {
		return diag.WithFix(fmt.Errorf("%s names another config file", name), "merge the two")
	}
	groups = slices.DeleteFunc(groups, func(group []string) bool {
		replaced := slices.ContainsFunc(f.groups, func(later []string) bool { return f.name(later) == f.name(group) })
		return replaced || modelGiven && slices.Contains(f.Model, f.name(group))
	})
	f.groups = append(groups, f.groups...)
	r.note("The settings of %s are now in the project, and that file is no longer read.", name)
	return nil
}

// configWords turns settings into flags, as vLLM and SGLang do. It leaves false to falseWords.
func configWords(mapping ordered.Object) (words []string) {
	for _, m := range mapping {
		items, isList := m.Value.([]any)
		switch {
		case m.Value == nil || m.Value == false || isList && len(items) == 0:
			continue
		case m.Value == true:
		case !isList:
			items = []any{m.Value}
		}
		words = append(words, "--"+m.Key)
		for _, item := range items {
			words = append(words, valueWord(item))
		}
	}
	return words
}

// falseWords returns the flags that this version of the engine makes of the settings that are false.
func (r *launchBuilder) falseWords(f *flags, name string, mapping ordered.Object) (words []string, err error) {
	var keys []string
	for _, m := range mapping {
		flag := "--" + m.Key
		replaced := slices.ContainsFunc(f.groups, func(later []string) bool { return f.name(later) == f.preset.Flag(flag) })
		// vLLM looks for --no-KEY as the key is written, and no flag's name has _ or a dot.
		if m.Value == false && f.preset.Negates(flag) && !strings.ContainsAny(m.Key, "_.") && !replaced && !slices.Contains(f.ConfigFalse.Off, m.Key) {
			keys, words = append(keys, m.Key), append(words, "--no-"+m.Key)
		}
	}
	if keys == nil || f.ConfigFalse.Since == "" {
		return nil, nil
	}
	switch since, known := recipe.VersionSince(r.version(f), f.ConfigFalse.Since); {
	case !known:
		return nil, diag.WithFix(fmt.Errorf("%s sets %s to false, which %s follows only since %s, and the command's version is not known", name, strings.Join(keys, ", "), f.Engine, f.ConfigFalse.Since),
			"add %s to the command, or take those keys out of the file", strings.Join(words, " "))
	case !since:
		r.note("This version of %s ignores false in %s, so these are left out: %s.", f.Engine, name, strings.Join(keys, ", "))
		return nil, nil
	}
	return words, nil
}

// version returns the installed engine's version, or the engine's own image, whose
// tag may state one. Another maker's image has version numbers of its own.
func (r *launchBuilder) version(f *flags) string {
	if r.Image == "" {
		program := f.preset.Program
		if i := slices.IndexFunc(r.Program, func(word string) bool { return path.Base(word) == program }); i >= 0 {
			program = r.Program[i]
		}
		return r.with.Version(program)
	}
	for part := range f.Images {
		if strings.Contains(r.Image, part) {
			return r.Image
		}
	}
	return ""
}

func valueWord(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return engineargs.JSON(value)
}

// readOptions reads the engine's file of options. Those that mean the same as a flag become that flag.
func (r *launchBuilder) readOptions(f *flags) error {
	name, given := f.get(f.OptionsFile)
	if !given {
		return nil
	}
	mapping, err := r.readMapping(f.OptionsFile, name)
	if err != nil || len(mapping) == 0 {
		return err
	}
	data := []byte(valueWord(mapping))
	if len(secret.FindInJSON(data)) > 0 {
		return misplacedSecret(name)
	}
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	if err := decoder.Decode(&r.Options); err != nil {
		return fmt.Errorf("read %s: %w", name, err)
	}
	for _, key := range slices.Sorted(maps.Keys(f.OptionFlags)) {
		if r.Options[key] == nil {
			continue
		}
		flag, value := f.OptionFlags[key], fmt.Sprint(r.Options[key])
		if other, given := f.get(flag); given && other != value {
			return diag.WithFix(fmt.Errorf("%s is %s, and %s in %s is %s; the engine's versions differ in which wins", flag, other, key, name, value), "remove one of them")
		} else if !given {
			f.groups = append(f.groups, []string{flag, value})
		}
		delete(r.Options, key)
	}
	return nil
}
