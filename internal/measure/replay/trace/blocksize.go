package trace

import (
	"fmt"
	"math/bits"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// The block sizes of the formats, where nothing shows another.
const wekaBlockSize, mooncakeBlockSize = 64, 512

const blockSizeFix = "give the tokens that one id stands for with --trace-block-size"

// A sizeRange is the block sizes from least to most. It is empty if least is the larger.
type sizeRange struct{ least, most int }

func (r *sizeRange) narrow(least, most int) {
	r.least, r.most = max(r.least, least), min(r.most, most)
}

func (r sizeRange) has(size int) bool { return r.least <= size && size <= r.most }

// blockSizes follows which block sizes explain the number of ids in every prompt so far.
type blockSizes struct {
	// A trace gives an id either to all blocks, the partial last one too, or to whole blocks only.
	all, whole sizeRange
}

func newBlockSizes() blockSizes { return blockSizes{sizeRange{1, maxTokens}, sizeRange{1, maxTokens}} }

func (b *blockSizes) add(tokens, ids int) {
	if ids == 0 {
		return
	}
	most := maxTokens
	if ids > 1 {
		most = (tokens - 1) / (ids - 1)
	}
	b.all.narrow(ceilDiv(tokens, ids), most)
	b.whole.narrow(tokens/(ids+1)+1, tokens/ids)
}

// find returns the format's usual size if that explains the ids, else the only
// size that does, else the only power of two.
func (b blockSizes) find(usual int) (int, error) {
	explains := func(size int) bool { return b.all.has(size) || b.whole.has(size) }
	span := b.all
	if span.least > span.most {
		span = b.whole
	} else if b.whole.least <= b.whole.most {
		span = sizeRange{min(b.all.least, b.whole.least), max(b.all.most, b.whole.most)}
	}
	var powers []int
	for shift := range bits.Len(maxTokens) {
		if explains(1 << shift) {
			powers = append(powers, 1<<shift)
		}
	}
	switch none := span.least > span.most; {
	case explains(usual):
		return usual, nil
	case span.least == span.most:
		return span.least, nil
	case len(powers) == 1:
		return powers[0], nil
	case none && b.all.most < 2*usual:
		// The ids of some prompts stop early, or some have too many and will be named.
		return usual, nil
	case none:
		return 0, diag.WithFix(fmt.Errorf("no one block size explains the prompts' ids, and blocks of %d would cover under half of them", usual), blockSizeFix)
	}
	return 0, diag.WithFix(fmt.Errorf("the prompts' ids do not fit blocks of %d tokens, and the size may be anything from %d to %d", usual, span.least, span.most), blockSizeFix)
}

// checkBlocks refuses a prompt that is too short for its ids.
func checkBlocks(q Request, blockSize int) error {
	if most := ceilDiv(q.In, blockSize); q.Blocks > most {
		return diag.WithFix(fmt.Errorf("a prompt of %s cannot hold %d blocks of %d", diag.Count(q.In, "token"), q.Blocks, blockSize),
			"correct the length, or drop the ids after the first %d; if the trace states no block size, %s", most, blockSizeFix)
	}
	return nil
}
