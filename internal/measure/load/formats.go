package load

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// formed recasts the body of a completion or a chat for the spec's API.
func (s Spec) formed(body ordered.Object, prompt prompts.Prompt) ordered.Object {
	if s.ServerSampling {
		body = body.Without("temperature")
	}
	switch s.API() {
	case stream.Responses:
		body = body.Without("messages", "stream_options")
		body.Set("input", typedReplies(recast(prompt.Messages, responsePart)))
		body.Set("store", false) // or the server keeps every reply
	case stream.Messages:
		body = body.Without("stream_options")
		system, rest := splitSystem(prompt.Messages)
		body.Set("messages", recast(rest, messagePart))
		if len(system) > 0 {
			body.Set("system", system)
		}
	case stream.Embeddings:
		body = body.Only("model")
		body.Set("input", prompt.Text)
		if len(prompt.More) > 0 {
			body.Set("input", append([]string{prompt.Text}, prompt.More...))
		}
	case stream.Rerank:
		body = body.Only("model")
		body.Set("query", prompt.Text)
		body.Set("documents", prompt.More)
	}
	return body
}

func textPart(text string) ordered.Object {
	return ordered.Object{{Key: "type", Value: "text"}, {Key: "text", Value: text}}
}

func imagePart(jpeg []byte) ordered.Object {
	url := "data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(jpeg)
	return ordered.Object{{Key: "type", Value: "image_url"}, {Key: "image_url", Value: ordered.Object{{Key: "url", Value: url}}}}
}

// checkRecast refuses a chat with tool calls in the form of chat completions,
// which another route would drop in silence.
func (s Spec) checkRecast(chat []ordered.Object) error {
	for _, message := range chat {
		for _, key := range []string{"tool_calls", "tool_call_id", "function_call"} {
			if ordered.At(message, key) != nil {
				return diag.WithFix(fmt.Errorf("%s has a message with %s, which the route of %s does not read", s.Prompts.Dataset, key, s.API()),
					"use --backend %s, or write the calls in that API's own form", ChatBackend)
			}
		}
	}
	return nil
}

// recast returns a copy of a chat in which each part of a content is converted.
func recast(chat []ordered.Object, convert func(part ordered.Object, role any) ordered.Object) []ordered.Object {
	chat = slices.Clone(chat)
	for i, message := range chat {
		parts, ok := ordered.At(message, "content").([]any)
		if !ok {
			continue
		}
		parts = slices.Clone(parts)
		for n, value := range parts {
			if part, ok := value.(ordered.Object); ok {
				parts[n] = convert(part, ordered.At(message, "role"))
			}
		}
		chat[i] = slices.Clone(message)
		chat[i].Set("content", parts)
	}
	return chat
}

// typedReplies returns a copy of a chat in which the assistant's messages name their type.
// The API makes that optional, but llama.cpp refuses them without it.
func typedReplies(chat []ordered.Object) []ordered.Object {
	chat = slices.Clone(chat)
	for i, message := range chat {
		if ordered.At(message, "role") == "assistant" && ordered.At(message, "type") == nil {
			chat[i] = slices.Clone(message)
			chat[i].Set("type", "message")
		}
	}
	return chat
}

// responsePart converts a text or an image. Any other part stays as it is.
func responsePart(part ordered.Object, role any) ordered.Object {
	switch ordered.At(part, "type") {
	case "text":
		part = slices.Clone(part)
		part.Set("type", "input_text")
		if role == "assistant" {
			part.Set("type", "output_text")
		}
	case "image_url":
		detail := ordered.At(part, "image_url", "detail")
		if detail == nil {
			detail = "auto"
		}
		return ordered.Object{{Key: "type", Value: "input_image"}, {Key: "image_url", Value: imageURL(part)}, {Key: "detail", Value: detail}}
	}
	return part
}

// messagePart converts an image. Any other part stays as it is.
func messagePart(part ordered.Object, _ any) ordered.Object {
	if ordered.At(part, "type") != "image_url" {
		return part
	}
	url := imageURL(part)
	source := ordered.Object{{Key: "type", Value: "url"}, {Key: "url", Value: url}}
	head, data, inline := strings.Cut(url, ";base64,")
	if mediaType, ok := strings.CutPrefix(head, "data:"); ok && inline {
		source = ordered.Object{{Key: "type", Value: "base64"}, {Key: "media_type", Value: mediaType}, {Key: "data", Value: data}}
	}
	return ordered.Object{{Key: "type", Value: "image"}, {Key: "source", Value: source}}
}

func imageURL(part ordered.Object) string {
	if url, ok := ordered.At(part, "image_url").(string); ok {
		return url
	}
	url, _ := ordered.At(part, "image_url", "url").(string)
	return url
}

// splitSystem returns the parts of the system messages that open a chat, which
// the messages API takes in a field of their own, and the other messages.
func splitSystem(chat []ordered.Object) (system []any, rest []ordered.Object) {
	for i, message := range chat {
		if role := ordered.At(message, "role"); role != "system" && role != "developer" {
			return system, chat[i:]
		}
		switch content := ordered.At(message, "content").(type) {
		case string:
			system = append(system, textPart(content))
		case []any:
			system = append(system, content...)
		}
	}
	return system, []ordered.Object{}
}
