package guard

import (
	"bytes"
	"os"
	"slices"
	"time"
)

// A log copies a process's output to a file, without the values of secrets.
type log struct {
	input, output *os.File // the ends of a pipe
	copied        chan struct{}
}

func openLog(path string, secretNames []string) (*log, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	l := &log{copied: make(chan struct{})}
	if l.output, l.input, err = os.Pipe(); err != nil {
		_ = file.Close()
		return nil, err
	}
	go func() {
		defer close(l.copied)
		defer file.Close()
		mask := newMask(secretNames)
		buf := make([]byte, 32<<10)
		for {
			n, err := l.output.Read(buf)
			// A full disk must not block or kill the engine, so a failed write is dropped.
			_, _ = file.Write(mask.apply(buf[:n], err != nil))
			if err != nil {
				return
			}
		}
	}()
	return l, nil
}

// close waits for what is still in the pipe.
func (l *log) close() {
	_ = l.input.Close()
	_ = l.output.SetReadDeadline(time.Now().Add(2 * time.Second))
	<-l.copied
	_ = l.output.Close()
}

// A mask hides secrets in a stream, even where one is split between two reads.
type mask struct {
	secrets [][]byte
	held    []byte
}

func newMask(names []string) *mask {
	const shortest = 6 // a shorter value would match ordinary text
	m := &mask{}
	for _, name := range names {
		if value := os.Getenv(name); len(value) >= shortest {
			m.secrets = append(m.secrets, []byte(value))
		}
	}
	return m
}

// apply returns what can be written so far. It holds back an end that may be
// the start of a secret, unless this is the last piece.
func (m *mask) apply(piece []byte, last bool) []byte {
	text := slices.Concat(m.held, piece)
	for _, secret := range m.secrets {
		text = bytes.ReplaceAll(text, secret, []byte("[secret]"))
	}
	hold := 0
	for _, secret := range m.secrets {
		for n := len(secret) - 1; n > hold && !last; n-- {
			if bytes.HasSuffix(text, secret[:n]) {
				hold = n
			}
		}
	}
	m.held = bytes.Clone(text[len(text)-hold:])
	return text[:len(text)-hold]
}

// Redact returns text without the values of the named variables.
func Redact(text string, secretNames []string) string {
	return string(newMask(secretNames).apply([]byte(text), true))
}
