package cli

import (
	"io"
	"sync"

	"github.com/infersweep/infersweep/internal/base/secret"
)

// An outputStream is standard output or standard error. It hides known secrets,
// and keeps the first error of a write, so that commands need not check each.
type outputStream struct {
	file   io.Writer
	hiding *secret.Writer

	mu  sync.Mutex
	err error
}

func newOutputStream(file io.Writer) *outputStream {
	return &outputStream{file: file, hiding: secret.NewWriter(file)}
}

func (s *outputStream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	n, err := s.hiding.Write(p)
	if s.err == nil {
		s.err = err
	}
	return n, err
}

// flush writes what was held back, and returns the first error of any write.
func (s *outputStream) flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.hiding.Flush(); s.err == nil {
		s.err = err
	}
	return s.err
}

// underlying returns the file behind w, for what must know that it is a terminal.
// Nothing is hidden in what is written to it.
func underlying(w io.Writer) io.Writer {
	if s, ok := w.(*outputStream); ok {
		return s.file
	}
	return w
}
