package project

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/runfolder"
)

type file struct {
	path string
	data []byte
}

// writeNew writes all the files, or none if one is there with other content
// or under another name.
func writeNew(files []file) error {
	for _, f := range files {
		if err := refuseLookalike(f.path); err != nil {
			return err
		}
		if old, err := os.ReadFile(f.path); err == nil && !bytes.Equal(old, f.data) {
			return diag.WithFix(fmt.Errorf("%s exists already, and nothing was written", f.path), "use a new folder, or add the config to the project's files by hand")
		}
	}
	for _, f := range files {
		if err := f.write(); err != nil {
			return err
		}
	}
	return nil
}

func (f file) write() error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	return runfolder.Rewrite(f.path, f.data)
}
