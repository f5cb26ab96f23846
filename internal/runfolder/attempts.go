package runfolder

import (
	"fmt"
	"os"
	"path/filepath"
)

const attemptsDir = "attempts"

// SetAside moves a file or folder that an earlier try left at path into the
// attempts folder of a run or a job. It returns the new path, or "" if there was
// nothing to move.
func SetAside(runOrJobDir, path string) (kept string, err error) {
	if _, err := os.Lstat(path); err != nil {
		return "", nil
	}
	attempts := filepath.Join(runOrJobDir, attemptsDir)
	if err := os.MkdirAll(attempts, 0o755); err != nil {
		return "", err
	}
	for n := 1; ; n++ {
		kept = filepath.Join(attempts, fmt.Sprintf("%d-%s", n, filepath.Base(path)))
		if _, err := os.Lstat(kept); err != nil {
			return kept, os.Rename(path, kept)
		}
	}
}

// HoldsSetAside reports whether dir is where [SetAside] puts things, which no
// search for results may enter. A user's own folder may have the same name.
func HoldsSetAside(dir string) bool {
	if filepath.Base(dir) != attemptsDir {
		return false
	}
	_, err := os.Stat(JobPath(filepath.Dir(dir)))
	return err == nil || IsRun(filepath.Dir(dir))
}
