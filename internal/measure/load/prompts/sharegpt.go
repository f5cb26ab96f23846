package prompts

import (
	"sync"

	"github.com/infersweep/infersweep/internal/measure/load/dataset"
)

// A selection is the records of ShareGPT that vLLM's sampler takes, in its order.
// It counts the tokens of no more records than are asked for.
type selection struct {
	file   *dataset.File
	tokens func(string) int
	output int

	mu     sync.Mutex
	unseen []int32
	taken  []pick
}

// A pick is a record, and the length of each of its replies if that is not in the record.
type pick struct {
	record  int
	outputs []int
}

func (s *Set) newSelection() *selection {
	const bytesPerToken = 4
	tokens := func(text string) int { return (len(text) + bytesPerToken - 1) / bytesPerToken }
	if s.tok != nil {
		tokens = func(text string) int { return len(s.tok.Encode(nil, text)) + s.tok.Framing() }
	}
	return &selection{file: s.file, tokens: tokens, output: s.spec.ShareGPTOutputLen, unseen: dataset.Shuffled(s.file.Len(), s.spec.Seed)}
}

// first returns the first n picks, or all if there are fewer.
func (s *selection) first(n int) ([]pick, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; len(s.taken) < n && len(s.unseen) > 0; s.unseen = s.unseen[1:] {
		record := int(s.unseen[0])
		e, err := s.file.Entry(record)
		if err != nil {
			return nil, err
		}
		if outputs := dataset.ReplyLengths(e, s.tokens, s.output); outputs != nil {
			s.taken = append(s.taken, pick{record, outputs})
		}
	}
	return s.taken[:min(n, len(s.taken))], nil
}
