package curve

import (
	_ "embed"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

//go:embed names.json
var namesJSON []byte

// A table maps the key of a model, accelerator, framework or precision to its
// other names. What a table lacks keeps its own name.
type table map[string]struct {
	Name    string   `json:"name"`
	Aliases []string `json:"aliases"`
	// Paths are parts of a lower-case model path that identify the model.
	Paths  []string `json:"paths"`
	Vendor string   `json:"vendor"`
}

type nameTables struct {
	Models     table `json:"models"`
	Hardware   table `json:"hardware"`
	Frameworks table `json:"frameworks"`
	Precisions table `json:"precisions"`
	// DerivedModels are words of a path that names another model than the one
	// it was made from.
	DerivedModels []string `json:"derived_models"`
	// AlwaysDisaggregated are prefixes of framework keys.
	AlwaysDisaggregated []string `json:"always_disaggregated"`
}

var names = sync.OnceValue(func() (n nameTables) {
	if err := json.Unmarshal(namesJSON, &n); err != nil {
		panic("names.json: " + err.Error())
	}
	return n
})

func clean(s string) string { return strings.ToLower(strings.TrimSpace(s)) }

func (t table) key(name string) string {
	name = clean(name)
	for key, entry := range t {
		if slices.Contains(entry.Aliases, name) {
			return key
		}
	}
	return name
}

func (t table) display(key string) string {
	if entry, ok := t[key]; ok {
		return entry.Name
	}
	return key
}

var precisionSuffix = regexp.MustCompile(`-(fp4|fp8|mxfp4|nvfp4)(-.*)?$`)

func modelKey(prefix, path string) string {
	if prefix = precisionSuffix.ReplaceAllString(clean(prefix), ""); prefix != "" {
		return names().Models.key(prefix)
	}
	path = clean(path)
	if slices.ContainsFunc(names().DerivedModels, func(word string) bool { return strings.Contains(path, word) }) {
		return path
	}
	for _, key := range slices.Sorted(maps.Keys(names().Models)) {
		for _, part := range names().Models[key].Paths {
			// glm-5 must not claim glm-5.1.
			if _, rest, ok := strings.Cut(path, part); ok && (rest == "" || strings.ContainsAny(rest[:1], "-_/")) {
				return key
			}
		}
	}
	return path
}

func alwaysDisaggregated(framework string) bool {
	return slices.ContainsFunc(names().AlwaysDisaggregated, func(prefix string) bool { return strings.HasPrefix(framework, prefix) })
}

// Vendor returns the maker of the curve's accelerator, or nothing if that is not a built-in one.
func (k Key) Vendor() string { return names().Hardware[k.Hardware].Vendor }

// ModelName returns the display name of a model key. Several keys may share one.
func ModelName(key string) string { return names().Models.display(key) }

// ModelKeys returns the keys that a display name, an alias or a key stands
// for, and whether the name is a built-in one.
func ModelKeys(name string) (keys []string, known bool) {
	for key, entry := range names().Models {
		if entry.Name == name {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		keys = []string{names().Models.key(name)}
	}
	slices.Sort(keys)
	_, known = names().Models[keys[0]]
	return keys, known
}
