package prompts

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/measure/load/dataset"
	"github.com/infersweep/infersweep/internal/measure/tokenizer"
)

// A Prompt is what one request asks.
type Prompt struct {
	Text string
	// Messages is set in place of Text for a chat that the server will format.
	Messages []ordered.Object
	// More holds the other texts to embed, or the documents to rank by Text.
	More []string
	// Fields are the request fields of a user's own line.
	Fields ordered.Object
	// Later holds the turns that follow the reply.
	Later []Turn
	Lengths
}

// Lengths counts the tokens of a prompt and its reply.
type Lengths struct {
	// Planned is the length aimed at, or 0 for a user's own prompt. Counted is
	// the length by the tokenizer, or 0 with none.
	Planned, Counted int
	// Words counts the words of a user's prompt that no tokenizer counted. It
	// has at least as many tokens.
	Words int
	// Shared is how much of the start other prompts have too.
	Shared int
	// Output is the most that the reply may hold.
	Output int
	// Items counts the texts to embed or the documents to rank, and Images the
	// made-up images of a chat.
	Items, Images int
}

// A Set is the prompts of one point. All its methods but Gap may be called
// from many goroutines.
type Set struct {
	spec     Spec
	tok      *tokenizer.Tokenizer // nil with none
	render   func([]ordered.Object) (string, error)
	overhead int // tokens that the chat template adds
	vocab    int
	key      uint64 // of seed and salt
	laws     laws

	// At most one of file and log is set, and selection with ShareGPT.
	file      *dataset.File
	selection *selection
	log       *dataset.Log
	// bySize orders the planned prompts of a file or a law, shortest first.
	bySize []int

	prefix                   []int32
	prefixTokens             int // of the prefix's text, which need not encode to the ids it came from
	inputs, outputs, offsets []int
	padding                  *stats.Rand
	draws                    *stats.Rand
}

// New plans count prompts; with a dataset, 0 means all that it holds. The
// tokenizer is nil for [NoTokenizer].
func New(ctx context.Context, spec Spec, tok *tokenizer.Tokenizer, count int) (*Set, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %s", spec.Seed, spec.Salt))
	s := &Set{spec: spec, tok: tok, vocab: len(words), key: binary.BigEndian.Uint64(digest[:])}
	if tok != nil {
		s.vocab = tok.VocabSize()
	}
	if err := s.loadTemplate(ctx); err != nil {
		return nil, err
	}
	s.laws, _ = spec.laws() // they are valid
	count, err := s.open(count)
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	usesInputLen := spec.Dataset == "" && s.laws.Input == nil && s.laws.Mix == nil
	if room := s.room(); usesInputLen && (room < 0 || spec.shortest(room)+spec.PrefixLen < 1) {
		return nil, diag.WithFix(fmt.Errorf("the chat template takes %d tokens, which leaves no room for a prompt in --random-input-len %d", s.overhead, spec.InputLen),
			"raise the length")
	}
	s.draw(count)
	return s, nil
}

// room is the longest random text that fits the input length.
func (s *Set) room() int { return s.spec.InputLen - s.overhead }

// draw makes the draws of upstream's sample_random_requests, in its order.
func (s *Set) draw(count int) {
	s.draws = stats.NewRand(s.spec.Seed)
	each := func(n, low, high int) []int {
		values := make([]int, n)
		for i := range values {
			values[i] = s.draws.Between(low, high)
		}
		return values
	}
	for _, id := range each(s.spec.PrefixLen, 0, s.vocab-1) {
		s.prefix = append(s.prefix, int32(id))
	}
	room := max(s.room(), 0)
	s.inputs = each(count, s.spec.shortest(room), room)
	s.outputs = each(count, s.spec.shortest(s.spec.OutputLen), s.spec.OutputLen)
	s.offsets = each(count, 0, s.vocab-1)
	s.padding = s.draws.Fork()
	s.shape()
	s.settlePrefix()
}

// Len returns how many prompts were planned.
func (s *Set) Len() int { return len(s.inputs) }

// HasChats reports whether any prompt is a chat that the server must format.
func (s *Set) HasChats() bool {
	return s.spec.Turns > 1 || s.file != nil && s.file.Chats && s.render == nil
}

// Gap draws the seconds from one arrival to the next, as upstream does after
// its prompts. A burstiness of 1 gives a Poisson process.
func (s *Set) Gap(rate, burstiness float64) float64 {
	return s.draws.Gamma(burstiness, 1/(rate*burstiness))
}

