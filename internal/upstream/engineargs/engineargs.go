// Package engineargs writes values for an engine's command line, environment and
// options file, in the form that upstream's launchers give them.
//
// The text is part of a launch, and so of every fingerprint: it must not change.
package engineargs

import (
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/upstream/pyjson"
)

// Word writes a value that was read from JSON or YAML as one argument or variable.
// Text stays as it is, nil is empty, and anything else is [JSON].
func Word(value any) string {
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	return JSON(value)
}

// JSON writes a value that was read from JSON or YAML on one line.
func JSON(value any) string {
	data, _ := pyjson.Style{}.Marshal(value) // only a number that is not finite fails, and no reader gives one
	return string(data)
}

// File writes an options file. It is indented JSON, which every YAML reader takes.
func File(options ordered.Object) ([]byte, error) { return pyjson.Style{Indent: 2}.Marshal(options) }
