package runfolder

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ReplayRequestsFile lies in a replay's point folder, and has a line for each request.
const ReplayRequestsFile = replayExportDir + "/profile_export.jsonl"

const replayExportDir = "aiperf_artifacts"

// List returns the run folders directly in runsDir, which may be missing.
func List(runsDir string) ([]string, error) {
	entries, err := os.ReadDir(runsDir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var dirs []string
	for _, e := range entries {
		if dir := filepath.Join(runsDir, e.Name()); !strings.HasPrefix(e.Name(), ".") && IsRun(dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// IsRun reports whether dir is a run folder. One that has lost its run.json, or may
// not be read, counts too, so that [Open] reports the fault.
func IsRun(dir string) bool {
	_, runErr := os.Stat(RunPath(dir))
	_, eventsErr := os.Stat(EventsPath(dir))
	return runErr == nil || eventsErr == nil || errors.Is(runErr, fs.ErrPermission)
}

// A File is a plain file in a run folder.
type File struct {
	// Name is its path within the run folder, with slashes. Path is that on disk.
	Name, Path string
	Info       fs.FileInfo
}

// NameInJob returns the [File.Name] of a file in a job's folder, or deeper.
func NameInJob(job string, names ...string) string {
	return JobsDir + "/" + job + "/" + strings.Join(names, "/")
}

// resultPatterns match the files that say what a run measured and how it went.
var resultPatterns = []string{
	RunFile, EventsFile, ChangelogFile, ExperimentFile, ExplanationFile,
	NameInJob("*", JobFile), NameInJob("*", StatusFile), NameInJob("*", "?*.log"),
	NameInJob("*", "*", RecordFile), NameInJob("*", "*", RequestsFile), NameInJob("*", "*", ReplayRequestsFile), NameInJob("*", "*", GPUSamplesFile),
	NameInJob("*", "*", EngineSamplesFile), profilePattern,
	NameInJob("*", "*", EvalRecordFile), NameInJob("*", "*", EvalMetaFile), NameInJob("*", "*", "results*.json"), NameInJob("*", "*", "samples_*.jsonl"),
}

// ResultFiles lists the files of a run that a store reads, in order. Links are left
// out, so that a job cannot have a file from elsewhere served as its log.
func ResultFiles(runDir string) (files []File, err error) {
	err = fs.WalkDir(os.DirFS(runDir), ".", func(name string, e fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case err != nil: // whatever reads the folder reports this
			return fs.SkipDir
		case e.IsDir() && !mayHoldResults(name):
			return fs.SkipDir
		case e.Type().IsRegular() && isResultFile(name):
			if info, err := e.Info(); err == nil {
				files = append(files, File{name, filepath.Join(runDir, name), info})
			}
		}
		return nil
	})
	return files, err
}

func mayHoldResults(dir string) bool {
	const pointDepth = 2 // jobs/JOB/POINT
	return strings.HasPrefix(dir, JobsDir) && (strings.Count(dir, "/") <= pointDepth || path.Base(dir) == replayExportDir)
}

func isResultFile(name string) bool {
	return slices.ContainsFunc(resultPatterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the patterns are well formed
		return matches
	})
}
