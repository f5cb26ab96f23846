package prompts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load/dataset"
)

// open reads the spec's file, if it has one, and returns how many prompts to plan.
func (s *Set) open(count int) (int, error) {
	var err error
	switch {
	case s.spec.Dataset == "":
		return count, nil
	case s.spec.Format() == Log:
		if s.log, err = s.spec.ReadLog(count); err != nil {
			return 0, err
		}
		return len(s.log.Rows), s.spec.checkPin(s.log.SHA256)
	}
	if s.file, err = s.spec.OpenFile(count); err != nil {
		return 0, err
	}
	if err := cmp.Or(s.spec.checkPin(s.file.SHA256), s.checkFile()); err != nil {
		return 0, err
	}
	n, size := min(s.file.Len(), cmp.Or(count, s.file.Len())), s.file.Size
	if s.spec.Format() == ShareGPT {
		s.selection = s.newSelection()
		picks, err := s.selection.first(n)
		if err != nil {
			return 0, err
		}
		if len(picks) == 0 {
			return 0, diag.WithFix(fmt.Errorf("none of the %s in %s meets vLLM's rules", diag.Count(s.file.Records, "conversation"), s.spec.Dataset),
				"a prompt needs 4 to 1,024 tokens, its reply at least 4, and both together at most 2,048")
		}
		n, size = len(picks), func(i int) int { return s.file.Size(picks[i].record) }
	}
	s.bySize = indexesBy(n, size)
	return cmp.Or(count, n), nil
}

// checkFile refuses settings that the file's lines would make wrong or idle.
func (s *Set) checkFile() error {
	switch {
	case s.render != nil && s.file.MostTurns > 1:
		return errTemplateTakesNo("conversations")
	case s.render != nil && slices.Contains(s.file.Fields, "tools"):
		return errTemplateTakesNo("a line's tools")
	case s.file.MostTurns < 2 && (s.spec.Turns > 1 || s.laws.Think != nil):
		return diag.WithFix(fmt.Errorf("nothing in %s has a second turn", s.spec.Dataset),
			`leave out --turns and --think-time; a conversation is a line with "turns", or with --turns a recorded chat in which the user speaks twice`)
	}
	return nil
}

// File returns what the file of prompts holds, or nil.
func (s *Set) File() *dataset.Contents {
	if s.file == nil {
		return nil
	}
	return s.file.Contents
}

// pick returns the record of prompt i, and how many passes over the file came before.
func (s *Set) pick(i int) (p pick, pass int, err error) {
	if s.selection == nil {
		return pick{record: i % s.file.Len()}, i / s.file.Len(), nil
	}
	picks, err := s.selection.first(i + 1)
	if err != nil {
		return p, 0, err
	}
	return picks[i%len(picks)], i / len(picks), nil
}

// tag returns the text that opens a user's prompts in one pass over the file,
// so that no pass finds another's in a cache. Within a pass, prompts share what
// they share in the file. The first pass with no salt has none.
func (s *Set) tag(use purpose, pass int) string {
	if use == measured && pass == 0 && s.spec.Salt == "" {
		return ""
	}
	return fmt.Sprintf("%08x ", s.rand(use, -1-pass).Uint32())
}

// ownPrompt makes prompt i of the file. output is for a turn that sets no length.
func (s *Set) ownPrompt(i int, tagOf func(pass int) string, output int) (Prompt, error) {
	picked, pass, err := s.pick(i)
	if err != nil {
		return Prompt{}, err
	}
	e, err := s.file.Entry(picked.record)
	if err != nil {
		return Prompt{}, err
	}
	if len(e.Turns) < max(1, len(picked.outputs)) {
		return Prompt{}, fmt.Errorf("%s changed while it was in use", s.spec.Dataset)
	}
	if picked.outputs != nil {
		e.Turns = e.Turns[:len(picked.outputs)]
		for n := range e.Turns {
			e.Turns[n].Output = picked.outputs[n]
		}
	}
	p, err := s.firstTurn(e.Turns[0], tagOf(pass), output)
	p.Fields = e.Fields
	if len(e.Turns) > 1 {
		draws := s.seeded(laterTurns, i)
		for _, t := range e.Turns[1:] {
			p.Later = append(p.Later, Turn{
				Text: t.Prompt, Messages: t.Messages, Words: countWords(t.Chat()),
				Output: cmp.Or(t.Output, output), ThinkSeconds: s.thinkSeconds(draws, t.Think),
			})
		}
	}
	return p, err
}

func (s *Set) firstTurn(t dataset.Turn, tag string, output int) (Prompt, error) {
	p := Prompt{Lengths: Lengths{Output: cmp.Or(t.Output, output)}}
	chat := t.Messages
	if chat == nil {
		p.Text = tag + t.Prompt
		chat = UserMessage(p.Text)
	} else {
		tagMessage(&chat[0], tag)
		p.Messages = chat
	}
	if s.render != nil {
		return s.rendered(chat, p.Lengths)
	}
	// Only the server can count a chat, whose template, tools and media are its own.
	if s.tok != nil && p.Text != "" && !slices.Contains(s.file.Fields, "tools") {
		p.Counted = len(s.tok.Encode(nil, p.Text))
	} else {
		p.Words = countWords(chat)
	}
	return p, nil
}

// countWords leaves out the assistant's turns, of which a template may drop the reasoning.
func countWords(chat []ordered.Object) (n int) {
	for _, message := range chat {
		role, _ := message.Get("role")
		content, _ := message.Get("content")
		if text, ok := content.(string); ok && role != "assistant" {
			n += len(strings.Fields(text))
		}
	}
	return n
}

func tagMessage(message *ordered.Object, tag string) {
	if tag == "" {
		return
	}
	content, _ := message.Get("content")
	if parts, ok := content.([]any); ok {
		part := ordered.Object{{Key: "type", Value: "text"}, {Key: "text", Value: strings.TrimSpace(tag)}}
		message.Set("content", append([]any{part}, parts...))
		return
	}
	text, _ := content.(string)
	message.Set("content", tag+text)
}
