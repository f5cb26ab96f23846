// Package gittest builds small git repositories for tests.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Repo is a repository in a test's temporary folder, on the branch main.
type Repo struct {
	Dir string
	tb  testing.TB
}

// New returns an empty repository.
func New(tb testing.TB) Repo {
	tb.Helper()
	r := Repo{tb.TempDir(), tb}
	r.Git("init", "--quiet", "--template=", "--initial-branch=main")
	return r
}

// Git runs a command that must succeed, apart from the user's settings, and
// returns what it printed.
func (r Repo) Git(args ...string) string {
	r.tb.Helper()
	out, ok := r.Try(args...)
	if !ok {
		r.tb.Fatalf("git %s: %s", strings.Join(args, " "), out)
	}
	return out
}

// Try is [Repo.Git] for a command that may fail, such as a merge.
func (r Repo) Try(args ...string) (output string, ok bool) {
	cmd := exec.CommandContext(r.tb.Context(), "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "maintenance.auto=false"}, args...)...)
	cmd.Dir = r.Dir
	cmd.Env = append(os.Environ(), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err == nil
}

// Write puts files, by their paths, into the working tree.
func (r Repo) Write(files map[string]string) {
	r.tb.Helper()
	for name, text := range files {
		path := filepath.Join(r.Dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			r.tb.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			r.tb.Fatal(err)
		}
	}
}

// Commit writes files, commits the whole working tree, and tags the commit.
func (r Repo) Commit(tag string, files map[string]string) {
	r.tb.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", tag)
	r.Git("tag", tag)
}
