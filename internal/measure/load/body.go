package load

import (
	"math/rand/v2"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

const ignoreEOSField = "ignore_eos"

// body makes upstream's body for prompt i of a resolved spec.
func (s Spec) body(i int, prompt prompts.Prompt) ordered.Object {
	var body ordered.Object
	body.Set("model", s.ServedModel)
	if n := len(s.LoRAModules); n > 0 {
		body.Set("model", s.LoRAModules[rand.New(rand.NewPCG(uint64(s.Prompts.Seed), uint64(i))).IntN(n)])
	}
	if s.chat() {
		if prompt.Messages == nil {
			prompt.Messages = prompts.UserMessage(prompt.Text)
		}
		body.Set("messages", prompt.Messages)
		body.Set("temperature", 0.0)
		body.Set(s.limitField(), prompt.Output)
	} else {
		body.Set("prompt", prompt.Text)
		body.Set("temperature", 0.0)
		body.Set("best_of", s.BestOf)
		body.Set(s.limitField(), prompt.Output)
		body.Set("logprobs", nil)
		if s.Logprobs != nil {
			body.Set("logprobs", *s.Logprobs)
		}
	}
	body.Set("stream", true)
	body.Set("stream_options", ordered.Object{{Key: "include_usage", Value: true}})
	if s.IgnoreEOS && s.TakesIgnoreEOS() {
		body.Set(ignoreEOSField, true)
	}
	body = s.formed(body, prompt)
	return endpoint.Merge(endpoint.Merge(body, prompt.Fields), s.ExtraBody)
}

// ignoresEOS reports whether the body, as sent, asks for the full length.
func (s Spec) ignoresEOS() bool {
	value, _ := s.body(0, prompts.Prompt{}).Get(ignoreEOSField)
	return value == true
}

func (s Spec) limitField() string {
	usual := endpoint.MaxTokens
	switch s.API() {
	case stream.Responses:
		return endpoint.MaxOutputTokens
	case stream.Messages:
		return endpoint.MaxTokens
	case stream.Chat:
		usual = endpoint.MaxCompletionTokens
	}
	return endpoint.LimitField(usual, s.ExtraBody)
}

// refused returns the fields of the spec's body, or of a file's lines, that a reply turns down.
func (s Spec) refused(reply *stream.Reply, own ordered.Object) []string {
	return endpoint.RefusedFields(reply, s.body(0, prompts.Prompt{Fields: own}))
}
