package changelog

import (
	"github.com/google/jsonschema-go/jsonschema"
)

// Schema returns a JSON Schema of the file, for editors.
func Schema() (*jsonschema.Schema, error) {
	entry, err := jsonschema.For[Entry](nil)
	if err != nil {
		return nil, err
	}
	entry.Required = []string{"config-keys", "description", "pr-link"}
	for _, field := range entry.Properties {
		if field.Items != nil {
			field.Type, field.Types, field.MinItems = "array", nil, new(1)
		}
	}
	entry.Properties["eval-min-prefill-ep"].Minimum = new(1.0)
	scenario := entry.Properties["scenario-type"].Items
	for _, name := range ScenarioTypes() {
		scenario.Enum = append(scenario.Enum, name)
	}
	return &jsonschema.Schema{
		Schema: "https://json-schema.org/draft/2020-12/schema",
		Title:  FileName,
		Types:  []string{"array", "null"}, // a file of comments alone is null
		Items:  entry,
	}, nil
}
