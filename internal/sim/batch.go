package sim

import (
	"math"
	"slices"
	"time"
)

// A sequence is one request inside the batcher.
type sequence struct {
	blocks       []blockID
	prompt, want int // tokens in and out

	cached    int     // prompt tokens that the cache had
	prefilled int     // prompt tokens done, the cached ones included
	made      int     // tokens out so far
	credit    float64 // the fraction of a token that speculation has earned
	abandoned bool
}

func blocksFor(tokens int) int { return (tokens + blockTokens - 1) / blockTokens }

// privateBlocks is the room reserved for the whole reply at admission, so that
// no sequence is ever preempted.
func (s *sequence) privateBlocks() int { return blocksFor(s.prompt+s.want) - len(s.blocks) }

// A batcher is continuous batching as a pure model: it has no clock, and says
// how long each step takes.
type batcher struct {
	Config
	cache            *cache
	waiting, running []*sequence
}

func newBatcher(c Config) *batcher { return &batcher{Config: c, cache: newCache(c.cacheTokens())} }

func (b *batcher) idle() bool { return len(b.waiting)+len(b.running) == 0 }

// step advances every running sequence. It returns the time that this takes,
// and the sequences that have new tokens at the end of it.
func (b *batcher) step() (time.Duration, []*sequence) {
	b.admit()
	var advanced []*sequence
	prefill, decoding := 0, 0
	for _, s := range b.running {
		if s.made > 0 {
			decoding++
			s.made = min(s.want, s.made+b.yield(s))
			advanced = append(advanced, s)
			continue
		}
		n := min(s.prompt-s.prefilled, b.MaxStepTokens-prefill)
		prefill += n
		s.prefilled += n
		if s.prefilled == s.prompt {
			s.made = 1
			advanced = append(advanced, s)
		}
	}
	b.running = slices.DeleteFunc(b.running, func(s *sequence) bool {
		over := s.made == s.want || s.abandoned
		if over {
			b.cache.release(s.blocks, s.privateBlocks())
		}
		return over
	})
	return b.cost(prefill, decoding), advanced
}

// admit starts waiting sequences in order of arrival, while they fit.
func (b *batcher) admit() {
	for len(b.waiting) > 0 && len(b.running) < b.MaxBatch {
		if s := b.waiting[0]; !s.abandoned {
			hits, ok := b.cache.pin(s.blocks, s.privateBlocks())
			if !ok {
				return
			}
			s.cached = cachedTokens(hits, s.prompt)
			s.prefilled = s.cached
			b.running = append(b.running, s)
		}
		b.waiting = b.waiting[1:]
	}
}

// cachedTokens leaves out a prompt's last token, which is always computed.
func cachedTokens(hits, prompt int) int { return min(hits*blockTokens, prompt-1) }

// yield is how many tokens one decode step gives s.
func (b *batcher) yield(s *sequence) int {
	if b.DraftTokens == 0 {
		return 1
	}
	s.credit += min(b.AcceptanceLength, float64(b.DraftTokens+1))
	whole, fraction := math.Modf(s.credit)
	s.credit = fraction
	return int(whole)
}

func (b *batcher) cost(prefill, decoding int) time.Duration {
	// A draft token takes a tenth of the weights to propose, and a whole
	// position to verify: speculation pays at small batches and not at large.
	drafts := float64(b.DraftTokens)
	work := float64(b.WeightTime)*(1+drafts/10) +
		float64(b.DecodeTime)*float64(decoding)*(1+drafts) +
		float64(b.PrefillTime)*float64(prefill)
	return time.Duration(work/float64(b.TP) + float64(b.SyncTime)*math.Log2(float64(b.TP)))
}
