package prompts

import (
	"context"
	"errors"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load/dataset"
)

// UserMessage returns the chat in which a user says text.
func UserMessage(text string) []ordered.Object {
	return []ordered.Object{dataset.Message("user", text)}
}

// loadTemplate finds the chat template, if one was asked for, and counts what it adds.
func (s *Set) loadTemplate(ctx context.Context) error {
	if !s.spec.ChatTemplate {
		return nil
	}
	s.render = renderDSV4
	if !s.spec.DSV4 {
		template, err := s.tok.ChatTemplate(ctx)
		if err != nil {
			return err
		}
		s.render = template.Render
	}
	sample, err := s.render(UserMessage("a"))
	if err != nil {
		return err
	}
	s.overhead = len(s.tok.Encode(nil, sample)) - 1
	return nil
}

// renderDSV4 is DeepSeek-V4's form of one user message, with thinking on. The
// model ships it as Python, and has no template.
func renderDSV4(chat []ordered.Object) (string, error) {
	role, _ := chat[0].Get("role")
	content, _ := chat[0].Get("content")
	text, ok := content.(string)
	if len(chat) > 1 || role != "user" || !ok {
		return "", errors.New("--dsv4 formats only one user message; send whole chats with --backend openai-chat in place of --use-chat-template and --dsv4")
	}
	return "<｜begin▁of▁sentence｜><｜User｜>" + text + "<｜Assistant｜><think>", nil
}

// finish wraps a text in the chat template, if there is one.
func (s *Set) finish(text string, lengths Lengths) (Prompt, error) {
	if s.render == nil {
		return Prompt{Text: text, Lengths: lengths}, nil
	}
	lengths.Planned += s.overhead
	lengths.Shared += s.overhead
	return s.rendered(UserMessage(text), lengths)
}

func (s *Set) rendered(chat []ordered.Object, lengths Lengths) (Prompt, error) {
	text, err := s.render(chat)
	if err != nil {
		return Prompt{}, err
	}
	lengths.Counted = len(s.tok.Encode(make([]int32, 0, lengths.Planned), text))
	return Prompt{Text: text, Lengths: lengths}, nil
}
