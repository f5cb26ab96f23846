package sim

import (
	"container/list"
	"hash/maphash"
)

// blockTokens is the size of a block of the KV cache. Only whole blocks are reused.
const blockTokens = 16

// A blockID is a hash of a block and of all the tokens before it.
type blockID uint64

var hashSeed = maphash.MakeSeed()

func blockIDs(tokens []int32) []blockID {
	type link struct {
		before blockID
		tokens [blockTokens]int32
	}
	ids := make([]blockID, len(tokens)/blockTokens)
	var id blockID
	for i := range ids {
		id = blockID(maphash.Comparable(hashSeed, link{id, [blockTokens]int32(tokens[i*blockTokens:])}))
		ids[i] = id
	}
	return ids
}

// A cache is a bounded KV cache. Running sequences pin their blocks. A prompt's
// blocks outlive it until room is needed, and the least recently used go first.
type cache struct {
	capacity int // in blocks
	private  int // pinned blocks that belong to no prompt: its tail and the reply
	blocks   map[blockID]*block
	idle     list.List // of blockID, next to go first
}

type block struct {
	users int
	idle  *list.Element // set while there is no user
}

func newCache(tokens int) *cache {
	return &cache{capacity: tokens / blockTokens, blocks: map[blockID]*block{}}
}

func (c *cache) pinned() int { return c.private + len(c.blocks) - c.idle.Len() }

// pin takes a prompt's blocks and some private ones, if they fit. It returns
// how many leading blocks were there already.
func (c *cache) pin(ids []blockID, private int) (hits int, ok bool) {
	need := private
	for i, id := range ids {
		b := c.blocks[id]
		if b != nil && hits == i {
			hits++
		}
		if b == nil || b.users == 0 {
			need++
		}
	}
	if c.pinned()+need > c.capacity {
		return 0, false
	}
	c.private += private
	for _, id := range ids {
		b := c.blocks[id]
		if b == nil {
			b = &block{}
			c.blocks[id] = b
		} else if b.users == 0 {
			c.idle.Remove(b.idle)
		}
		b.users++
	}
	for c.private+len(c.blocks) > c.capacity {
		c.evict()
	}
	return hits, true
}

// release undoes pin. A prompt's last blocks are the first to go, since a
// block is of no use without those before it.
func (c *cache) release(ids []blockID, private int) {
	c.private -= private
	for i := len(ids) - 1; i >= 0; i-- {
		b := c.blocks[ids[i]]
		b.users--
		if b.users == 0 {
			b.idle = c.idle.PushBack(ids[i])
		}
	}
}

func (c *cache) evict() { delete(c.blocks, c.idle.Remove(c.idle.Front()).(blockID)) }

// reset forgets every block that no running sequence uses.
func (c *cache) reset() {
	for c.idle.Len() > 0 {
		c.evict()
	}
}
