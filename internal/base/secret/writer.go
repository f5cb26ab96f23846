package secret

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

// A Writer hides secrets in a stream, even where one is split between writes.
// It holds back an end that may be the start of one, so Flush must be called
// after the last write. It may be called from many goroutines.
type Writer struct {
	mu    sync.Mutex
	to    io.Writer
	isLog bool
	held  []byte
}

// NewWriter returns a writer for data of any format, which must stay correct.
// It hides only the known values that cannot occur by chance.
func NewWriter(to io.Writer) *Writer { return &Writer{to: to} }

// NewLogWriter returns a writer for another program's output. It passes on whole
// lines, as [Hide] leaves them.
func NewLogWriter(to io.Writer) *Writer { return &Writer{to: to, isLog: true} }

// Write reports all of p as written unless the underlying writer fails.
func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := Known()
	if !w.isLog && len(s.distinct) == 0 {
		return w.to.Write(p)
	}
	const longestLine = 64 << 10
	w.held = append(w.held, p...)
	if w.isLog && len(w.held) < longestLine && !bytes.ContainsAny(p, "\r\n") {
		return len(p), nil
	}
	text := s.hideDistinct(string(w.held))
	ready := len(text) - s.unfinished(text)
	if lineStart := strings.LastIndexAny(text[:ready], "\r\n") + 1; w.isLog && ready-lineStart < longestLine/2 {
		ready = lineStart
	}
	w.held = append(w.held[:0], text[ready:]...)
	if err := w.pass(s, text[:ready]); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Flush writes what was held back.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := Known()
	text := s.hideDistinct(string(w.held))
	w.held = nil
	return w.pass(s, text)
}

func (w *Writer) pass(s *Set, text string) error {
	if text == "" {
		return nil
	}
	if w.isLog {
		text = hideFound(s.hideWords(text))
	}
	_, err := io.WriteString(w.to, text)
	return err
}

// unfinished returns the length of the longest end of text that starts a value.
func (s *Set) unfinished(text string) int {
	longest := 0
	for _, value := range s.distinct {
		for n := min(len(value)-1, len(text)); n > longest; n-- {
			if strings.HasSuffix(text, value[:n]) {
				longest = n
			}
		}
	}
	return longest
}
