package tokenizer

import "hash/maphash"

// The sizes hold the words of a few long prompts in about a megabyte.
const (
	cacheSlots        = 1 << 15
	cacheText         = 1 << 19
	cacheIDs          = 1 << 17
	longestCachedWord = 1 << 10
)

var seed = maphash.MakeSeed()

// A wordCache remembers the ids of recent words, because fitting a prompt to
// a length encodes nearly the same text several times. A new word takes the
// slot of an old one, and a full cache starts again.
type wordCache struct {
	slots [cacheSlots]cacheSlot
	text  []byte
	ids   []int32
}

type cacheSlot struct {
	textAt, idsAt   uint32
	textLen, idsLen uint16
}

// find returns the ids of word or nil, and the slot where they belong.
func (c *wordCache) find(word string) ([]int32, *cacheSlot) {
	s := &c.slots[maphash.String(seed, word)%cacheSlots]
	if int(s.textLen) == len(word) && string(c.text[s.textAt:][:s.textLen]) == word {
		return c.ids[s.idsAt:][:s.idsLen], s
	}
	return nil, s
}

func (c *wordCache) add(s *cacheSlot, word string, ids []int32) {
	if len(word) > longestCachedWord {
		return
	}
	if len(c.text)+len(word) > cacheText || len(c.ids)+len(ids) > cacheIDs {
		clear(c.slots[:])
		c.text, c.ids = c.text[:0], c.ids[:0]
	}
	*s = cacheSlot{uint32(len(c.text)), uint32(len(c.ids)), uint16(len(word)), uint16(len(ids))}
	c.text, c.ids = append(c.text, word...), append(c.ids, ids...)
}
