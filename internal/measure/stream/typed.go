package stream

import "bytes"

// A typedEvent holds what an event of the responses or the messages API says.
// Its type may come last, so the fields are gathered first and understood after.
type typedEvent struct {
	kind []byte
	// words is a response's delta. part is a message's delta, or what a block or
	// an item opens with.
	words []byte
	part  typedPart
	// status and whyIncomplete are a response's.
	status, whyIncomplete []byte
	counts                typedUsage
}

type typedPart struct {
	kind, text, thinking, stopReason []byte
	hasWords                         bool // in any other field
}

// typedUsage is the usage as written. In a message, input leaves out the tokens
// that were read from the cache or written to it; in a response it has them.
type typedUsage struct {
	input, cacheRead, cacheWritten, output, reasoning, total Count
}

// parseTyped is [event.parse] for the responses and the messages API.
func (e *event) parseTyped(doc []byte, t *typedEvent) Outcome {
	*e = event{text: e.text[:0], reasoning: e.reasoning[:0]}
	c := cursor{b: doc}
	if c.peek() != '{' {
		return Malformed
	}
	for more := c.enter('{'); more; more = c.next('}') {
		switch string(c.key()) {
		case "type":
			t.kind = c.unescaped()
		case "delta", "content_block", "item":
			if c.peek() == '"' {
				t.words = c.str()
			} else {
				t.part.parse(&c)
			}
		case "message", "response":
			e.parseEnvelope(&c, t)
		case "usage":
			t.counts.parse(&c)
		case "error":
			e.parseError(&c)
		case "object":
			e.failed = string(c.str()) == "error" || e.failed
		default:
			c.skip()
		}
	}
	e.understand(t)
	return c.end()
}

func (p *typedPart) parse(c *cursor) {
	for more := c.enter('{'); more; more = c.next('}') {
		switch string(c.key()) {
		case "type":
			p.kind = c.unescaped()
		case "text":
			p.text = c.str()
		case "thinking":
			p.thinking = c.str()
		case "stop_reason":
			p.stopReason = c.str()
		default:
			p.hasWords = c.skipWords() || p.hasWords
		}
	}
}

// parseEnvelope reads the whole message or response that the first and the last event hold.
func (e *event) parseEnvelope(c *cursor, t *typedEvent) {
	for more := c.enter('{'); more; more = c.next('}') {
		switch string(c.key()) {
		case "model":
			e.model = c.str()
		case "usage":
			t.counts.parse(c)
		case "error":
			e.parseError(c)
		case "status":
			t.status = c.unescaped()
		case "incomplete_details":
			t.whyIncomplete = c.strIn("reason")
		default:
			c.skip()
		}
	}
}

func (u *typedUsage) parse(c *cursor) {
	for more := c.enter('{'); more; more = c.next('}') {
		switch string(c.key()) {
		case "input_tokens":
			u.input = c.count()
		case "output_tokens":
			u.output = c.count()
		case "total_tokens":
			u.total = c.count()
		case "cache_read_input_tokens":
			u.cacheRead = larger(u.cacheRead, c.count())
		case "input_tokens_details":
			u.cacheRead = larger(u.cacheRead, c.countIn("cached_tokens"))
		case "cache_creation_input_tokens":
			u.cacheWritten = c.count()
		case "output_tokens_details":
			u.reasoning = c.countIn("reasoning_tokens")
		default:
			c.skip()
		}
	}
}

// understand fills in e as for the chunk of a chat that would say the same.
func (e *event) understand(t *typedEvent) {
	switch string(t.kind) {
	case "content_block_delta":
		e.addPart(&t.part)
	case "content_block_start", "response.output_item.added":
		e.text, e.reasoning = append(e.text, t.part.text...), append(e.reasoning, t.part.thinking...)
		e.toolCall = bytes.HasSuffix(t.part.kind, []byte("tool_use")) || bytes.HasSuffix(t.part.kind, []byte("_call"))
		e.choice = e.hasOutput()
	case "response.output_text.delta", "response.refusal.delta":
		e.choice, e.text = true, append(e.text, t.words...)
	case "response.reasoning_text.delta", "response.reasoning.delta", "response.reasoning_summary_text.delta":
		e.choice, e.reasoning = true, append(e.reasoning, t.words...)
	case "response.function_call_arguments.delta", "response.custom_tool_call_input.delta", "response.mcp_call_arguments.delta":
		e.choice, e.toolCall = true, len(t.words) > 0
	case "message_start", "response.created":
		e.choice = true
		t.counts.output = Count{} // it stands at 0 or 1, whatever follows
	case "content_block_stop", "response.output_text.done", "response.output_item.done":
		e.choice, e.closes = true, true
	case "message_delta":
		e.finish = t.part.stopReason
		e.choice = len(e.finish) > 0
	case "response.completed", "response.incomplete", "response.cancelled":
		e.choice, e.finish = true, t.finish()
	case "response.failed", "response.error", "error":
		e.failed = true
	case "ping", "keepalive":
		e.keepAlive = true
	default:
		e.unknown = len(t.words) > 0
		e.choice = e.unknown
	}
	e.hasDelta = e.choice
}

// addPart takes the delta of a message's block.
func (e *event) addPart(p *typedPart) {
	switch string(p.kind) {
	case "input_json_delta":
		e.choice, e.toolCall = true, p.hasWords
	case "signature_delta", "citations_delta":
	default:
		e.text, e.reasoning = append(e.text, p.text...), append(e.reasoning, p.thinking...)
		e.choice, e.unknown = true, p.hasWords && !e.hasOutput()
	}
}

// finish is the reason why a response ended. vLLM ends every stream with
// response.completed, so the status counts before the event's type.
func (t *typedEvent) finish() []byte {
	switch {
	case len(t.whyIncomplete) > 0:
		return t.whyIncomplete
	case len(t.status) > 0:
		return t.status
	}
	return bytes.TrimPrefix(t.kind, []byte("response."))
}

// update takes the counts of a later event, which need not repeat them all.
// Gateways write zeros for a prompt that they do not count again.
func (u *typedUsage) update(later typedUsage) {
	if later.input.N+later.cacheRead.N+later.cacheWritten.N > 0 {
		u.input = latest(u.input, later.input)
		u.cacheRead = latest(u.cacheRead, later.cacheRead)
		u.cacheWritten = latest(u.cacheWritten, later.cacheWritten)
	}
	u.output = latest(u.output, later.output)
	u.reasoning = latest(u.reasoning, later.reasoning)
	u.total = latest(u.total, later.total)
}

func latest(earlier, later Count) Count {
	if later.Known {
		return later
	}
	return earlier
}

func (u *typedUsage) usage(api API) Usage {
	usage := Usage{Prompt: u.input, Cached: u.cacheRead, Completion: u.output, Reasoning: u.reasoning, Total: u.total}
	if api == Messages && u.input.Known {
		usage.Prompt.N += u.cacheRead.N + u.cacheWritten.N
	}
	return usage
}

// typedDocument is [scanner.document] for the responses and the messages API.
func (s *scanner) typedDocument(doc []byte) Outcome {
	e := &s.event
	var t typedEvent
	why := e.parseTyped(doc, &t)
	switch {
	case why != OK && isDone(doc): // only a finish reason shows that such a reply is whole
		return OK
	case why != OK || e.keepAlive:
		return why
	}
	s.take(e, doc)
	if t.counts != (typedUsage{}) {
		s.counts.update(t.counts)
		s.reply.Usage = s.counts.usage(s.api)
	}
	return OK
}
