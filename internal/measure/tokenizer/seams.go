package tokenizer

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// spaceMark is how SentencePiece writes a space.
const spaceMark = "▁"

// seams cuts text before a space mark wherever no merge could cross. That
// changes no id, but SentencePiece models take a whole text as one word, which
// is slow to merge and never in the cache.
type seams struct {
	chars   map[rune]int32
	crossed map[rune]bool // some token has this character, then the mark
}

// newSeams reports false for a model whose words must stay whole.
func newSeams(m *model, vocab *lexicon) (seams, bool) {
	if m.chars == nil || m.whole != nil || vocab.find([]byte(spaceMark)) == noToken {
		return seams{}, false
	}
	s := seams{m.chars, map[rune]bool{}}
	for id := range int32(len(vocab.spans)) {
		for token := vocab.get(id); ; {
			at := bytes.LastIndex(token, []byte(spaceMark))
			if at <= 0 {
				break
			}
			token = token[:at]
			r, _ := utf8.DecodeLastRune(token)
			s.crossed[r] = true
		}
	}
	return s, true
}

func (s seams) split(e *encoder, next int, text string) {
	from := 0
	for at := 0; ; at += len(spaceMark) {
		distance := strings.Index(text[at:], spaceMark)
		if distance < 0 {
			break
		}
		at += distance
		r, _ := utf8.DecodeLastRuneInString(text[:at])
		// A character with no token becomes others, of which crossed says nothing.
		if _, known := s.chars[r]; known && r != utf8.RuneError && !s.crossed[r] {
			e.split(next, text[from:at])
			from = at
		}
	}
	e.split(next, text[from:])
}
