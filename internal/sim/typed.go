package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
)

// The routes that generate text.
const (
	completionsRoute = "/v1/completions"
	chatRoute        = "/v1/chat/completions"
	responsesRoute   = "/v1/responses"
	messagesRoute    = "/v1/messages"
)

// typed reports whether a route's events each have a type.
func typed(route string) bool { return route == responsesRoute || route == messagesRoute }

// typedEvent adds an event with these further members, each of which starts with a comma.
func (r *reply) typedEvent(kind string, members ...string) {
	r.buf = append(append(append(r.buf, "event: "...), kind...), '\n')
	r.event(append(append([]string{`{"type":"`, kind, `"`}, members...), "}")...)
}

func (r *reply) typedDelta(text string) {
	if r.Route == messagesRoute {
		r.typedEvent("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"`, text, `"}`)
	} else {
		r.typedEvent("response.output_text.delta", `,"output_index":0,"content_index":0,"delta":"`, text, `"`)
	}
}

// typedStream is [reply.stream] for the responses and the messages API.
func (r *reply) typedStream(ctx context.Context, g generation, want int) error {
	r.w.Header().Set("Content-Type", "text/event-stream")
	if r.Route == messagesRoute {
		r.typedEvent("message_start", `,"message":`, r.message("", `"usage":{"input_tokens":0,"output_tokens":0}`))
		r.typedEvent("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`)
	} else {
		r.typedEvent("response.created", `,"response":`, r.response(`"status":"in_progress"`))
	}
	err := r.flush()
	if err == nil {
		err = r.tokens(ctx, g, want)
	}
	r.CachedTokens = g.end()
	if err != nil {
		return err
	}
	const fault = `"error":{"type":"api_error","message":"simulated fault: generation failed"}`
	switch faults := r.config.Faults; {
	case every(faults.CutEvery, r.ID):
		panic(http.ErrAbortHandler)
	case every(faults.ErrorEvery, r.ID) && r.Route == messagesRoute:
		r.typedEvent("error", ",", fault)
	case every(faults.ErrorEvery, r.ID):
		r.typedEvent("response.failed", `,"response":`, r.response(`"status":"failed",`+fault))
	case r.Route == messagesRoute:
		r.typedEvent("content_block_stop", `,"index":0`)
		r.typedEvent("message_delta", `,"delta":{`, r.stopReason(), "},", r.messageUsage())
		r.typedEvent("message_stop")
	default:
		r.typedEvent("response."+r.status(), `,"response":`, r.response(r.responseEnd()))
	}
	return r.flush()
}

// typedWhole is the reply to a request that is not streamed.
func (r *reply) typedWhole(text string) string {
	if r.Route == messagesRoute {
		return r.message(`{"type":"text","text":"`+text+`"}`, r.stopReason()+","+r.messageUsage())
	}
	return r.response(`"output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"` + text + `"}]}],` + r.responseEnd())
}

func (r *reply) message(content, members string) string {
	model, _ := json.Marshal(r.config.Model) // a string always marshals
	return fmt.Sprintf(`{"id":"sim-%d","type":"message","role":"assistant","model":%s,"content":[%s],%s}`, r.ID, model, content, members)
}

func (r *reply) stopReason() string {
	if r.finish == "length" {
		return `"stop_reason":"max_tokens"`
	}
	return `"stop_reason":"end_turn"`
}

// messageUsage leaves the cached tokens out of the input, as Anthropic does.
func (r *reply) messageUsage() string {
	return fmt.Sprintf(`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d}`,
		r.PromptTokens-r.CachedTokens, r.CachedTokens, r.CompletionTokens)
}

func (r *reply) response(members string) string {
	model, _ := json.Marshal(r.config.Model) // a string always marshals
	return fmt.Sprintf(`{"id":"sim-%d","object":"response","model":%s,%s}`, r.ID, model, members)
}

func (r *reply) status() string {
	if r.finish == "length" {
		return "incomplete"
	}
	return "completed"
}

func (r *reply) responseEnd() string {
	details := "null"
	if r.finish == "length" {
		details = `{"reason":"max_output_tokens"}`
	}
	return fmt.Sprintf(`"status":%q,"incomplete_details":%s,"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"total_tokens":%d}`,
		r.status(), details, r.PromptTokens, r.CachedTokens, r.CompletionTokens, r.PromptTokens+r.CompletionTokens)
}
