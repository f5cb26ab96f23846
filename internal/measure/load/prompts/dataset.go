package prompts

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/base/textfile"
)

const (
	// maxLineSize is the most bytes that a line of a dataset may hold.
	maxLineSize = 32 << 20
	// mostFaults ends the reading of a file that is plainly something else.
	mostFaults = 20
	lineFix    = `each line is {"prompt": "..."} or {"messages": [{"role": "user", "content": "..."}]}, and may add "output_tokens"`
)

// A dataset is a checked JSONL file. Only the places of its lines are held in memory.
type dataset struct {
	file   *os.File
	lines  []span
	bySize []int // indexes of lines, shortest first
	chats  bool
}

type span struct {
	offset int64
	size   int
}

// An entry is one line of a dataset. Other keys are ignored.
type entry struct {
	Prompt   string           `json:"prompt"`
	Messages []ordered.Object `json:"messages"`
	// A data frame's export may write a whole number as 3.0 or "3".
	OutputTokens json.Number `json:"output_tokens"`
	MaxTokens    json.Number `json:"max_tokens"`
	output       int         // 0 if the line has neither
}

// CheckDataset returns every fault of the dataset at path.
func CheckDataset(path string) error {
	d, err := openDataset(path)
	if err != nil {
		return err
	}
	return d.file.Close()
}

func openDataset(path string) (*dataset, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("read the dataset: %s is not a plain file", path)
	}
	file, err := openText(path)
	if err != nil {
		return nil, fmt.Errorf("read the dataset: %w", err)
	}
	d := &dataset{file: file}
	if err := d.index(path, file); err != nil {
		_ = file.Close()
		return nil, err
	}
	slices.SortStableFunc(d.bySize, func(a, b int) int { return d.lines[a].size - d.lines[b].size })
	return d, nil
}

// openText returns a file that holds the text of path in UTF-8, so that lines can
// be read back by their offsets. That is a nameless copy if decoding changes it.
func openText(path string) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	start := make([]byte, 16)
	n, _ := file.ReadAt(start, 0) // reading the lines meets the same error
	if bytes.Equal(textfile.Decode(start[:n]), start[:n]) {
		return file, nil
	}
	defer file.Close()
	decoded, err := os.CreateTemp("", "infersweep-dataset-*")
	if err != nil {
		return nil, err
	}
	err = os.Remove(decoded.Name())
	if err == nil {
		_, err = io.Copy(decoded, textfile.NewReader(file))
	}
	if err == nil {
		_, err = decoded.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, decoded.Close())
	}
	return decoded, nil
}

func (d *dataset) index(path string, r io.Reader) error {
	var faults diag.List
	var offset, next int64
	scanner := bufio.NewScanner(r)
	scanner.Buffer(nil, maxLineSize)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		offset, next = next, next+int64(advance)
		return advance, line, err
	})
	at := diag.Place{File: path, Line: 1}
	for ; len(faults) < mostFaults && scanner.Scan(); at.Line++ {
		if len(bytes.TrimSpace(scanner.Bytes())) == 0 {
			continue
		}
		e, err := parseEntry(scanner.Bytes())
		if err != nil {
			faults.Add(at, "bad-prompt", err.Error(), lineFix)
			continue
		}
		d.chats = d.chats || len(e.Messages) > 0
		d.bySize = append(d.bySize, len(d.lines))
		d.lines = append(d.lines, span{offset, len(scanner.Bytes())})
	}
	switch err := scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		faults.Add(at, "too-large", fmt.Sprintf("the line is longer than %d MiB", maxLineSize>>20), lineFix)
	case err != nil:
		return fmt.Errorf("read the dataset: %w", err)
	case len(d.lines)+len(faults) == 0:
		faults.Add(diag.Place{File: path}, "no-prompts", "the file holds no prompts", lineFix)
	}
	return faults.Err()
}

func parseEntry(line []byte) (entry, error) {
	var e entry
	err := json.Unmarshal(line, &e)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return e, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "a line"), wrong.Value)
	} else if err != nil {
		return e, fmt.Errorf("the line is not a prompt in JSON: %w", err)
	}
	if length := cmp.Or(e.OutputTokens, e.MaxTokens); length != "" {
		n, _ := length.Float64() // one out of range is infinite
		if n < 1 || n > MaxLength || n != math.Trunc(n) {
			return e, fmt.Errorf("the output length is %.20s, and must be a whole number from 1 to %d", length, MaxLength)
		}
		e.output = int(n)
	}
	switch {
	case e.Prompt == "" && len(e.Messages) == 0:
		return e, errors.New(`the line has no "prompt" and no "messages"`)
	case e.Prompt != "" && len(e.Messages) > 0:
		return e, errors.New(`the line has both "prompt" and "messages"`)
	}
	for i, message := range e.Messages {
		role, _ := message.Get("role")
		if name, _ := role.(string); name == "" {
			return e, fmt.Errorf(`message %d has no "role"`, i+1)
		}
	}
	return e, nil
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

func (s *Set) ownPrompt(index int, tag string, output int) (Prompt, error) {
	at := s.dataset.lines[index]
	line := make([]byte, at.size)
	_, readErr := s.dataset.file.ReadAt(line, at.offset)
	e, err := parseEntry(line)
	if err = cmp.Or(readErr, err); err != nil {
		return Prompt{}, fmt.Errorf("%s changed while it was in use: %w", s.spec.Dataset, err)
	}
	p := Prompt{Lengths: Lengths{Output: cmp.Or(e.output, output)}}
	chat := e.Messages
	if e.Prompt != "" {
		p.Text = tag + e.Prompt
		chat = UserMessage(p.Text)
	} else {
		tagMessage(&chat[0], tag)
		p.Messages = chat
	}
	if s.render != nil {
		return s.rendered(chat, p.Lengths)
	}
	// Only the server can count a chat, whose template and media are its own.
	if s.tok != nil && p.Text != "" {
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
