// Package testbed gives tests the real parts that a plain checkout lacks. A
// test that needs a missing part is skipped, and .ci/run fails on any skip.
package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Root returns the repository's root folder.
func Root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	if err != nil {
		tb.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			tb.Fatal("no go.mod above the test's folder")
		}
		dir = filepath.Dir(dir)
	}
}

// Shared returns the absolute path of a file or folder under ../shared, which
// holds upstream's data and expected answers.
func Shared(tb testing.TB, path ...string) string {
	tb.Helper()
	shared := filepath.Join(Root(tb), "..", "shared")
	if _, err := os.Stat(shared); err != nil {
		tb.Skip("needs the folder ../shared")
	}
	return filepath.Join(shared, filepath.Join(path...))
}

// Program returns the path of a program on the PATH.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		tb.Skipf("needs %s on the PATH", name)
	}
	return path
}

// Slow skips a test under go test -short. A test calls it if it takes seconds,
// because it waits for a process or a clock, or reads much data.
func Slow(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("takes seconds")
	}
}