// Close releases the dataset's file.
func (s *Set) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// upstreamTexts reports whether the texts are those of upstream's sampler.
func (s *Set) upstreamTexts() bool {
	return s.tok != nil && s.file == nil && !s.shaped() && s.spec.Turns < 2 && s.spec.Salt == "" && s.spec.SharedPrefix == 0
}

// Build makes the planned prompts in parallel, once, and hands each to keep
// from many goroutines. A later call of keep for an index replaces the earlier.
func (s *Set) Build(ctx context.Context, keep func(int, Prompt) error) error {
	workers := runtime.GOMAXPROCS(0)
	if s.upstreamTexts() {
		workers = min(runtime.NumCPU(), 8)
	}
	workers = cmp.Or(s.spec.Workers, workers)
	hashes, seed := make([]uint64, s.Len()), maphash.MakeSeed()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for from, share := 0, (s.Len()+workers-1)/workers; from < s.Len(); from += share {
		padding := s.padding
		if workers > 1 {
			padding = stats.NewRand(uint32(s.padding.Between(0, 1<<31-1)))
		}
		group.Go(func() error {
			for i := from; i < min(from+share, s.Len()) && ctx.Err() == nil; i++ {
				p, err := s.planned(i, padding)
				if err != nil {
					return err
				}
				if p.Counted > s.overhead {
					hashes[i] = maphash.String(seed, p.Text) | 1
				}
				if err := keep(i, p); err != nil {
					return err
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil || !s.upstreamTexts() {
		return err
	}
	return s.replaceRepeats(hashes, keep)
}

// replaceRepeats gives a fresh text to each prompt whose hash is an earlier
// one's, or is 0, which marks an empty prompt.
func (s *Set) replaceRepeats(hashes []uint64, keep func(int, Prompt) error) error {
	seen := map[uint64]bool{0: true}
	for i, hash := range hashes {
		if seen[hash] {
			p, err := s.At(i)
			if err != nil {
				return err
			}
			if err := keep(i, p); err != nil {
				return err
			}
		}
		seen[hash] = true
	}
	return nil
}

func (s *Set) planned(i int, padding *stats.Rand) (Prompt, error) {
	if s.upstreamTexts() {
		return s.upstreamPrompt(i, padding)
	}
	return s.At(i)
}

// At makes a prompt of its own for any index, also one past those planned,
// which is how a run that is bounded by time goes on.
func (s *Set) At(i int) (Prompt, error) {
	r := s.rand(measured, i)
	length, output := s.anyLengths(r)
	if i < s.Len() {
		length, output = s.inputs[i], s.outputs[i]
	}
	if s.file != nil {
		return s.ownPrompt(i, func(pass int) string { return s.tag(measured, pass) }, output)
	}
	return s.madeUp(r, i, length, output)
}

// Warmup makes warm-up prompt i of n. Together they cover the range of input
// lengths evenly, the longest first, since an engine may compile a kernel the
// first time that it meets a size.
func (s *Set) Warmup(i, n int) (Prompt, error) {
	r := s.rand(warmup, i)
	output := s.anyLength(r, s.spec.OutputLen)
	// Taking the two ends in turn gives each wave both long and short prompts.
	step := i / 2
	if i%2 == 1 {
		step = n - 1 - i/2
	}
	pick := func(low, high int) int { return high - (high-low)*step/max(n-1, 1) }
	if len(s.bySize) == 0 {
		return s.madeUp(r, -1-i, pick(s.spec.shortest(s.room()), s.room()), output)
	}
	like := s.bySize[pick(0, len(s.bySize)-1)]
	if s.file != nil {
		return s.ownPrompt(like, func(int) string { return s.tag(warmup, i) }, output)
	}
	return s.madeUp(r, -1-i, s.inputs[like], s.outputs[like])
}

func (s *Set) anyLength(r *rand.Rand, longest int) int {
	shortest := s.spec.shortest(longest)
	return shortest + r.IntN(longest-shortest+1)
}

// A purpose keeps the draws for one kind of text apart from the others'.
type purpose uint64

const (
	measured purpose = iota
	warmup
	commonPrefix
	shaping
	laterTurns
)

// rand returns a generator that depends only on seed, salt, purpose and index.
func (s *Set) rand(use purpose, i int) *rand.Rand { return newRand(s.key, use, i) }

func newRand(key uint64, use purpose, i int) *rand.Rand {
	var seed [32]byte
	for n, word := range []uint64{key, uint64(use), uint64(i)} {
		binary.BigEndian.PutUint64(seed[8*n:], word)
	}
	return rand.New(rand.NewChaCha8(seed))
}
