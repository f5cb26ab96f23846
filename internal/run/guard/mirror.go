package guard

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// Mirror is set in the spec of a process whose node has a disk of its own. Its
// guard sends the log and the samples to the worker, which writes them.
type Mirror struct {
	// Folders are made before the process starts, and Files written, by path.
	Folders []string          `json:"folders,omitempty"`
	Files   map[string][]byte `json:"files,omitempty"`
	Outbox  *Outbox           `json:"outbox,omitempty"`
}

// A growth is what has been added to a file of the outbox, to the samples, or else to the log.
type growth struct {
	File    string `json:"file,omitempty"`
	Samples bool   `json:"samples,omitempty"`
	Data    []byte `json:"data"`
}

// runMirrored is [Spec.run] with the log and the samples in a folder of the guard's own.
func (s Spec) runMirrored(run func(Spec) Exit, out io.Writer) Exit {
	if s.Mirror == nil {
		return run(s)
	}
	dir, err := os.MkdirTemp(filepath.Dir(s.Log), ".partial-*")
	defer os.RemoveAll(dir)
	if err := errors.Join(err, s.Mirror.prepare()); err != nil {
		return Exit{How: "could not be given its files: " + err.Error()}
	}
	s.Log = filepath.Join(dir, "log")
	sources := []*source{{path: s.Log}}
	if s.Sampling != nil {
		s.Sampling.File = filepath.Join(dir, "samples")
		sources = append(sources, &source{path: s.Sampling.File, samples: true})
	}
	ended := make(chan struct{})
	var sender sync.WaitGroup
	defer sender.Wait()
	defer close(ended)
	sender.Go(func() {
		for last := false; !last; {
			select {
			case <-ended:
				last = true
			case <-time.After(100 * time.Millisecond):
			}
			sources = s.Mirror.Outbox.addNew(sources)
			for _, source := range sources {
				source.send(out)
			}
		}
	})
	return run(s)
}

func (m *Mirror) prepare() (err error) {
	if m.Outbox != nil {
		err = os.MkdirAll(m.Outbox.From, 0o755)
	}
	for _, dir := range m.Folders {
		err = errors.Join(err, os.MkdirAll(dir, 0o755))
	}
	for path, data := range m.Files {
		err = errors.Join(err, os.WriteFile(path, data, 0o644))
	}
	return err
}

// A source is a growing file, and how much of it has been sent.
type source struct {
	path    string
	file    string // its name, if it is in the outbox
	samples bool
	sent    int64
}

func (s *source) send(out io.Writer) {
	file, err := os.Open(s.path)
	if err != nil {
		return // it is not there yet
	}
	defer file.Close()
	for {
		data, _ := io.ReadAll(io.NewSectionReader(file, s.sent, 1<<20)) // the next round tries again
		if s.samples {                                                  // half a line would be read as another number
			data = data[:bytes.LastIndexByte(data, '\n')+1]
		}
		if len(data) == 0 || json.NewEncoder(out).Encode(report{Growth: &growth{s.file, s.samples, data}}) != nil {
			return
		}
		s.sent += int64(len(data))
	}
}

// write is the worker's side. As in a guard's own log, a failed write is dropped.
func (g *growth) write(s Spec) {
	path := s.Log
	if g.Samples && s.Sampling != nil {
		path = s.Sampling.File
	}
	if g.File != "" && s.Mirror != nil && s.Mirror.Outbox != nil {
		path = filepath.Join(s.Mirror.Outbox.To, filepath.Base(g.File))
	}
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644); err == nil {
		_, _ = file.Write(g.Data)
		_ = file.Close()
	}
}
