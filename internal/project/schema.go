package project

import (
	_ "embed"
	"encoding/json"
	"maps"
	"slices"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

//go:embed settings.schema.json
var settingsSchema []byte

// schemaFiles returns the JSON Schemas by which editors complete and check a
// project's files.
func schemaFiles() ([]file, error) {
	schema, err := changelog.Schema()
	if err != nil {
		return nil, err
	}
	changelogSchema, err := json.MarshalIndent(schema, "", "  ")
	schemas := map[string][]byte{
		"master": catalog.MasterSchema(), "runners": catalog.RunnersSchema(), "recipe": recipe.Schema(),
		"settings": settingsSchema, "changelog": append(changelogSchema, '\n'),
	}
	var files []file
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		files = append(files, file{"schemas/" + name + ".json", schemas[name]})
	}
	return files, err
}

// WriteSchemas writes this build's schemas into the project, over any older
// ones, and returns their paths.
func WriteSchemas() ([]string, error) {
	files, err := schemaFiles()
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, f := range files {
		if err := f.write(); err != nil {
			return paths, err
		}
		paths = append(paths, f.path)
	}
	return paths, nil
}
