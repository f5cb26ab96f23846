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
	held      int     // private blocks that it has now
	resumes   int     // tokens of the reply to compute again, after a preemption
	credit    float64 // the fraction of a token that speculation has earned
	abandoned bool
	// transferred says that a prefill worker has computed the prompt.
	transferred bool
}

func blocksFor(tokens int) int { return (tokens + blockTokens - 1) / blockTokens }

// privateBlocks is the room that the prompt's tail and the reply need, up to the next token.
func (s *sequence) privateBlocks() int {
	return blocksFor(s.prompt+min(s.made+1, s.want)) - len(s.blocks)
}

// toPrefill is how many tokens are left to compute before it can decode.
func (s *sequence) toPrefill() int { return s.prompt + s.resumes - s.prefilled }

// A batcher is continuous batching as a pure model: it has no clock, and says
// how long each step takes.
type batcher struct {
	Config
	cache            *cache
	waiting, running []*sequence
	// last is the latest step, and the rest are counts since the boot.
	last                           stepWork
	generated, preemptions, drafts int
}

// A stepWork is what one step did.
type stepWork struct {
	promptTokens, decoding int
	// sequences is how many were worked on, and waiting how many were not.
	sequences, waiting int
	pinnedBlocks       int
}

func newBatcher(c Config) *batcher { return &batcher{Config: c, cache: newCache(c.cacheTokens())} }

func (b *batcher) idle() bool { return len(b.waiting)+len(b.running) == 0 }

// step advances every running sequence. It returns the time that this takes,
// and the sequences that have new tokens at the end of it.
func (b *batcher) step() (time.Duration, []*sequence) {
	if preempted := b.makeRoom(); !preempted {
		b.admit()
	}
	var advanced []*sequence
	var work stepWork
	for _, s := range b.running {
		before := s.made
		if b.advance(s, &work) {
			work.sequences++
		}
		if s.made > before {
			b.generated += s.made - before
			advanced = append(advanced, s)
		}
	}
	work.waiting, work.pinnedBlocks = len(b.waiting)+len(b.running)-work.sequences, b.cache.pinned()
	b.last = work
	b.running = slices.DeleteFunc(b.running, func(s *sequence) bool {
		over := s.made == s.want || s.abandoned
		if over {
			b.cache.release(s.blocks, s.held)
		}
		return over
	})
	return b.cost(work.promptTokens, work.decoding), advanced
}

// advance does the step's work on s, and reports whether there was room for any.
func (b *batcher) advance(s *sequence, work *stepWork) bool {
	if s.toPrefill() == 0 {
		work.decoding++
		s.made = min(s.want, s.made+b.yield(s))
		return true
	}
	n := min(s.toPrefill(), b.MaxStepTokens-work.promptTokens)
	work.promptTokens += n
	s.prefilled += n
	if s.toPrefill() == 0 {
		s.made++
	}
	return n > 0
}

// makeRoom gives each running sequence the blocks for its next token. While the
// cache has too few, the newest sequence gives up all of its own, and waits to be
// computed again. It reports whether any had to.
func (b *batcher) makeRoom() (preempted bool) {
	for i := 0; i < len(b.running); {
		s := b.running[i]
		if _, fits := b.cache.pin(nil, s.privateBlocks()-s.held); fits {
			s.held = s.privateBlocks()
			i++
			continue
		}
		newest := b.running[len(b.running)-1]
		b.cache.release(newest.blocks, newest.held)
		newest.resumes, newest.transferred = newest.made, false
		b.running, b.waiting = b.running[:len(b.running)-1], slices.Insert(b.waiting, 0, newest)
		b.preemptions++
		preempted = true
	}
	return preempted
}

// admit starts waiting sequences in order of arrival, while they fit.
func (b *batcher) admit() {
	for len(b.waiting) > 0 && len(b.running) < b.MaxBatch {
		if s := b.waiting[0]; !s.abandoned {
			hits, ok := b.cache.pin(s.blocks, s.privateBlocks())
			if !ok {
				return
			}
			s.start(cachedTokens(hits, s.prompt))
			b.running = append(b.running, s)
		}
		b.waiting = b.waiting[1:]
	}
}

// start sets how much of the prompt is done when s is admitted.
func (s *sequence) start(cached int) {
	if s.held == 0 { // after a preemption, its own blocks are no hits
		s.cached = cached
	}
	s.held, s.prefilled = s.privateBlocks(), cached
	if s.transferred {
		s.prefilled = s.prompt - 1
	}
}

// cachedTokens leaves out a prompt's last token, which is always computed.
func cachedTokens(hits, prompt int) int { return min(hits*blockTokens, prompt-1) }

// yield is how many tokens one decode step gives s.
func (b *batcher) yield(s *sequence) int {
	if b.DraftTokens == 0 {
		return 1
	}
	b.drafts++
	s.credit += b.acceptanceLength()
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
	return time.Duration(work/b.Clock/float64(b.TP) + float64(b.SyncTime)*math.Log2(float64(b.TP)))
}
