package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"strings"
)

// Limits of one request.
const (
	maxBodyBytes   = 64 << 20
	maxReplyTokens = 1 << 20
)

// A request is the fields that the engine reads of a request for text.
type request struct {
	Prompt   json.RawMessage `json:"prompt"`
	Messages []struct {
		Content json.RawMessage `json:"content"`
	} `json:"messages"`
	MaxTokens           int  `json:"max_tokens"`
	MaxCompletionTokens int  `json:"max_completion_tokens"`
	Stream              bool `json:"stream"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	wishes

	// System is of the messages API, and the next three of the responses API.
	System          json.RawMessage `json:"system"`
	Instructions    json.RawMessage `json:"instructions"`
	Input           json.RawMessage `json:"input"`
	MaxOutputTokens int             `json:"max_output_tokens"`

	images []Image
}

// parse reads a request to a route, and makes its sequence.
func (c Config) parse(route string, body io.Reader) (request, *sequence, error) {
	const defaultMaxTokens = 16
	var r request
	if err := json.NewDecoder(body).Decode(&r); err != nil {
		return r, nil, fmt.Errorf("the body is not a valid request: %w", err)
	}
	contents, want := []json.RawMessage{r.Prompt}, cmp.Or(r.MaxCompletionTokens, r.MaxTokens, defaultMaxTokens)
	switch route {
	case messagesRoute:
		contents, want = []json.RawMessage{r.System}, r.MaxTokens
	case responsesRoute:
		contents, want = []json.RawMessage{r.Instructions}, cmp.Or(r.MaxOutputTokens, defaultMaxTokens)
		r.Messages = nil
		if json.Unmarshal(r.Input, &r.Messages) != nil {
			contents = append(contents, r.Input)
		}
	}
	for _, m := range r.Messages {
		contents = append(contents, m.Content)
	}
	var tokens []int32
	for _, content := range contents {
		more, images, err := c.tokens(content)
		if err != nil {
			return r, nil, err
		}
		tokens, r.images = append(tokens, more...), append(r.images, images...)
	}
	s, err := c.newSequence(tokens, want)
	return r, s, err
}

func (c Config) newSequence(tokens []int32, want int) (*sequence, error) {
	s := &sequence{prompt: len(tokens), want: want}
	if !c.NoPrefixCache {
		s.blocks = blockIDs(tokens)
	}
	total := s.prompt + s.want
	switch {
	case s.prompt == 0:
		return nil, errors.New("the prompt is empty")
	case s.want < 1 || s.want > maxReplyTokens:
		return nil, fmt.Errorf("max_tokens must be from 1 to %d", maxReplyTokens)
	case c.MaxModelLen > 0 && total > c.MaxModelLen:
		return nil, fmt.Errorf("the maximum context length is %d tokens, and the request needs %d", c.MaxModelLen, total)
	case !c.fixed() && blocksFor(total) > c.cacheTokens()/blockTokens:
		return nil, fmt.Errorf("the KV cache holds %d tokens, and the request needs %d", c.cacheTokens(), total)
	}
	return s, nil
}

// tokens reads a text, a list of token ids, or a list of content parts.
func (c Config) tokens(raw json.RawMessage) (ids []int32, images []Image, err error) {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return c.tokenize(text), nil, nil
	}
	if json.Unmarshal(raw, &ids) == nil {
		return ids, nil, nil
	}
	var parts []part
	if json.Unmarshal(raw, &parts) != nil {
		parts = nil
	}
	ids = nil
	for _, p := range parts {
		if p.image() == "" {
			ids = append(ids, c.tokenize(p.Text)...)
			continue
		}
		m, err := readImage(p.image())
		if err != nil {
			return nil, nil, err
		}
		ids, images = append(ids, m.tokens()...), append(images, m)
	}
	return ids, images, nil
}

func (c Config) tokenize(text string) []int32 {
	if c.Tokenize != nil {
		return c.Tokenize(text)
	}
	var ids []int32
	for word := range strings.FieldsSeq(text) {
		ids = append(ids, int32(maphash.String(hashSeed, word)))
	}
	return ids
}
