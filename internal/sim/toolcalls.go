package sim

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// A schema is the part of a JSON Schema that a value is made from.
type schema struct {
	Type       any
	Enum       []any
	Items      *schema
	Properties map[string]*schema
}

// value returns JSON that meets the schema, with text for each free string.
func (s *schema) value(text string) any {
	switch {
	case s == nil:
		return text
	case len(s.Enum) > 0:
		return s.Enum[0]
	case s.Type == "integer" || s.Type == "number":
		return 1
	case s.Type == "boolean":
		return true
	case s.Type == "array":
		return []any{s.Items.value(text)}
	case s.Type == "object":
		object := map[string]any{}
		for name, property := range s.Properties {
			object[name] = property.value(text)
		}
		return object
	}
	return text
}

func (s *schema) json(text string) string {
	data, _ := json.Marshal(s.value(text)) // it was read from JSON
	return string(data)
}

var inBackticks = regexp.MustCompile("`([^`]*)`")

// quoted returns the first text between backticks, or else the engine's one word.
func quoted(text string) string {
	if match := inBackticks.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return strings.TrimSpace(word)
}

type toolCall struct {
	Index    *int   `json:"index,omitempty"`
	ID       string `json:"id,omitempty"`
	Function struct {
		Name      string `json:"name,omitempty"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

// calls makes a call for each line of the prompt that has the last word of a tool's name.
func (w wishes) calls(prompt string) (calls []toolCall) {
	if w.ToolChoice == "none" {
		return nil
	}
	for line := range strings.Lines(prompt) {
		for _, tool := range w.Tools {
			name := tool.Function.Name
			if strings.Contains(strings.ToLower(line), name[strings.LastIndexByte(name, '_')+1:]) {
				call := toolCall{ID: fmt.Sprint("call", len(calls))}
				call.Function.Name, call.Function.Arguments = name, tool.Function.Parameters.json(quoted(line))
				calls = append(calls, call)
				break
			}
		}
	}
	return calls
}

// pieces returns a call as it is streamed: its name, and then its arguments in two halves.
func (c toolCall) pieces(index int, f Faults) []toolCall {
	if f.ToolsSameIndex {
		index = 0
	}
	arguments := []rune(c.Function.Arguments)
	halves := []string{string(arguments[:len(arguments)/2]), string(arguments[len(arguments)/2:])}
	if f.ToolsLosePiece {
		halves = halves[:1]
	}
	c.Index, c.Function.Arguments = &index, ""
	pieces := []toolCall{c}
	for _, half := range halves {
		piece := toolCall{Index: &index}
		piece.Function.Arguments = half
		pieces = append(pieces, piece)
	}
	return pieces
}
