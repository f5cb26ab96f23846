package stream

import "bytes"

// An event holds the fields that matter of one JSON document. Its strings are
// as written, with their escapes. A field of an unexpected type counts as
// absent, unless it may be output.
type event struct {
	// The first choice's output. A scanner reuses these buffers.
	text, reasoning []byte

	choice   bool // it has a choice; the next six are of the first one
	finish   []byte
	hasText  bool // it has the text of a completion, which may be empty
	hasDelta bool // it has the shape of chat
	hasRole  bool
	toolCall bool
	unknown  bool // it holds words in a field or a part that we do not know
	// sentWithToken says that the event has a key which only vLLM or SGLang
	// writes. Both send a chat's role only once the first token exists, where
	// other servers send it before they read the prompt.
	sentWithToken bool

	// nativeFinish is the finish reason that a gateway had from its provider.
	nativeFinish []byte
	model        []byte
	// reused is llama.cpp's count of cached tokens, which stands beside the usage.
	reused Count

	usage    Usage
	hasUsage bool
	failed   bool

	// The rest is of the responses and the messages API. closes says that a part
	// of the output has ended, which may be the last.
	closes, keepAlive bool
}

// parse fills in e, and returns the outcome that a fault in doc would cause, or
// OK if doc is one JSON object.
func (e *event) parse(doc []byte) Outcome {
	*e = event{text: e.text[:0], reasoning: e.reasoning[:0]}
	c := cursor{b: doc}
	if c.peek() != '{' {
		return Malformed
	}
	for more := c.enter('{'); more; more = c.next('}') {
		switch string(c.key()) {
		case "choices":
			for more := c.enter('['); more; more = c.next(']') {
				if e.choice {
					c.skip()
				} else {
					e.parseChoice(&c)
				}
			}
		case "usage":
			e.parseUsage(&c)
		case "error":
			e.parseError(&c)
		case "model":
			e.model = c.str()
		case "timings":
			e.reused = c.countIn("cache_n")
		case "object":
			e.failed = string(c.str()) == "error" || e.failed
		case "prompt_text": // vLLM's
			e.sentWithToken = true
			c.skip()
		default:
			c.skip()
		}
	}
	return c.end()
}

func (e *event) hasOutput() bool { return len(e.text) > 0 || len(e.reasoning) > 0 || e.toolCall }

func (e *event) parseError(c *cursor) { e.failed = c.isError() || e.failed }

func (e *event) parseChoice(c *cursor) {
	e.choice = true
	for more := c.enter('{'); more; more = c.next('}') {
		switch string(c.key()) {
		case "text":
			e.hasText = c.peek() == '"'
			e.parseContent(c, false)
		case "finish_reason":
			e.parseFinish(c)
		case "native_finish_reason":
			e.nativeFinish = c.str()
		case "delta", "message":
			e.parseDelta(c)
		case "error":
			e.parseError(c)
		case "matched_stop": // SGLang's
			e.sentWithToken = true
			c.skip()
		default:
			c.skip()
		}
	}
}

// parseFinish reads a reason that is a word, or an object with the word as its type.
func (e *event) parseFinish(c *cursor) {
	if c.peek() == '{' {
		e.finish = c.strIn("type")
	} else {
		e.finish = c.str()
	}
}

func (e *event) parseDelta(c *cursor) {
	if c.peek() != '{' {
		e.parseUnknown(c)
		return
	}
	e.hasDelta = true
	for more := c.enter('{'); more; more = c.next('}') {
		switch string(c.key()) {
		case "content", "refusal":
			e.parseContent(c, false)
		case "reasoning", "reasoning_content", "reasoning_text", "reasoning_details", "thinking", "thinking_blocks":
			e.parseContent(c, true)
		case "tool_calls":
			for more := c.enter('['); more; more = c.next(']') {
				e.toolCall = true
				c.skip()
			}
		case "function_call":
			e.toolCall = c.skipWords() || e.toolCall
		case "role":
			e.hasRole = len(c.str()) > 0
		case "name", "id", "type", "channel", "annotations", "extra_content", "provider_specific_fields":
			c.skip()
		default:
			e.parseUnknown(c)
		}
	}
}

func (e *event) parseUnknown(c *cursor) {
	if c.skipWords() {
		e.unknown = true
	}
}

// parseContent reads one field of output. Some servers send the same words in
// two fields, so only the first field that has any is kept.
func (e *event) parseContent(c *cursor, isReasoning bool) {
	text, reasoning := len(e.text), len(e.reasoning)
	e.parseParts(c, isReasoning)
	if text > 0 {
		e.text = e.text[:text]
	}
	if reasoning > 0 {
		e.reasoning = e.reasoning[:reasoning]
	}
}

// parseParts reads a string, a part such as {"type":"text","text":"a"}, or a list of these.
func (e *event) parseParts(c *cursor, isReasoning bool) {
	switch first := c.peek(); {
	case first == '[':
		for more := c.enter('['); more; more = c.next(']') {
			e.parseParts(c, isReasoning)
		}
	case first == '{':
		e.parsePart(c, isReasoning)
	case first != '"':
		e.unknown = e.unknown || first != 'n' // a number or a boolean, and not null
		c.skip()
	case isReasoning:
		e.reasoning = append(e.reasoning, c.str()...)
	default:
		e.text = append(e.text, c.str()...)
	}
}

func (e *event) parsePart(c *cursor, isReasoning bool) {
	start := len(e.text)
	var kind []byte
	for more := c.enter('{'); more; more = c.next('}') {
		switch string(c.key()) {
		case "type":
			kind = c.str()
		case "text", "content", "refusal":
			e.parseParts(c, isReasoning)
		case "thinking", "reasoning", "summary":
			e.parseParts(c, true)
		case "id", "format", "signature", "annotations":
			c.skip()
		default:
			e.parseUnknown(c)
		}
	}
	// The type may follow the text that it describes.
	if bytes.HasPrefix(kind, []byte("think")) || bytes.HasPrefix(kind, []byte("reasoning")) {
		e.reasoning = append(e.reasoning, e.text[start:]...)
		e.text = e.text[:start]
	}
}

func (e *event) parseUsage(c *cursor) {
	u := &e.usage
	for more := c.enter('{'); more; more = c.next('}') {
		e.hasUsage = true
		switch string(c.key()) {
		case "prompt_tokens":
			u.Prompt = c.count()
		case "completion_tokens":
			u.Completion = c.count()
		case "total_tokens":
			u.Total = c.count()
		case "reasoning_tokens": // SGLang's place for it
			u.Reasoning = larger(u.Reasoning, c.count())
		case "prompt_tokens_details", "input_tokens_details":
			u.Cached = larger(u.Cached, c.countIn("cached_tokens"))
		case "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens", "num_cached_tokens":
			u.Cached = larger(u.Cached, c.count())
		case "completion_tokens_details":
			u.Reasoning = larger(u.Reasoning, c.countIn("reasoning_tokens"))
		default:
			c.skip()
		}
	}
}

func larger(a, b Count) Count { return Count{max(a.N, b.N), a.Known || b.Known} }
