package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// word is the text of every token.
const word = " sim"

// Served is the engine's own account of one request.
type Served struct {
	ID               int64 `json:"id"`
	PromptTokens     int   `json:"prompt_tokens"`
	CachedTokens     int   `json:"cached_tokens"`
	CompletionTokens int   `json:"completion_tokens"`
	// Route is the request's path, and Items counts the texts that it embedded or ranked.
	Route  string  `json:"route"`
	Items  int     `json:"items,omitempty"`
	Images []Image `json:"images,omitempty"`
	// ReceivedUnixNano is when the whole request had arrived: on Linux by the
	// kernel's receive time, and elsewhere when it had been read.
	ReceivedUnixNano int64 `json:"received_unix_ns"`
	// WritesNano holds the time of each event with tokens, counted from then.
	WritesNano []int64 `json:"writes_ns"`
}

// A reply writes the answer to one request.
type reply struct {
	Served
	w        http.ResponseWriter
	config   *Config
	chat     bool
	received time.Time
	finish   string
	head     string // what every event starts with
	buf      []byte
}

func (r *reply) begin(streamed bool) {
	object := "text_completion"
	if r.chat {
		object = "chat.completion"
		if streamed {
			object += ".chunk"
		}
	}
	model, _ := json.Marshal(r.config.Model) // a string always marshals
	r.head = fmt.Sprintf(`{"id":"sim-%d","object":%q,"created":%d,"model":%s,"choices":[`, r.ID, object, r.received.Unix(), model)
}

func (r *reply) usage() string {
	return fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		r.PromptTokens, r.CompletionTokens, r.PromptTokens+r.CompletionTokens, r.CachedTokens)
}

// whole sends the reply as one JSON object, once all its tokens are made.
func (r *reply) whole(ctx context.Context, g generation, want int) error {
	_, err := g.await(ctx, want)
	r.CachedTokens = g.end()
	if err != nil {
		return err
	}
	r.CompletionTokens = want
	content := `"text":"` + strings.Repeat(word, want) + `"`
	if r.chat {
		content = `"message":{"role":"assistant","content":"` + strings.Repeat(word, want) + `"}`
	}
	r.begin(false)
	r.w.Header().Set("Content-Type", "application/json")
	if typed(r.Route) {
		_, err = fmt.Fprint(r.w, r.typedWhole(strings.Repeat(word, want)))
		return err
	}
	_, err = fmt.Fprintf(r.w, `%s{"index":0,%s,"finish_reason":%q}],%s}`, r.head, content, r.finish, r.usage())
	return err
}

// stream sends the reply as server-sent events, in the order that vLLM does.
func (r *reply) stream(ctx context.Context, g generation, want int, withUsage bool) error {
	r.begin(true)
	r.w.Header().Set("Content-Type", "text/event-stream")
	if r.chat {
		r.event(r.head, `{"index":0,"delta":{"role":"assistant","content":""},"finish_reason":null}]}`)
	}
	err := r.flush()
	if err == nil {
		err = r.tokens(ctx, g, want)
	}
	r.CachedTokens = g.end()
	if err != nil {
		return err
	}
	switch faults := r.config.Faults; {
	case every(faults.CutEvery, r.ID):
		panic(http.ErrAbortHandler) // net/http's way to drop a connection
	case every(faults.ErrorEvery, r.ID):
		r.event(`{"error":{"message":"simulated fault: generation failed","code":500}}`)
	case withUsage:
		r.event(r.head, "],", r.usage(), "}")
	}
	r.event("[DONE]")
	return r.flush()
}

func (r *reply) tokens(ctx context.Context, g generation, want int) error {
	opening, closing := `{"index":0,"text":"`, `"`
	if r.chat {
		opening, closing = `{"index":0,"delta":{"content":"`, `"}`
	}
	// With no time between tokens, a write holds many events, so that the engine
	// is faster than any client.
	const unpacedWrite = 32 << 10
	unpaced, held := r.config.fixed() && r.config.TPOT == 0, 0
	for next := 1; r.CompletionTokens < want; next = min(want, r.CompletionTokens+r.config.StreamInterval) {
		made, err := g.await(ctx, next)
		if err != nil {
			return err
		}
		finish := "null"
		if made == want && r.finish != "" {
			finish = `"` + r.finish + `"`
		}
		if text := strings.Repeat(word, made-r.CompletionTokens); typed(r.Route) {
			r.typedDelta(text)
		} else {
			r.event(r.head, opening, text, closing, `,"logprobs":null,"finish_reason":`, finish, "}]}")
		}
		r.CompletionTokens = made
		held++
		if unpaced && made < want && len(r.buf) < unpacedWrite {
			continue
		}
		for at := int64(time.Since(r.received)); held > 0 && r.config.Log != nil; held-- {
			r.WritesNano = append(r.WritesNano, at)
		}
		if err := r.flush(); err != nil {
			return err
		}
	}
	return nil
}

func (r *reply) event(parts ...string) {
	r.buf = append(r.buf, "data: "...)
	for _, part := range parts {
		r.buf = append(r.buf, part...)
	}
	r.buf = append(r.buf, "\n\n"...)
}

func (r *reply) flush() error {
	_, err := r.w.Write(r.buf)
	r.buf = r.buf[:0]
	if err != nil {
		return err
	}
	return http.NewResponseController(r.w).Flush()
}
