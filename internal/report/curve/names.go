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
	// Spellings are further names that people type, and that no record holds.
	Spellings []string `json:"spellings"`
	// Paths are parts of a lower-case model path that identify the model.
	Paths  []string `json:"paths"`
	Vendor string   `json:"vendor"`
}

type nameTables struct {
	Models     table `json:"models"`
	Hardware   table `json:"hardware"`
	Frameworks table `json:"frameworks"`
	Precisions table `json:"precisions"`
	// CheckpointWords may follow a model's name in a path. Any other word makes
	// it another model, as in DeepSeek-R1-0528-Qwen3-8B.
	CheckpointWords []string `json:"checkpoint_words"`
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

var precisionWord = regexp.MustCompile(`-(fp4|fp8|mxfp4|nvfp4)(-|$)`)

// modelKey drops the precision from a prefix and keeps the rest, so qwen3-fp8-8b
// is qwen3-8b. With no prefix, it goes by the path.
func modelKey(prefix, path string) string {
	if prefix = precisionWord.ReplaceAllString(clean(prefix), "$2"); prefix != "" {
		return names().Models.key(prefix)
	}
	path = clean(path)
	for _, key := range slices.Sorted(maps.Keys(names().Models)) {
		for _, part := range names().Models[key].Paths {
			if _, rest, ok := strings.Cut(path, part); ok && namesCheckpoint(rest) {
				return key
			}
		}
	}
	return path
}

// namesCheckpoint reports whether what follows a model's name in a path leaves it that model.
func namesCheckpoint(rest string) bool {
	rest, _, _ = strings.Cut(rest, "/")
	words := strings.Split(strings.ReplaceAll(rest, "_", "-"), "-")
	otherWord := func(word string) bool { return !slices.Contains(names().CheckpointWords, word) }
	return words[0] == "" && !slices.ContainsFunc(words[1:], otherWord)
}

func alwaysDisaggregated(framework string) bool {
	return slices.ContainsFunc(names().AlwaysDisaggregated, func(prefix string) bool { return strings.HasPrefix(framework, prefix) })
}

// Vendor returns the maker of the curve's accelerator, or nothing if that is not a built-in one.
func (k Key) Vendor() string { return names().Hardware[k.Hardware].Vendor }

// ModelName returns the display name of a model key. Several keys may share one.
func ModelName(key string) string { return names().Models.display(key) }
