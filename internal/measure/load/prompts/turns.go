package prompts

import (
	"math/rand/v2"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load/dataset"
)

// A Turn is what a conversation adds after a reply: Text from the user, or Messages.
type Turn struct {
	Text     string           `json:",omitempty"`
	Messages []ordered.Object `json:",omitempty"`
	// Words is the fewest tokens that it adds, and Output the most of its reply.
	Words, Output int
	// ThinkSeconds is the wait before it.
	ThinkSeconds float64
}

// Chat returns the turn as messages.
func (t Turn) Chat() []ordered.Object {
	return dataset.Turn{Prompt: t.Text, Messages: t.Messages}.Chat()
}

// thinkSeconds returns the file's own time, or else draws one.
func (s *Set) thinkSeconds(r *rand.Rand, own *float64) float64 {
	switch {
	case own != nil:
		return *own
	case s.laws.Think != nil:
		return s.laws.Think.quantile(r.Float64())
	}
	return 0
}

// madeUp makes a prompt and the later turns of conversation i. Those have the
// same laws of length as the first, and no prefix.
func (s *Set) madeUp(r *rand.Rand, i, length, output int) (Prompt, error) {
	p, err := s.freshPrompt(r, length, output)
	if err != nil || s.spec.Turns < 2 {
		return p, err
	}
	bare := *s
	bare.prefix, bare.spec.PrefixLen = nil, 0
	draws := s.seeded(laterTurns, i)
	for range s.spec.Turns - 1 {
		length, output := s.anyLengths(draws)
		next, err := bare.freshPrompt(r, length, output)
		if err != nil {
			return p, err
		}
		p.Later = append(p.Later, Turn{Text: next.Text, Words: length, Output: output, ThinkSeconds: s.thinkSeconds(draws, nil)})
	}
	return p, nil
}
