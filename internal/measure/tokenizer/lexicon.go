package tokenizer

import (
	"hash/maphash"
	"math/bits"
)

const noToken = -1

// A tokenList holds a text for each id, with no pointers for the collector to follow.
type tokenList struct {
	text  []byte
	spans []struct{ start, end uint32 }
}

func (l *tokenList) set(id int32, token []byte) {
	if missing := int(id) + 1 - len(l.spans); missing > 0 {
		l.spans = append(l.spans, make([]struct{ start, end uint32 }, missing)...)
	}
	l.spans[id].start = uint32(len(l.text))
	l.text = append(l.text, token...)
	l.spans[id].end = uint32(len(l.text))
}

// get returns nothing for an unknown id.
func (l *tokenList) get(id int32) []byte {
	if uint(id) >= uint(len(l.spans)) {
		return nil
	}
	return l.text[l.spans[id].start:l.spans[id].end]
}

// A lexicon is a tokenList that also finds the id of a text.
type lexicon struct {
	tokenList
	slots []int32 // id + 1, by open addressing
}

// tableSize is a power of two that n entries fill to two thirds at most.
func tableSize(n int) int { return 1 << bits.Len(uint(n+n/2)) }

// newLexicon indexes a list. Of two ids with one text, the higher is found.
func newLexicon(list tokenList) *lexicon {
	l := &lexicon{list, make([]int32, tableSize(len(list.spans)))}
	for id := range int32(len(list.spans)) {
		if token := list.get(id); len(token) > 0 {
			*l.slot(token) = id + 1
		}
	}
	return l
}

func (l *lexicon) slot(token []byte) *int32 {
	for i := maphash.Bytes(seed, token); ; i++ {
		s := &l.slots[i&uint64(len(l.slots)-1)]
		if *s == 0 || string(l.get(*s-1)) == string(token) {
			return s
		}
	}
}

// find returns the id of token, or noToken.
func (l *lexicon) find(token []byte) int32 { return *l.slot(token) - 1 }
