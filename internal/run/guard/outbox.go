package guard

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// An Outbox is a folder in which a process writes files that only grow. Its guard
// sends those to the worker, which writes them in a folder of its own disk.
type Outbox struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// addNew returns the sources with one for each file that has appeared since.
func (o *Outbox) addNew(sources []*source) []*source {
	if o == nil {
		return sources
	}
	entries, _ := os.ReadDir(o.From) // the next round tries again
	for _, e := range entries {
		known := slices.ContainsFunc(sources, func(s *source) bool { return s.file == e.Name() })
		if !known && e.Type()&fs.ModeType == 0 {
			sources = append(sources, &source{path: filepath.Join(o.From, e.Name()), file: e.Name()})
		}
	}
	return sources
}
