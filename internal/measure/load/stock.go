package load

import (
	"bytes"
	"fmt"
	"os"
	"sync"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// PromptBudget is the most bytes of request bodies that a plan keeps in memory.
// The rest wait in a temporary file, so that none is built while the clock runs.
const PromptBudget = 64 << 20

// A stock holds the bodies of a plan. It may be used from many goroutines.
type stock struct {
	mu   sync.Mutex
	room int
	file *os.File // has no name, so that not even a kill leaves it behind
	size int64
}

// A stocked request has its body either in memory or in the file.
type stocked struct {
	request
	offset int64
	size   int
}

func (s *stock) put(q request) (stocked, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(q.body) <= s.room {
		s.room -= len(q.body)
		q.body = bytes.Clone(q.body) // without the spare capacity of its making
		return stocked{request: q}, nil
	}
	at := stocked{q, s.size, len(q.body)}
	at.body = nil
	if err := s.spill(q.body); err != nil {
		return at, diag.WithFix(fmt.Errorf("keep the prompts that exceed %d MiB: %w", PromptBudget>>20, err),
			"name a folder with enough room in TMPDIR")
	}
	return at, nil
}

func (s *stock) spill(body []byte) error {
	if s.file == nil {
		file, err := os.CreateTemp("", "infersweep-prompts-*")
		if err != nil {
			return err
		}
		s.file = file
		if err := os.Remove(file.Name()); err != nil {
			return err
		}
	}
	n, err := s.file.Write(body)
	s.size += int64(n)
	return err
}

// take returns a request and forgets its body. A body from the file is read
// into buf, and lasts until buf's next use.
func (s *stock) take(at *stocked, buf *[]byte) (request, error) {
	q := at.request
	at.body = nil
	if q.body != nil {
		return q, nil
	}
	if cap(*buf) < at.size {
		*buf = make([]byte, at.size, at.size+at.size/4)
	}
	q.body = (*buf)[:at.size]
	if _, err := s.file.ReadAt(q.body, at.offset); err != nil {
		return q, fmt.Errorf("read a prompt back: %w", err)
	}
	return q, nil
}

func (s *stock) close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
