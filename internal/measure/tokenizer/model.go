package tokenizer

import (
	"math"
	"math/bits"
	"unicode/utf8"
)

// A model is byte-pair encoding: the tokens that a word starts as, and the
// merges between them.
type model struct {
	merges mergeTable
	// bytes has the token of each byte, or noToken.
	bytes [256]int32
	// chars has the token of each character; bytes then serves those that it
	// lacks. It is nil in a byte-level model.
	chars map[rune]int32
	// whole, if set, gives a word that is a token that id, whatever the merges say.
	whole *lexicon
	// unknown stands for what has no token; with noToken that is dropped.
	unknown     int32
	fuseUnknown bool
}

// encode appends the ids of one word.
func (m *model) encode(dst []int32, word string, work *merger) []int32 {
	if m.whole != nil {
		work.word = append(work.word[:0], word...)
		if id := m.whole.find(work.word); id != noToken {
			return append(dst, id)
		}
	}
	start := len(dst)
	dst = m.spell(dst, word)
	return dst[:start+work.merge(&m.merges, dst[start:])]
}

// spell appends the tokens that a word has before any merge.
func (m *model) spell(dst []int32, word string) []int32 {
	// As in Python's tokenizers, an unknown token is held back until the
	// next known character, so fallback bytes may overtake it.
	held := false
	for size := 0; word != ""; word = word[size:] {
		var id int32
		id, size = m.first(word)
		switch {
		case id != noToken:
			if held {
				dst, held = append(dst, m.unknown), false
			}
			dst = append(dst, id)
		case m.hasBytes(word[:size]):
			for i := range size {
				dst = append(dst, m.bytes[word[i]])
			}
		case m.unknown != noToken:
			if held && !m.fuseUnknown {
				dst = append(dst, m.unknown)
			}
			held = true
		}
	}
	if held {
		dst = append(dst, m.unknown)
	}
	return dst
}

func (m *model) first(word string) (id int32, size int) {
	if m.chars == nil {
		return m.bytes[word[0]], 1
	}
	r, size := utf8.DecodeRuneInString(word)
	if id, ok := m.chars[r]; ok && (r != utf8.RuneError || size > 1) {
		return id, size
	}
	return noToken, size
}

func (m *model) hasBytes(char string) bool {
	for i := range len(char) {
		if m.bytes[char[i]] == noToken {
			return false
		}
	}
	return true
}

// Two ids and a rank share one word, which bounds ids and ranks alike.
const (
	idBits  = 21
	idLimit = 1<<idBits - 1
	noRank  = math.MaxInt32
)

// A mergeTable gives the rank of a pair of tokens; the lowest merges first.
type mergeTable struct {
	slots  []uint64 // left, right and rank + 1, by open addressing
	shift  int
	result []int32 // the token that each rank makes
}

type merge struct{ left, right, rank int32 }

// newMergeTable lets the later of two merges of one pair win.
func newMergeTable(merges []merge, result []int32) mergeTable {
	t := mergeTable{slots: make([]uint64, tableSize(len(merges))), result: result}
	t.shift = bits.LeadingZeros64(uint64(len(t.slots) - 1))
	for _, m := range merges {
		key := pairKey(m.left, m.right)
		*t.slot(key) = key<<idBits | uint64(m.rank+1)
	}
	return t
}

func pairKey(left, right int32) uint64 { return uint64(left)<<idBits | uint64(right) }

func (t *mergeTable) slot(key uint64) *uint64 {
	const goldenRatio = 0x9E3779B97F4A7C15
	for i := key * goldenRatio >> t.shift; ; i++ {
		if s := &t.slots[i&uint64(len(t.slots)-1)]; *s == 0 || *s>>idBits == key {
			return s
		}
	}
}

func (t *mergeTable) rank(left, right int32) int32 {
	if s := *t.slot(pairKey(left, right)); s != 0 {
		return int32(s&idLimit) - 1
	}
	return noRank
}
