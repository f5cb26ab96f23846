package toolcall

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Reply is what a client would make of a response.
type Reply struct {
	Content      string `json:"content,omitempty"`
	Calls        []Call `json:"tool_calls,omitempty"`
	FinishReason string `json:"finish_reason,omitempty"`
	// Failure says why there is no reply to read: the server's words, or ours.
	Failure string `json:"failure,omitempty"`
}

// A Call is one tool call. Arguments is JSON text.
type Call struct {
	ID        string `json:"-"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	index     int
}

type message struct {
	Content   json.RawMessage
	ToolCalls []struct {
		Index    *int
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

type completion struct {
	Choices []struct {
		Message, Delta message
		FinishReason   string `json:"finish_reason"`
	}
}

// Parse reads the body of a chat completion. The pieces of a streamed call are
// joined by their index, as OpenAI's clients join them.
func Parse(body []byte, streamed bool) Reply {
	documents := [][]byte{body}
	if streamed {
		documents = events(body)
	}
	var r Reply
	for _, document := range documents {
		var c completion
		if err := json.Unmarshal(document, &c); err != nil {
			return Reply{Failure: fmt.Sprintf("the response is not a chat completion: %v", err)}
		}
		if len(c.Choices) == 0 {
			continue
		}
		choice := c.Choices[0]
		r.FinishReason = cmp.Or(choice.FinishReason, r.FinishReason)
		if !streamed {
			r.addWhole(choice.Message)
		} else if !r.addPiece(choice.Delta) {
			return Reply{Failure: "a piece of a streamed call has no index"}
		}
	}
	return r
}

// events returns the data of each server-sent event but the closing one.
func events(body []byte) (all [][]byte) {
	var data []byte
	for line := range bytes.Lines(slices.Concat(body, []byte("\n\n"))) {
		line = bytes.TrimSpace(line)
		if rest, isData := bytes.CutPrefix(line, []byte("data:")); isData {
			data = append(data, bytes.TrimSpace(rest)...)
		}
		if len(data) == 0 || len(line) > 0 {
			continue
		}
		if string(data) != "[DONE]" {
			all = append(all, data)
		}
		data = nil
	}
	return all
}

func (r *Reply) addWhole(m message) {
	r.Content = m.text()
	for _, call := range m.ToolCalls {
		r.Calls = append(r.Calls, Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
}

func (r *Reply) addPiece(m message) (ok bool) {
	r.Content += m.text()
	for _, piece := range m.ToolCalls {
		if piece.Index == nil {
			return false
		}
		i := slices.IndexFunc(r.Calls, func(c Call) bool { return c.index == *piece.Index })
		if i < 0 {
			i = len(r.Calls)
			r.Calls = append(r.Calls, Call{index: *piece.Index})
		}
		call := &r.Calls[i]
		call.ID = cmp.Or(call.ID, piece.ID)
		call.Name += piece.Function.Name
		call.Arguments += piece.Function.Arguments
	}
	return true
}

// text returns the content, which may be a list of parts.
func (m message) text() string {
	var text string
	if json.Unmarshal(m.Content, &text) == nil {
		return text
	}
	var parts []struct{ Text string }
	_ = json.Unmarshal(m.Content, &parts) // anything else holds no text
	for _, part := range parts {
		text += part.Text
	}
	return text
}

// callMarkup matches the marks with which the usual models open and close a call, and a call's own JSON.
var callMarkup = regexp.MustCompile(`</?[|｜]?(\w+:)?tool[_▁ ]?calls?|\[TOOL_CALLS\]|<\|(python_tag|channel|call)\|>|</?function[=>]|"name"\s*:\s*"\w+"\s*,\s*"(arguments|parameters)"`)

// leakedMarkup returns the first piece of a call that the parser left in the text beside the
// calls, or "".
func (r Reply) leakedMarkup() string {
	if len(r.Calls) == 0 {
		return ""
	}
	return r.markup()
}

// markup returns the first mark of a call in the text. Reasoning may speak of such marks, so it is passed over.
func (r Reply) markup() string {
	parts := strings.Split(r.Content, "</think>")
	return callMarkup.FindString(parts[len(parts)-1])
}

// CutOff reports whether the limit on tokens ended the reply.
func (r Reply) CutOff() bool { return r.FinishReason == "length" }

// String writes the reply so that equal results look equal, whatever their spacing.
// Text beside a call is left out, since parsers may keep or drop it, unless it is a call's markup.
func (r Reply) String() string {
	if r.Failure != "" {
		return "failed: " + r.Failure
	}
	parts := []string{canonical(r.Content)}
	if len(r.Calls) > 0 {
		parts = nil
	}
	if r.leakedMarkup() != "" {
		parts = append(parts, "markup in the text,")
	}
	for _, call := range r.Calls {
		parts = append(parts, call.Name+"("+canonical(call.Arguments)+")")
	}
	return fmt.Sprintf("%s [%s]", strings.Join(parts, " "), cmp.Or(r.FinishReason, "no finish reason"))
}

func canonical(text string) string {
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		return strings.TrimSpace(text)
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was read from JSON
	return strings.TrimSpace(out.String())
}
