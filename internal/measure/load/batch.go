package load

import (
	"fmt"
	"hash/fnv"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// mostInBatch is the most texts that a request for embeddings or a rerank may hold.
const mostInBatch = 2048

// specialTokens is what an encoder puts around a text. The input length includes
// them, so that a length of 512 fits a context of 512.
const specialTokens = 2

// texts describes the single texts of which requests are made. In a rerank the
// input length is that of the query and one document together.
func (s Spec) texts() prompts.Spec {
	p := s.Prompts
	switch s.API() {
	case stream.Embeddings:
		p.InputLen -= specialTokens
	case stream.Rerank:
		p.InputLen = p.InputLen/2 - specialTokens
	}
	return p
}

// Requests returns how many requests carry this many prompts. As in vLLM's
// client, each text of a batch counts as one.
func (s Spec) Requests(prompts int) int { return (prompts + s.batchSize() - 1) / s.batchSize() }

// PromptCount is the reverse of [Spec.Requests], for the spec's count.
func (s Spec) PromptCount() int { return s.Count * s.batchSize() }

func (s Spec) batchSize() int { return max(1, s.Prompts.BatchSize) }

// results returns how many results answer a request of this many texts.
func (s Spec) results(texts int) int {
	best, _ := s.ExtraBody.Number("top_n")
	if s.API() == stream.Rerank && best >= 1 {
		return int(min(best, float64(texts)))
	}
	return texts
}

// filled adds to prompt i its images, or the rest of its batch. They follow
// from its text, and so are as fresh as that is.
func (p *Plan) filled(i int, prompt prompts.Prompt) (prompts.Prompt, error) {
	switch s := p.spec; {
	case s.API().Pools():
		return p.batch(i, prompt)
	case s.Prompts.Images > 0:
		return s.withImages(i, prompt)
	case s.API() > stream.Chat:
		return prompt, s.checkRecast(prompt.Messages)
	}
	return prompt, nil
}

func (s Spec) withImages(i int, prompt prompts.Prompt) (prompts.Prompt, error) {
	files, err := s.Prompts.MakeImages(i, hashOf(s.Prompts.Salt, prompt.Text))
	if err != nil {
		return prompt, err
	}
	parts := []any{textPart(prompt.Text)}
	for _, file := range files {
		parts = append(parts, imagePart(file))
	}
	prompt.Messages = []ordered.Object{{{Key: "role", Value: "user"}, {Key: "content", Value: parts}}}
	prompt.Images = len(files)
	return prompt, nil
}

// batch makes first the first text of embeddings, or the query of a rerank.
func (p *Plan) batch(i int, first prompts.Prompt) (prompts.Prompt, error) {
	all := first
	all.Items, all.Output = p.spec.batchSize(), 0
	more := all.Items - 1
	if p.spec.API() == stream.Rerank { // the model reads the query with each document
		more = all.Items
		all.Planned, all.Counted = first.Planned*more, first.Counted*more
	}
	// Any index past the planned ones gives a fresh text, and these are far from all others.
	const farOff = 1 << 60
	from := farOff + int(hashOf(first.Text, i)%farOff)
	for n := range more {
		next, err := p.set.At(from + n)
		if err != nil {
			return all, err
		}
		all.More = append(all.More, next.Text)
		all.Planned += next.Planned
		all.Counted += next.Counted
		all.Shared += next.Shared
	}
	return all, nil
}

func hashOf(values ...any) uint64 {
	h := fnv.New64a()
	fmt.Fprintln(h, values...)
	return h.Sum64()
}
