package stream

import (
	"bytes"
	"time"
)

// An Audit compares the server's count of a reply's tokens with what the stream
// held. It needs no tokenizer, and gives the server the benefit of every doubt:
// each number is the least that the evidence shows.
type Audit struct {
	// Hidden is the tokens that the server counts as reasoning, and did not send.
	Hidden int32
	// Unseen is the other tokens that it counts, and that the text is too short to hold.
	Unseen int32
	// Uncounted is the tokens that its count leaves out, going by the chunks,
	// the words and its own total.
	Uncounted int32
	// InFirst is an estimate of the tokens in the first chunk.
	InFirst int32
	// Held is how long the first chunk seems to have waited for those that came with it.
	Held time.Duration
}

// spareTokens is how many tokens of a reply may go unexplained: markers around
// reasoning, an end token, a stop string.
const spareTokens = 4

// evidence is what the chunks of a reply say about its tokens.
type evidence struct {
	// The output's tokens are at least words and at most room.
	words, room           int
	bytes, reasoningBytes int
	// spaces counts the chunks of white space that came before any other.
	spaces int
	// Of the first chunk with other output.
	firstAt                time.Time
	firstWords, firstBytes int
	afterSpace             bool
	toolCall               bool // whose text we do not read
	inlineReasoning        bool // the content has a tag for reasoning

	blanks  int           // chunks without text
	silence time.Duration // before a closing event that marks the last token
}

func (v *evidence) add(e *event, at time.Time) {
	isFirst := v.firstAt.IsZero()
	if isFirst && !e.toolCall && isSpace(e.text) && isSpace(e.reasoning) {
		v.spaces++
		v.room += len(e.text) + len(e.reasoning)
		v.reasoningBytes += len(e.reasoning)
		return
	}
	v.afterSpace = v.afterSpace || isFirst
	v.addText(e.reasoning)
	v.addText(e.text)
	v.reasoningBytes += len(e.reasoning)
	v.toolCall = v.toolCall || e.toolCall
	v.inlineReasoning = v.inlineReasoning || bytes.Contains(e.text, []byte("think>")) || bytes.Contains(e.text, []byte(`think\u003e`))
	if isFirst {
		v.firstAt, v.firstWords, v.firstBytes = at, v.words, v.bytes
	}
}

// addText takes the text of one chunk, with its escapes.
func (v *evidence) addText(text []byte) {
	letters, spaces, joined := 0, 0, 0
	for _, b := range text {
		if b == ' ' {
			spaces++
			v.afterSpace = true
			continue
		}
		isLetter := b|0x20-'a' < 26
		if isLetter {
			letters++
		}
		if v.afterSpace {
			v.words++
			if isLetter && spaces > joined {
				joined++ // the space before a word is part of its token
			}
		}
		v.afterSpace = false
	}
	v.bytes += len(text)
	// An engine cuts its chunks at tokens and not at words, so a chunk that is
	// just one word with its space is about one token.
	const lettersInToken = 8
	if isWord := spaces == 1 && letters == len(text)-1 && (text[0] == ' ' || v.afterSpace); isWord {
		v.room += 1 + letters/lettersInToken
	} else {
		v.room += len(text) - joined
	}
}

func (s *scanner) audit() Audit {
	r, v := &s.reply, &s.evidence
	tokens := r.Usage.Completion.N
	if tokens == 0 || r.Chunks == 0 {
		return Audit{InFirst: 1}
	}
	uncounted := max(r.Chunks, v.words) - tokens
	if u := r.Usage; u.Prompt.Known {
		uncounted = max(uncounted, u.Total.N-u.Prompt.N-u.Cached.N-tokens)
	}
	t := Audit{Uncounted: beyondSpare(uncounted), InFirst: 1}
	if tokens <= r.Chunks || !r.Streamed {
		return t
	}
	// With such an opening, the first and the last token were timed whatever came between.
	if !s.hasOpening {
		t.Hidden = int32(s.hiddenReasoning())
		t.Unseen = beyondSpare(tokens - int(t.Hidden) - s.room())
	}
	if r.First.Equal(v.firstAt) {
		t.InFirst = int32(s.tokensInFirst(tokens - int(t.Hidden)))
	}
	return t
}

func beyondSpare(n int) int32 {
	if n <= spareTokens {
		return 0
	}
	return int32(n)
}

func (s *scanner) hiddenReasoning() int {
	r, v := &s.reply, &s.evidence
	tokens, reasoning := r.Usage.Completion.N, r.Usage.Reasoning.N
	if v.inlineReasoning || r.Unknown > 0 {
		return 0
	}
	seen := max(r.Chunks, v.words)
	if v.reasoningBytes == 0 && seen > tokens-reasoning+spareTokens {
		return max(0, min(reasoning, tokens-s.room())) // some or all of it came as content
	}
	// A server may send only a summary of the reasoning.
	return max(0, min(reasoning-v.reasoningBytes, tokens-seen))
}

// room is the most tokens that the reply can have held.
func (s *scanner) room() int {
	r, v := &s.reply, &s.evidence
	tokens := r.Usage.Completion.N
	if v.toolCall {
		return tokens
	}
	perChunk := (tokens + r.Chunks - 1) / r.Chunks
	room := v.room + v.blanks*perChunk
	if v.silence > 0 {
		// The engine went on making tokens without text, at up to twice its pace.
		spoke := r.Last.Sub(r.First) - v.silence
		if spoke <= 0 {
			return tokens
		}
		room += int(min(float64(tokens), 2*float64(r.Chunks)*float64(v.silence)/float64(spoke)))
	}
	return room
}

// tokensInFirst shares the tokens out by length. Engines send the first token
// alone, so a first chunk of one word is taken as one token.
func (s *scanner) tokensInFirst(tokens int) int {
	r, v := &s.reply, &s.evidence
	const fewestUnspaced = 4 // tokens a chunk, where the text has no words to count
	unspaced := v.words == 1 && tokens >= fewestUnspaced*r.Chunks && v.firstBytes*r.Chunks >= v.bytes
	if r.Chunks < 2 || v.firstWords < 2 && !unspaced {
		return 1
	}
	share := (tokens*v.firstBytes + v.bytes/2) / v.bytes
	return max(1, min(max(share, v.firstWords), tokens-r.Chunks+1))
}
