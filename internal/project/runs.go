package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// These words stand for the ids of a project's newest run, and of the one before it.
const (
	LatestRun   = "latest"
	PreviousRun = "previous"
)

// runsBack counts, for the words that name a run, how many runs are newer.
var runsBack = map[string]int{LatestRun: 0, PreviousRun: 1}

// runIDs returns the ids of the project's runs, newest first.
func runIDs() ([]string, error) {
	entries, err := os.ReadDir(runfolder.RunsDir)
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

// runDir returns the folder of the project's run whose id is these digits.
func runDir(id string) string {
	n, _ := strconv.ParseInt(id, 10, 64)
	return runfolder.RunDir(runfolder.RunsDir, n)
}

var errNoRuns = diag.WithFix(errors.New("this project has no runs"), "start one with `infersweep run`, or name another project with -C DIR")

// RunNamed returns the id that [LatestRun] or [PreviousRun] stands for, and any other name as it is.
func RunNamed(name string) (string, error) {
	newer, ok := runsBack[name]
	if !ok {
		return name, nil
	}
	ids, err := runIDs()
	switch {
	case err != nil:
		return "", err
	case len(ids) == 0:
		return "", errNoRuns
	case len(ids) <= newer:
		return "", diag.WithFix(fmt.Errorf("this project has one run, so none is %s", name), "write %s, or measure again with `infersweep run`", LatestRun)
	}
	return ids[newer], nil
}

// OpenRun opens the project's run with this id, or this word of [RunNamed].
func OpenRun(name string) (*sweep.Sweep, error) {
	id, err := RunNamed(name)
	if err != nil {
		return nil, err
	}
	ids, err := runIDs()
	switch {
	case err != nil:
		return nil, err
	case len(ids) == 0:
		return nil, errNoRuns
	case !slices.Contains(ids, id):
		return nil, diag.WithFix(fmt.Errorf("this project has no run %q", id), "see the ids with `infersweep runs list`, or write %s or %s", LatestRun, PreviousRun)
	}
	dir := runDir(id)
	runfolder.AddSecretsOf(dir)
	return sweep.Open(dir)
}

// runIDOf returns the id that arg gives, or 0 if it is a path.
func runIDOf(arg string) int64 {
	id, err := strconv.ParseUint(arg, 10, 63)
	if _, statErr := os.Stat(arg); err != nil || statErr == nil {
		return 0
	}
	return int64(id)
}

// RunPath turns an ID that names no file into the folder of that run.
// Anything else is a path already.
func RunPath(arg string) string {
	if _, err := os.Stat(arg); err == nil {
		return arg
	}
	if id, err := RunNamed(arg); err == nil && runIDOf(id) != 0 {
		return runDir(id)
	}
	return arg
}

// RunReport returns the report of the run that [OpenRun] finds.
func RunReport(name string) (sweep.Report, error) {
	s, err := OpenRun(name)
	if err != nil {
		return sweep.Report{}, err
	}
	return s.Report()
}
