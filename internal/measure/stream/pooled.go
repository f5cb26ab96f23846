package stream

import "fmt"

// maxPooled is the limit of a reply with embeddings or scores.
const maxPooled = 128 << 20

// pooled holds the fields that matter of a reply with embeddings or scores.
type pooled struct {
	// items counts the results that have a vector of numbers, or a score.
	items int
	// inItems is SGLang's count of a rerank's tokens, which it gives with each score.
	prompt, total, inItems, cached Count
	model                          []byte
	failed                         bool
}

func (p *pooled) parse(doc []byte, api API) Outcome {
	c := cursor{b: doc}
	switch c.peek() {
	case '[': // SGLang's scores
		p.parseItems(&c, api)
		return c.end()
	case '{':
	default:
		return Malformed
	}
	for more := c.enter('{'); more; more = c.next('}') {
		switch string(c.key()) {
		case "data", "results":
			p.parseItems(&c, api)
		case "usage":
			p.parseUsage(&c)
		case "model":
			p.model = c.str()
		case "error":
			p.failed = c.isError() || p.failed
		case "object":
			p.failed = string(c.str()) == "error" || p.failed
		default:
			c.skip()
		}
	}
	return c.end()
}

func (p *pooled) parseItems(c *cursor, api API) {
	for more := c.enter('['); more; more = c.next(']') {
		if p.parseItem(c, api) {
			p.items++
		}
	}
}

// parseItem reports whether an item has its result.
func (p *pooled) parseItem(c *cursor, api API) (found bool) {
	for more := c.enter('{'); more; more = c.next('}') {
		switch string(c.key()) {
		case "embedding":
			found = isVector(c) && api == Embeddings || found
		case "relevance_score", "score":
			found = c.isNumber() && api == Rerank || found
		case "meta_info":
			n := c.countIn("prompt_tokens")
			p.inItems = Count{p.inItems.N + n.N, p.inItems.Known || n.Known}
		default:
			c.skip()
		}
	}
	return found
}

// isVector passes over a value, and reports whether it is a list of numbers or
// a text that may encode one. An engine writes null for a number that is none.
func isVector(c *cursor) bool {
	if c.peek() != '[' {
		return len(c.str()) > 0
	}
	some, all := false, true
	for more := c.enter('['); more; more = c.next(']') {
		some, all = true, c.isNumber() && all
	}
	return some && all
}

func (p *pooled) parseUsage(c *cursor) {
	for more := c.enter('{'); more; more = c.next('}') {
		switch string(c.key()) {
		case "prompt_tokens":
			p.prompt = c.count()
		case "total_tokens":
			p.total = c.count()
		case "prompt_tokens_details":
			p.cached = c.countIn("cached_tokens")
		default:
			c.skip()
		}
	}
}

// endPooled reads a whole reply, whose one chunk has the time of its last byte.
func (s *scanner) endPooled() {
	var p pooled
	why := p.parse(s.whole, s.api)
	switch {
	case why != OK:
		s.refuse(why, "the response", s.whole)
		return
	case p.failed:
		s.serverError(s.whole)
		return
	case p.items == 0:
		s.stop(Malformed, fmt.Sprintf("the response holds no result of %s: %.300s", s.api, s.whole))
		return
	}
	s.reply.Items, s.done = p.items, true
	s.reply.Usage = Usage{Prompt: latest(latest(p.inItems, p.total), p.prompt), Cached: p.cached}
	s.nameModel(p.model)
	s.chunk()
}

// Expect fails a reply that does not hold this many results.
func (r *Reply) Expect(items int) {
	if r.Outcome == OK && r.Items != items {
		r.Outcome, r.Message = Malformed, fmt.Sprintf("the response holds %d results, where %d were asked for", r.Items, items)
	}
}
