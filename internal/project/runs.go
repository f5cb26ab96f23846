package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/result"
	"github.com/infersweep/infersweep/internal/run/sweep"
)

// LatestRun stands for the id of a project's newest run.
const LatestRun = "latest"

// RunIDs returns the ids of the project's runs, newest first.
func RunIDs() ([]string, error) {
	entries, err := os.ReadDir(result.RunsDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []string
	for _, entry := range slices.Backward(entries) {
		if _, err := strconv.ParseUint(entry.Name(), 10, 64); err == nil {
			ids = append(ids, entry.Name())
		}
	}
	return ids, nil
}

// OpenRun opens the project's run with this id, or [LatestRun].
func OpenRun(id string) (*sweep.Sweep, error) {
	ids, err := RunIDs()
	switch {
	case err != nil:
		return nil, err
	case len(ids) == 0:
		return nil, diag.WithFix(errors.New("this project has no runs"), "start one with `infersweep run`, or name another project with -C DIR")
	case id == LatestRun:
		id = ids[0]
	case !slices.Contains(ids, id):
		return nil, diag.WithFix(fmt.Errorf("this project has no run %q", id), "see the ids with `infersweep runs list`, or write %s", LatestRun)
	}
	return sweep.Open(filepath.Join(result.RunsDir, id))
}
