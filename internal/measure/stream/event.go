package stream

// An event holds the fields that matter of one JSON document. Its strings are
// as written, and point into the document. A field of an unexpected type counts
// as absent.
type event struct {
	choice    bool // it has a choice; the next five are of the first one
	text      []byte
	reasoning []byte
	finish    []byte
	toolCall  bool
	hasDelta  bool // the choice has the shape of chat

	usage    Usage
	hasUsage bool
	failed   bool
}

// parse fills in e, and returns the outcome that a fault in doc would cause, or
// OK if doc is one JSON object.
func (e *event) parse(doc []byte) Outcome {
	*e = event{}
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
			e.failed = e.failed || c.peek() == '{'
			e.failed = len(c.str()) > 0 || e.failed
		case "object":
			e.failed = string(c.str()) == "error" || e.failed
		default:
			c.skip()
		}
	}
	c.peek()
	switch {
	case c.tooDeep:
		return TooLarge
	case c.bad || c.i < len(doc):
		return Malformed
	}
	return OK
}

func (e *event) parseChoice(c *cursor) {
	e.choice = true
	for more := c.enter('{'); more; more = c.next('}') {
		switch string(c.key()) {
		case "text":
			e.text = either(e.text, c.str())
		case "finish_reason":
			e.finish = c.str()
		case "delta", "message":
			e.parseDelta(c)
		default:
			c.skip()
		}
	}
}

func (e *event) parseDelta(c *cursor) {
	e.hasDelta = e.hasDelta || c.peek() == '{'
	for more := c.enter('{'); more; more = c.next('}') {
		switch string(c.key()) {
		case "content", "refusal":
			e.text = either(e.text, c.str())
		case "reasoning", "reasoning_content": // some engines send the same words in both
			e.reasoning = either(e.reasoning, c.str())
		case "tool_calls":
			for more := c.enter('['); more; more = c.next(']') {
				e.toolCall = true
				c.skip()
			}
		default:
			c.skip()
		}
	}
}

func (e *event) parseUsage(c *cursor) {
	for more := c.enter('{'); more; more = c.next('}') {
		e.hasUsage = true
		switch string(c.key()) {
		case "prompt_tokens":
			e.usage.Prompt = c.count()
		case "completion_tokens":
			e.usage.Completion = c.count()
		case "prompt_tokens_details":
			for more := c.enter('{'); more; more = c.next('}') {
				if string(c.key()) == "cached_tokens" {
					e.usage.Cached = c.count()
				} else {
					c.skip()
				}
			}
		default:
			c.skip()
		}
	}
}

// either returns the first of two strings that has content, or else one that
// is present.
func either(a, b []byte) []byte {
	if len(a) > 0 || b == nil {
		return a
	}
	return b
}
