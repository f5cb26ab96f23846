package model

import (
	"embed"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// Presets holds presets/NAME.yaml for each engine. This package reads how the
// engine spells its flags, measure/bottleneck what limits it, and run/recipe the rest.
//
//go:embed presets/*.yaml presets/frontends/*.yaml presets/limits/*.yaml
var Presets embed.FS

var spellings = sync.OnceValue(func() map[string]Spelling {
	all := map[string]Spelling{}
	borrowed := map[string]string{} // a name, to the engine whose spelling it has
	var faults diag.List
	files, _ := fs.Glob(Presets, "presets/*.yaml")
	for _, file := range files {
		data, _ := Presets.ReadFile(file)
		preset := yamlnode.Parse(file, data, &faults).Fields().Need("preset").Fields()
		spelling := ParseSpelling(preset)
		for _, name := range append(preset.Need("frameworks").Strings(), strings.TrimSuffix(filepath.Base(file), ".yaml")) {
			all[name] = spelling
			if wraps := preset.Get("wraps").Text(); wraps != "" && len(spelling.Aliases) == 0 {
				borrowed[name] = wraps
			}
		}
	}
	for name, engine := range borrowed {
		all[name] = all[engine]
	}
	if len(faults) > 0 {
		panic(faults) // embedded data, which this package's tests read
	}
	return all
})

// SpellingOf returns how an engine, or the engine that a framework means, spells
// its flags. For any other name, each flag has one spelling.
func SpellingOf(engine string) Spelling { return spellings()[engine] }
