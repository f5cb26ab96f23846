package stream

import "time"

// A blank is an event with a choice and no output that we can read. It may
// stand for a token without text, such as half a character or a special token,
// or for nothing. Only the server's count at the end tells which.
type blank struct {
	// at is when it came, from the request's start.
	at time.Duration
	// chunks is how many chunks came before it.
	chunks                   int32
	stamped, merged, unknown bool
}

// edges are the events that open and close a reply, if they had no output.
type edges struct {
	opening, closing       blank
	hasOpening, hasClosing bool
}

func (s *scanner) choice(e *event) {
	r := &s.reply
	isFirst := !s.begun
	s.begun = true
	switch {
	case e.hasOutput():
		s.chunk()
		s.evidence.add(e, s.at)
	case r.FinishReason != "": // after the end, as a carrier of usage
	case e.unknown:
		s.keepBlank(true)
	case len(e.finish) > 0 || e.closes:
		if !s.hasClosing {
			s.closing, s.hasClosing = s.blank(), true
		}
	case isFirst && e.hasDelta:
		s.opening, s.hasOpening = s.blank(), e.hasRole && e.sentWithToken
	case e.usage.Completion.Known && e.usage.Completion.N <= r.Chunks+len(s.blanks): // no token is left for it
	case e.hasText || e.hasDelta || s.api == Chat:
		s.keepBlank(false)
	}
	s.hasDeltas = s.hasDeltas || e.hasDelta
	if len(e.finish) > 0 {
		r.FinishReason = string(appendUnquoted(nil, e.finish))
	}
	if len(e.nativeFinish) > 0 {
		r.NativeFinishReason = string(appendUnquoted(nil, e.nativeFinish))
	}
	if s.keepText {
		s.text = appendUnquoted(s.text, e.text)
		s.reasoning = appendUnquoted(s.reasoning, e.reasoning)
	}
}

func (s *scanner) chunk() {
	r := &s.reply
	if r.Chunks == 0 {
		r.First = s.at
	} else {
		s.gaps = append(s.gaps, Gap(s.at.Sub(r.Last)))
	}
	r.Last, s.hasClosing = s.at, false
	s.inRead++
	s.count(s.stamped, s.inRead > 1)
}

func (s *scanner) count(stamped, merged bool) {
	r := &s.reply
	r.Chunks++
	if stamped {
		r.Stamped++
	}
	if merged {
		r.Merged++
	}
}

// blank describes the event being scanned.
func (s *scanner) blank() blank {
	r := &s.reply
	return blank{at: s.at.Sub(r.Start), chunks: int32(r.Chunks), stamped: s.stamped}
}

func (s *scanner) keepBlank(unknown bool) {
	b := s.blank()
	s.inRead++
	b.merged, b.unknown = s.inRead > 1, unknown
	s.blanks = append(s.blanks, b)
}

// settleChunks decides, once the reply is over, which events without output
// held tokens, and times them.
func (s *scanner) settleChunks() {
	r := &s.reply
	s.dropFirst(s.fillers())
	visible := r.Chunks
	s.insert(s.blanksWithTokens())
	s.evidence.blanks = r.Chunks - visible
	s.settleEdges()
}

// blanksWithTokens returns the blanks that the server's count has room for.
func (s *scanner) blanksWithTokens() []blank {
	r, blanks := &s.reply, s.blanks
	isChat := s.api == Chat || s.hasDeltas
	if !r.Usage.Completion.Known {
		kept := blanks[:0]
		for _, b := range blanks {
			if b.unknown || !isChat {
				kept = append(kept, b)
			}
		}
		return kept
	}
	spare := r.Usage.Completion.N - r.Chunks
	if len(blanks) > spare {
		// Some were only keep-alives. The earliest are the likeliest, and would
		// do the most harm.
		blanks = blanks[len(blanks)-max(spare, 0):]
		return withoutLeading(blanks)
	}
	// A chat may send keep-alives until its first token. They are taken for
	// tokens only if the count leaves no other reading, the closing event aside.
	if isChat && !s.hasOpening && r.Chunks > 0 && spare-len(blanks) > 1 {
		return withoutLeading(blanks)
	}
	return blanks
}

// withoutLeading drops the empty blanks that came before any output.
func withoutLeading(blanks []blank) []blank {
	for len(blanks) > 0 && blanks[0].chunks == 0 && !blanks[0].unknown {
		blanks = blanks[1:]
	}
	return blanks
}

// insert makes chunks of blanks, which are in order of time.
func (s *scanner) insert(blanks []blank) {
	if len(blanks) == 0 {
		return
	}
	r := &s.reply
	times := make([]time.Duration, 0, r.Chunks+len(blanks))
	add := func(at time.Duration) {
		if len(times) > 0 { // a sum of gaps is exact only to seven digits
			at = max(at, times[len(times)-1])
		}
		times = append(times, at)
	}
	chunks, at := r.Chunks, r.First.Sub(r.Start)
	for i := 0; i <= chunks; i++ {
		for ; len(blanks) > 0 && int(blanks[0].chunks) == i; blanks = blanks[1:] {
			add(blanks[0].at)
			s.countBlank(blanks[0])
		}
		switch {
		case i == chunks-1:
			add(r.Last.Sub(r.Start))
		case i < chunks:
			add(at)
			at += s.gaps[i].Duration()
		}
	}
	r.First, r.Last = r.Start.Add(times[0]), r.Start.Add(times[len(times)-1])
	s.gaps = s.gaps[:0]
	for i, next := range times[1:] {
		s.gaps = append(s.gaps, Gap(next-times[i]))
	}
}

func (s *scanner) countBlank(b blank) {
	s.count(b.stamped, b.merged)
	if b.unknown {
		s.reply.Unknown++
	}
}

// settleEdges times the tokens that had no event of their own. SGLang sends
// none for a token without text, and vLLM none for one that a parser holds
// back; the opening and the closing event then mark the first and the last.
func (s *scanner) settleEdges() {
	r := &s.reply
	tokens := r.Usage.Completion.N
	// An edge that came along with its neighbour marks no token of its own.
	apart := func(gap time.Duration) bool {
		return r.Chunks == 0 || gap > 0 && 2*gap*time.Duration(tokens-1) >= r.Last.Sub(r.First)
	}
	var before, after time.Duration
	if r.Chunks > 0 {
		before, after = r.First.Sub(r.Start)-s.opening.at, s.closing.at-r.Last.Sub(r.Start)
	}
	spare := tokens - r.Chunks
	opens := s.hasOpening && spare > 0 && apart(before)
	closes := s.hasClosing && spare > 0 && (apart(after) || spare == 1 && !opens)
	if opens && closes && spare == 1 {
		opens = before > after
		closes = !opens
	}
	if opens {
		s.insert([]blank{s.opening})
	}
	if closes {
		s.closing.chunks = int32(r.Chunks)
		s.evidence.silence = after
		s.insert([]blank{s.closing})
	}
}
