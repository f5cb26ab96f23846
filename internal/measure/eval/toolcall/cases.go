// Package toolcall checks an engine's tool calls and structured output.
//
// Each case is asked whole and streamed. The cases are model-written and easy, since
// their subject is the engine's parsers and not the model. A miss may still be the
// model's, and then only lowers the score. A reply that no model could cause, such as a
// call with the wrong finish reason, is a fault of the server.
package toolcall

import (
	"crypto/sha256"
	_ "embed" // for the cases
	"encoding/hex"
	"encoding/json"
	"slices"
	"sync"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

//go:embed cases.json
var casesJSON []byte

// A Case is one request, and what its reply must be.
type Case struct {
	Name string
	// Before holds the messages before the prompt.
	Before []ordered.Object
	Prompt string
	// Choice is tool_choice: "none", "required", a function's name, or "" for auto.
	Choice string
	// Format names the schema of a structured reply. Such a case offers no tools.
	Format string
	// Calls are expected in any order. With none, the reply must hold the text Says.
	Calls []ExpectedCall
	Says  string
}

// An ExpectedCall names a function, and a text that some string in its arguments must hold.
type ExpectedCall struct{ Name, Holds string }

type suite struct {
	Schemas map[string]ordered.Object
	// Tools names the schemas that are those of functions.
	Tools []string
	Cases []Case
}

var loaded = sync.OnceValue(func() (s suite) {
	if err := json.Unmarshal(casesJSON, &s); err != nil {
		panic(err) // the file is embedded, and every test reads it
	}
	return s
})

// Cases returns the cases. The caller must not change them.
func Cases() []Case { return loaded().Cases }

// Digest is a hash of the cases.
func Digest() string {
	sum := sha256.Sum256(casesJSON)
	return hex.EncodeToString(sum[:])
}

func (c Case) namesFunction() bool { return slices.Contains(loaded().Tools, c.Choice) }

// Request returns the fields that the case adds to a chat request.
func (c Case) Request(streamed bool) ordered.Object {
	type object = ordered.Object
	messages := append(slices.Clone(c.Before), object{{Key: "role", Value: "user"}, {Key: "content", Value: c.Prompt}})
	request := object{{Key: "messages", Value: messages}, {Key: "stream", Value: streamed}}
	if c.Format != "" {
		schema := object{{Key: "name", Value: c.Format}, {Key: "strict", Value: true}, {Key: "schema", Value: loaded().Schemas[c.Format]}}
		request.Set("response_format", object{{Key: "type", Value: "json_schema"}, {Key: "json_schema", Value: schema}})
		return request
	}
	function := func(fields object) object {
		return object{{Key: "type", Value: "function"}, {Key: "function", Value: fields}}
	}
	var tools []object
	for _, name := range loaded().Tools {
		schema := loaded().Schemas[name]
		description, _ := schema.Get("description")
		tools = append(tools, function(object{{Key: "name", Value: name}, {Key: "description", Value: description}, {Key: "parameters", Value: schema.Without("description")}}))
	}
	request.Set("tools", tools)
	if c.namesFunction() {
		request.Set("tool_choice", function(object{{Key: "name", Value: c.Choice}}))
	} else if c.Choice != "" {
		request.Set("tool_choice", c.Choice)
	}
	if len(c.Calls) > 1 { // which not every engine allows unasked
		request.Set("parallel_tool_calls", true)
	}
	return request
}
