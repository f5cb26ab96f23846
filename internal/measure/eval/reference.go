package eval

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/eval/fidelity"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/upstream/lmeval"
)

// RecordingIn returns the path of the recording in an eval's folder.
func RecordingIn(dir string) string { return filepath.Join(dir, fidelity.FileName) }

// FindRecordings returns the files that a reference stands for. Each of its paths is a
// recording, an eval's folder, or a run's folder. Of a run with several configs, only
// the one with configKey counts.
func FindRecordings(reference []string, configKey string) (files []string, err error) {
	for _, path := range reference {
		found, err := recordingsAt(path, configKey)
		if err != nil {
			return nil, fmt.Errorf("the reference: %w", err)
		}
		files = append(files, found...)
	}
	return files, nil
}

func recordingsAt(path, configKey string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{filepath.Clean(path)}, nil
	}
	if _, notRun := os.Stat(runfolder.RunPath(path)); notRun == nil {
		return recordingsOfRun(path, configKey)
	}
	if _, err := os.Stat(RecordingIn(path)); err != nil {
		return nil, diag.WithFix(fmt.Errorf("%s holds no %s", path, fidelity.FileName), "name the --out of `infersweep eval fidelity`")
	}
	return []string{RecordingIn(path)}, lmeval.CheckFinished(path)
}

// recordingsOfRun takes one recording of each job, since a job is one boot.
func recordingsOfRun(dir, configKey string) ([]string, error) {
	run, err := runfolder.Open(dir)
	if err != nil {
		return nil, err
	}
	evals, err := run.Evals()
	if err != nil {
		return nil, err
	}
	byConfig, taken := map[string][]string{}, map[string]bool{}
	for _, e := range evals {
		if taken[e.Job] || !slices.ContainsFunc(e.Tasks, func(t model.TaskResult) bool { return t.Fidelity != nil }) {
			continue
		}
		taken[e.Job] = true
		config := strings.TrimSpace(e.ConfigKey + " " + e.Label)
		byConfig[config] = append(byConfig[config], RecordingIn(run.DirOf(e.Place)))
	}
	configs := slices.Sorted(maps.Keys(byConfig))
	switch {
	case len(configs) == 0:
		return nil, diag.WithFix(fmt.Errorf("the run in %s has no fidelity recording", dir), "make one with `infersweep run KEY --evals-only --eval-task fidelity`")
	case len(configs) == 1:
		return byConfig[configs[0]], nil
	case byConfig[configKey] == nil:
		return nil, diag.WithFix(fmt.Errorf("the run in %s has recordings of several configs: %s", dir, strings.Join(configs, "; ")), "name the folders of one config's evals, under its jobs")
	}
	return byConfig[configKey], nil
}
