package prompts

import (
	"math/rand/v2"
	"slices"

	"github.com/infersweep/infersweep/internal/base/stats"
)

// leadTokens is how many independent ids open a prompt of ours. Two of
// upstream's runs that start at the same id would share a prefix.
const leadTokens = 8

// upstreamPrompt is the prefix and then a run of consecutive ids.
func (s *Set) upstreamPrompt(i int, padding *stats.Rand) (Prompt, error) {
	ids := s.appendRun(slices.Clone(s.prefix), s.offsets[i]+i, s.inputs[i])
	text, counted := s.fit(ids, func() int { return padding.Between(0, s.vocab-1) })
	return s.finish(text, Lengths{Planned: len(ids), Counted: counted, Shared: s.prefixTokens, Output: s.outputs[i]})
}

// freshPrompt has the shape of upstream's, and shares no more than the common
// prefix with any other.
func (s *Set) freshPrompt(r *rand.Rand, length, output int) (Prompt, error) {
	lengths := Lengths{Planned: s.spec.PrefixLen + length, Shared: s.prefixTokens, Output: output}
	prefix := s.prefix
	if s.spec.SharedPrefix > 0 {
		prefix = prefix[:min(len(prefix), int(s.spec.SharedPrefix*float64(length)))]
		lengths.Shared = len(prefix)
	}
	if s.tok == nil {
		ids := s.appendRandom(slices.Clone(prefix), r, lengths.Planned-len(prefix))
		return Prompt{Text: joinWords(ids, s.spec.Letters), Lengths: lengths}, nil
	}
	// A very short text may be only a space, which some tokenizers drop.
	var text string
	for try := 0; lengths.Counted == 0 && try < 100; try++ {
		ids := s.appendRandom(slices.Clone(prefix), r, min(leadTokens, lengths.Planned-len(prefix)))
		ids = s.appendRun(ids, r.IntN(s.vocab), lengths.Planned-len(ids))
		text, lengths.Counted = s.fit(ids, func() int { return r.IntN(s.vocab) })
	}
	return s.finish(text, lengths)
}

// settlePrefix draws the common prefix anew unless it is upstream's, and counts it.
func (s *Set) settlePrefix() {
	r := s.rand(commonPrefix, 0)
	if !s.upstreamTexts() {
		s.prefix = s.appendRandom(nil, r, s.spec.PrefixLen+int(s.spec.SharedPrefix*float64(s.longestText())))
	}
	s.prefixTokens = len(s.prefix)
	if s.tok == nil || len(s.prefix) == 0 {
		return
	}
	ids := s.tok.Encode(nil, string(s.tok.Decode(nil, s.prefix)))
	s.prefixTokens = len(ids)
	if s.spec.SharedPrefix > 0 {
		// Ids that came from encoding survive another round, so a part of them
		// is the share that it seems to be.
		s.prefix = ids
	}
}

func (s *Set) appendRun(ids []int32, start, n int) []int32 {
	ids = slices.Grow(ids, n)
	for j := range n {
		ids = append(ids, int32((start+j)%s.vocab))
	}
	return ids
}

func (s *Set) appendRandom(ids []int32, r *rand.Rand, n int) []int32 {
	ids = slices.Grow(ids, n)
	for range n {
		ids = append(ids, int32(r.IntN(s.vocab)))
	}
	return ids
}

// fit returns a text that encodes to len(ids) tokens, if ten rounds of cutting
// and padding find one, and its true count. It overwrites ids.
func (s *Set) fit(ids []int32, pad func() int) (text string, tokens int) {
	const rounds = 10
	target := len(ids)
	var decoded []byte
	for round := 0; ; round++ {
		decoded = s.tok.Decode(decoded[:0], ids)
		text = string(decoded)
		ids = s.tok.Encode(ids[:0], text)
		if len(ids) == target || round == rounds {
			return text, len(ids)
		}
		for len(ids) < target {
			ids = append(ids, int32(pad()))
		}
		ids = ids[:target]
	}
}
