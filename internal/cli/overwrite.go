package cli

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/textfile"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// outputFlags name what a command writes, in every command that has them.
var outputFlags = []string{"out", "result-filename", "log"}

// refuseOverwrite is the wrong call of an output flag that names a file which
// this command or another one reads.
func refuseOverwrite(cmd *cobra.Command, args []string) error {
	for _, name := range outputFlags {
		flag := cmd.Flags().Lookup(name)
		if flag == nil || flag.Value.String() == "" {
			continue
		}
		path := flag.Value.String()
		if dir := cmd.Flags().Lookup("result-dir"); dir != nil && !filepath.IsAbs(path) {
			path = filepath.Join(dir.Value.String(), path)
		}
		if what := describeInput(cmd, args, path); what != "" {
			return diag.WithFix(wrongCall("--%s %s would overwrite %s", name, path, what), "name another file")
		}
	}
	return nil
}

// storeSuffix ends the names of the files that SQLite keeps beside a database.
var storeSuffix = regexp.MustCompile(`-(wal|shm|journal)$`)

// describeInput says what kind of input the file at path is, or "" if it is none.
func describeInput(cmd *cobra.Command, args []string, path string) string {
	if isSQLite(path) || isSQLite(storeSuffix.ReplaceAllString(path, "")) {
		return "a store"
	}
	target, err := os.Stat(path)
	if err != nil || !target.Mode().IsRegular() {
		return ""
	}
	isTarget := func(other string) bool {
		info, err := os.Stat(other)
		return err == nil && os.SameFile(info, target)
	}
	what := ""
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if !slices.Contains(outputFlags, f.Name) && isTarget(f.Value.String()) {
			what = "the file of --" + f.Name
		}
	})
	_, isYAML := textfile.CutYAML(strings.ToLower(path))
	switch {
	case what != "":
		return what
	case slices.ContainsFunc(args, isTarget):
		return "an input of this command"
	case isYAML:
		return "a YAML file, such as a project's settings and prices are kept in"
	case isRunsOwnFile(path):
		return "a file of a run folder"
	}
	return ""
}

func isSQLite(path string) bool {
	const header = "SQLite format 3\x00"
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(header))))
	return string(start) == header
}

// isRunsOwnFile reports whether path is a run's JSON file, or lies under its jobs.
func isRunsOwnFile(path string) bool {
	path, _ = filepath.EvalSymlinks(path) // the file exists
	path, _ = filepath.Abs(path)
	exists := func(dir, name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	for below, dir := path, filepath.Dir(path); below != dir; below, dir = dir, filepath.Dir(dir) {
		if exists(dir, runfolder.RunFile) && exists(dir, runfolder.EventsFile) {
			return filepath.Base(below) == runfolder.JobsDir || strings.HasPrefix(filepath.Ext(below), ".json")
		}
	}
	return false
}
