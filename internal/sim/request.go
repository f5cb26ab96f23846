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

// A request is the fields of a completion or a chat that the engine reads.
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
}

// parse reads a request and makes its sequence.
func (c Config) parse(body io.Reader) (request, *sequence, error) {
	const defaultMaxTokens = 16
	var r request
	if err := json.NewDecoder(body).Decode(&r); err != nil {
		return r, nil, fmt.Errorf("the body is not a valid request: %w", err)
	}
	tokens := c.tokens(r.Prompt)
	for _, m := range r.Messages {
		tokens = append(tokens, c.tokens(m.Content)...)
	}
	s := &sequence{prompt: len(tokens), want: cmp.Or(r.MaxCompletionTokens, r.MaxTokens, defaultMaxTokens)}
	if !c.NoPrefixCache {
		s.blocks = blockIDs(tokens)
	}
	total := s.prompt + s.want
	switch {
	case s.prompt == 0:
		return r, nil, errors.New("the prompt is empty")
	case s.want < 1 || s.want > maxReplyTokens:
		return r, nil, fmt.Errorf("max_tokens must be from 1 to %d", maxReplyTokens)
	case c.MaxModelLen > 0 && total > c.MaxModelLen:
		return r, nil, fmt.Errorf("the maximum context length is %d tokens, and the request needs %d", c.MaxModelLen, total)
	case !c.fixed() && blocksFor(total) > c.cacheTokens()/blockTokens:
		return r, nil, fmt.Errorf("the KV cache holds %d tokens, and the request needs %d", c.cacheTokens(), total)
	}
	return r, s, nil
}

// tokens reads a text, a list of token ids, or a list of content parts.
func (c Config) tokens(raw json.RawMessage) []int32 {
	var text string
	if json.Unmarshal(raw, &text) == nil {
		return c.tokenize(text)
	}
	var ids []int32
	if json.Unmarshal(raw, &ids) == nil {
		return ids
	}
	var parts []struct{ Text string }
	ids = nil
	if json.Unmarshal(raw, &parts) == nil {
		for _, part := range parts {
			ids = append(ids, c.tokenize(part.Text)...)
		}
	}
	return ids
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
