package endpoint

import (
	"cmp"
	"errors"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// KeyVariable names the environment variable whose value is sent as a bearer token.
const KeyVariable = "OPENAI_API_KEY"

// The messages API has a variable and a header of its own for the key.
const messagesKeyVariable, keyHeader = "ANTHROPIC_API_KEY", "X-Api-Key"

// Header returns the headers given as NAME=VALUE or NAME: VALUE, and the API key
// of the environment unless one of them is Authorization.
func Header(given []string) (http.Header, error) { return HeaderFor(stream.Chat, given) }

// HeaderFor is [Header] for any API. The messages API prefers Anthropic's
// variable, and takes no key from the environment beside a given X-Api-Key.
func HeaderFor(api stream.API, given []string) (http.Header, error) {
	h := http.Header{}
	for _, header := range given {
		at := strings.IndexAny(header, "=:")
		if at < 1 {
			return nil, errors.New("a --header is not NAME=VALUE") // and may be a secret, so it is not repeated
		}
		h.Add(strings.TrimSpace(header[:at]), strings.TrimSpace(header[at+1:]))
	}
	key := strings.TrimSpace(os.Getenv(KeyVariable))
	switch {
	case api == stream.Messages && h[keyHeader] != nil:
		key = ""
	case api == stream.Messages:
		key = cmp.Or(strings.TrimSpace(os.Getenv(messagesKeyVariable)), key)
	}
	if key != "" && h["Authorization"] == nil {
		h.Set("Authorization", "Bearer "+key)
	}
	secret.AddHeader(h)
	return h, nil
}

// The two names of the field that limits a reply's length. OpenAI's newer models
// refuse the first on the chat route, older servers ignore the second, and some
// refuse a request that has both.
const (
	MaxTokens           = "max_tokens"
	MaxCompletionTokens = "max_completion_tokens"
)

// MaxOutputTokens is the limit's name in the responses API.
const MaxOutputTokens = "max_output_tokens"

// OtherLimitField returns the limit's other name.
func OtherLimitField(field string) string {
	if field == MaxTokens {
		return MaxCompletionTokens
	}
	return MaxTokens
}

// LimitField returns the name under which to send the limit: the usual one,
// unless the extra body removes it.
func LimitField(usual string, extra ordered.Object) string {
	if value, ok := extra.Get(usual); ok && value == nil {
		return OtherLimitField(usual)
	}
	return usual
}

// Merge returns body with the fields of extra, where a null removes a field.
func Merge(body, extra ordered.Object) ordered.Object {
	body = slices.Clone(body)
	for _, m := range extra {
		if m.Value == nil {
			body = body.Without(m.Key)
		} else {
			body.Set(m.Key, m.Value)
		}
	}
	return body
}

var (
	fieldName = regexp.MustCompile(`\w+`)
	// A refusal may repeat the whole request, in JSON or as Python prints it.
	echoedKey   = regexp.MustCompile(`[{,] ?["']\w+["']:`)
	aboutLength = regexp.MustCompile(`(?i)too (large|long|high)|exceed|context|at most|less than|greater than`)
)

// RefusedFields returns the fields of a body that a reply turns down.
func RefusedFields(r *stream.Reply, body ordered.Object) (fields []string) {
	for _, field := range body {
		switch field.Key {
		case "model", "prompt", "messages", "input", "query", "documents", "stream", MaxOutputTokens: // no request can do without these
		default:
			if Refuses(r, field.Key) {
				fields = append(fields, field.Key)
			}
		}
	}
	return fields
}

// Removal returns the extra body that removes fields, or "" for none.
func Removal(fields []string) string {
	if len(fields) == 0 {
		return ""
	}
	return `{"` + strings.Join(fields, `": null, "`) + `": null}`
}

// RemovalFix is the advice for fields that a server has turned down.
func RemovalFix(fields []string) string {
	return "leave out what the server refuses, with --extra-body '" + Removal(fields) + "'"
}

// Refuses reports whether a reply turns the request down as wrong, and names the field.
func Refuses(r *stream.Reply, field string) bool {
	if r.Status != http.StatusBadRequest && r.Status != http.StatusUnprocessableEntity {
		return false
	}
	// An engine also names the limit when the context cannot hold it.
	isLimit := field == MaxTokens || field == MaxCompletionTokens
	if isLimit && aboutLength.MatchString(r.Message) {
		return false
	}
	return slices.Contains(fieldName.FindAllString(echoedKey.ReplaceAllString(r.Message, " "), -1), field)
}
