package metrics

// addedToItem is the most tokens that a server may rightly add to a text to embed
// or to a pair to rank: special tokens, or a template with an instruction.
const addedToItem = 100

// pooled reports whether the requests are for embeddings or a rerank.
func (t *Trace) pooled() bool { return len(t.Requests) > 0 && t.Requests[0].Items > 0 }

func (t *Trace) hasImages() bool { return len(t.Requests) > 0 && t.Requests[0].Images > 0 }

func items(q *Request) int { return q.Items }

// checkPooled compares the server's count of tokens with the texts that it was sent.
func (r *Report) checkPooled(t *Trace, done []*Request) {
	told := where(done, func(q *Request) bool { return q.ServerInput > 0 })
	if len(told) < len(done) {
		r.note("no-usage", "", "the server counted no tokens, so nothing shows that it read each text whole")
	}
	if len(told) == 0 {
		return
	}
	least := func(q *Request) int {
		if q.Counted > 0 {
			return q.Counted
		}
		return max(q.Planned, q.Words)
	}
	sent, read, n := float64(total(told, least)), float64(total(told, serverInput)), float64(total(told, items))
	lost := total(told, func(q *Request) int { return max(0, least(q)-serverInput(q)) })
	switch {
	case float64(lost) > errorShare*sent:
		r.suspect("short-prompts", "raise the server's context, since it seems to cut texts, or send shorter ones",
			"the server read %.0f tokens of a text that has at least %.0f", read/n, sent/n)
	case !t.OwnPrompts && read > (1+errorShare)*sent+addedToItem*n:
		r.suspect("prompt-length", t.ownTokenizerAdvice(), "the server counts %.0f tokens in a text meant to have %.0f", read/n, sent/n)
	}
}

// checkImages doubts a point whose images may not have been read.
func (r *Report) checkImages(t *Trace, done []*Request) {
	uncounted := where(done, func(q *Request) bool { return q.Images > 0 && q.ServerInput <= 0 })
	switch {
	case t.ImagesLeftOut:
		r.suspect("images-uncounted", "serve a model that reads images, and allow them in the engine's settings",
			"the server counts a prompt with images like one without, so it seems to drop them")
	case len(uncounted) > 0:
		r.suspect("images-uncounted", "have the server send usage",
			"the server did not count %d prompts, so total throughput leaves out their images", len(uncounted))
	}
}
