package cli

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/result"
)

// findRun reads an ID, and returns the run's folder if this project has it.
func findRun(arg string) (id int64, dir string, err error) {
	if arg, err = project.RunNamed(arg); err != nil {
		return 0, "", err
	}
	if id, err = result.ParseRunID(arg); err != nil {
		return 0, "", wrongCall("%q is no run: %v, %s or %s", arg, err, project.LatestRun, project.PreviousRun)
	}
	dir = filepath.Join(result.RunsDir, arg)
	if _, err := os.Stat(dir); err != nil {
		dir = ""
	}
	return id, dir, nil
}

// runIDArg returns the id that arg gives, or 0 if it is a path.
func runIDArg(arg string) int64 {
	id, err := strconv.ParseUint(arg, 10, 63)
	if _, statErr := os.Stat(arg); err != nil || statErr == nil {
		return 0
	}
	return int64(id)
}

// runIDToPath turns an ID that names no file into the folder of that run.
// Anything else is a path already.
func runIDToPath(arg string) string {
	if _, err := os.Stat(arg); err == nil {
		return arg
	}
	if id, err := project.RunNamed(arg); err == nil && runIDArg(id) != 0 {
		return filepath.Join(result.RunsDir, id)
	}
	return arg
}
