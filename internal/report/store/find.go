package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/result"
)

// Find returns the run folders that path stands for: itself, or those directly
// in it. A project's folder stands for its runs.
func Find(path string) ([]string, error) {
	const fix = "name a run folder, a folder of them, or the id of a run under " + result.RunsDir
	if isRunFolder(path) {
		return []string{path}, nil
	}
	if info, err := os.Stat(path); err != nil {
		return nil, diag.WithFix(fmt.Errorf("read %s: %w", path, errors.Unwrap(err)), fix)
	} else if !info.IsDir() {
		return nil, diag.WithFix(fmt.Errorf("%s is not a folder", path), fix)
	}
	for _, parent := range []string{path, filepath.Join(path, result.RunsDir)} {
		if dirs, err := RunFolders(parent); err != nil || len(dirs) > 0 {
			return dirs, err
		}
	}
	return nil, diag.WithFix(fmt.Errorf("%s is not a run folder, and holds none: no %s", path, result.RunFile), fix)
}

// RunFolders lists the run folders directly in parent, which may be missing.
func RunFolders(parent string) ([]string, error) {
	entries, err := os.ReadDir(parent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var dirs []string
	for _, e := range entries {
		if dir := filepath.Join(parent, e.Name()); isRunFolder(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// isRunFolder also takes a folder that has lost its run.json or may not be
// read, so that ingest reports it.
func isRunFolder(dir string) bool {
	_, runErr := os.Stat(filepath.Join(dir, result.RunFile))
	_, eventsErr := os.Stat(filepath.Join(dir, result.EventsFile))
	return runErr == nil || eventsErr == nil || errors.Is(runErr, fs.ErrPermission)
}
