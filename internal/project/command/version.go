package command

import (
	"os/exec"
	"path/filepath"
	"strings"
)

// installedVersion returns the version of the Python package that a program is
// named after and installed with, or "". It runs nothing.
func installedVersion(program string) string {
	file, err := exec.LookPath(program)
	if err == nil {
		file, err = filepath.EvalSymlinks(file)
	}
	if err != nil {
		return ""
	}
	prefix := filepath.Base(program) + "-"
	found, _ := filepath.Glob(filepath.Join(filepath.Dir(file), "../lib/python*/*-packages", prefix+"[0-9]*.dist-info")) // a bad pattern finds nothing
	for i := range found {
		found[i] = filepath.Base(found[i])
	}
	if len(distinct(found)) != 1 { // one folder may have several names
		return ""
	}
	return strings.TrimSuffix(strings.TrimPrefix(found[0], prefix), ".dist-info")
}
