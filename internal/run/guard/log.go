package guard

import (
	"os"
	"time"

	"github.com/infersweep/infersweep/internal/base/secret"
)

// A log copies a process's output to a file, without the values of secrets.
type log struct {
	input, output *os.File // the ends of a pipe
	copied        chan struct{}
}

func openLog(path string, secretNames []string) (*log, error) {
	secret.AddVariables(secretNames...)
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
		hiding := secret.NewLogWriter(file)
		buf := make([]byte, 32<<10)
		for {
			n, err := l.output.Read(buf)
			// A full disk must not block or kill the engine, so a failed write is dropped.
			_, _ = hiding.Write(buf[:n])
			if err != nil {
				_ = hiding.Flush()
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
