package stream

import (
	"bytes"
	"slices"
	"time"
)

// The escapes of white space in JSON, and of the spaces that have no width.
var spaceEscapes = [][]byte{
	[]byte(" "), []byte(`\n`), []byte(`\r`), []byte(`\t`), []byte(`\u0020`), []byte(`\u00a0`), []byte("\u00a0"),
	[]byte(`\u200b`), []byte("\u200b"), []byte(`\ufeff`), []byte("\ufeff"),
}

// isSpace reports whether text, with its escapes, holds nothing but white space.
func isSpace(text []byte) bool {
	for len(text) > 0 {
		i := slices.IndexFunc(spaceEscapes, func(space []byte) bool { return bytes.HasPrefix(text, space) })
		if i < 0 {
			return false
		}
		text = text[len(spaceEscapes[i]):]
	}
	return true
}

// fillers returns how many of the first chunks have text and yet held no token,
// as when a proxy sends a space to keep the connection alive.
func (s *scanner) fillers() int {
	r, v := &s.reply, &s.evidence
	if r.Chunks < 2 {
		return 0
	}
	tokens, spaces := r.Usage.Completion.N, min(v.spaces, r.Chunks-1)
	if tokens == 0 { // there is no count
		return s.earlyChunks(spaces)
	}
	room := max(0, tokens-max(r.Chunks-spaces, v.words))
	if n := max(spaces-room, s.earlyChunks(r.Chunks-tokens)); n > 0 || tokens == r.Chunks {
		return n
	}
	// The count does not decide. No token is made in half the time of a later one.
	pace := r.Last.Sub(v.firstAt) / time.Duration(tokens)
	if spaces > 0 && !s.hasOpening && 2*r.First.Sub(r.Start) < pace {
		return s.earlyChunks(spaces)
	}
	return 0
}

// earlyChunks returns how many chunks, up to most, came well before the rest.
func (s *scanner) earlyChunks(most int) int {
	const apart = 3 // times the mean of the later gaps
	var later Gap
	for i := len(s.gaps) - 1; i >= 0 && most > 0; i-- {
		if after := len(s.gaps) - 1 - i; i < most && after > 0 && s.gaps[i]*Gap(after) > apart*later {
			return i + 1
		}
		later += s.gaps[i]
	}
	return 0
}

// dropFirst takes back the first n chunks, which are fewer than all.
func (s *scanner) dropFirst(n int) {
	r := &s.reply
	for _, gap := range s.gaps[:n] {
		r.First = r.First.Add(gap.Duration())
		if gap == 0 {
			r.Merged = max(0, r.Merged-1)
		}
	}
	// A sum of gaps is exact only to seven digits.
	if n > 0 && n == s.evidence.spaces {
		r.First = s.evidence.firstAt
	}
	if r.First.After(r.Last) {
		r.First = r.Last
	}
	s.gaps = slices.Delete(s.gaps, 0, n)
	r.Chunks, r.Stamped = r.Chunks-n, max(0, r.Stamped-n)
	for i := range s.blanks {
		s.blanks[i].chunks = max(0, s.blanks[i].chunks-int32(n))
	}
}

// heldAtStart returns the time that the chunks which came with the first would
// have taken at the pace of the rest, or 0 if the first came nearly alone.
func heldAtStart(gaps []Gap) time.Duration {
	// One token may give two events, as where reasoning ends.
	const fewestGaps, together = 2, Gap(250 * time.Microsecond)
	n := slices.IndexFunc(gaps, func(gap Gap) bool { return gap > together })
	if n < fewestGaps {
		return 0
	}
	burst, rest := gaps[:n], gaps[n:]
	took := sum(rest)
	if slices.Max(burst) > 0 {
		// They were read apart, as the chunks of a very fast engine are, and one
		// stall must not pass for its pace.
		took -= slices.Max(rest)
	}
	expected := took / Gap(len(rest)) * Gap(n)
	return max(0, expected-sum(burst)).Duration()
}

func sum(gaps []Gap) (total Gap) {
	for _, gap := range gaps {
		total += gap
	}
	return total
}
