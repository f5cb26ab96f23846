package executor

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
)

// CacheVariable is set for a worker whose project is a copy that goes with its
// job. It names the folder for what should outlive the job, such as images.
const CacheVariable = "INFERSWEEP_WORKER_CACHE"

// StagedPath returns where one of [Task.Inputs] lies in a copy of the project.
func StagedPath(input string) string {
	input = filepath.Clean(input)
	if filepath.IsLocal(input) {
		return input
	}
	return filepath.Join(".infersweep", "outside", fmt.Sprintf("%.8x", sha256.Sum256([]byte(input))), filepath.Base(input))
}

// LookUp returns a command for [Kind.Run] that fails unless a program is on the PATH.
func LookUp(program string) []string {
	return []string{"sh", "-c", `command -v "$0" || { echo "it is not on the PATH, which is $PATH" >&2; exit 1; }`, program}
}
