// Package git reads a repository through the git program, with no checkout.
//
// A ref is a user's text. It reaches git only on the standard input of
// `git cat-file --batch`, where it cannot be an option, and comes back as a
// [Commit]. Every other call takes commits.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// Errors that callers may tell apart with [errors.Is].
var (
	ErrNoRepository = errors.New("not in a git repository")
	ErrUnknownRef   = errors.New("no such commit")
	ErrNoMergeBase  = errors.New("the commits have no common ancestor")
)

// A Commit is the full hexadecimal name of a commit.
type Commit string

// Short returns the first digits, for messages.
func (c Commit) Short() string { return string(c[:min(len(c), 9)]) }

// A Repo is a repository as seen from a project's folder, which may be any
// folder of it. It may be used from many goroutines.
type Repo struct {
	dir     string
	prefix  string
	objects *objects
}

// Open starts reading the repository that holds dir. Reads of commits and
// trees fail once ctx is cancelled or the Repo is closed.
func Open(ctx context.Context, dir string) (*Repo, error) {
	prefix, err := Prefix(ctx, dir)
	if err != nil {
		return nil, err
	}
	r := &Repo{dir: dir, prefix: prefix}
	if r.objects, err = startObjects(r.command(ctx, "cat-file", "--batch")); err != nil {
		return nil, err
	}
	return r, nil
}

// Prefix returns the path of dir from the top of its repository: "" or "a/b/".
func Prefix(ctx context.Context, dir string) (string, error) {
	out, err := (&Repo{dir: dir}).run(ctx, "rev-parse", "--show-prefix")
	return strings.TrimSuffix(string(out), "\n"), err
}

// Close ends the git process that serves reads.
func (r *Repo) Close() error { return r.objects.close() }

// Head returns the commit checked out in dir. The error is [ErrNoRepository]
// outside a repository, and [ErrUnknownRef] before the first commit.
func Head(ctx context.Context, dir string) (Commit, error) {
	r, err := Open(ctx, dir)
	if err != nil {
		return "", err
	}
	defer r.Close()
	return r.Resolve("HEAD")
}

// Resolve returns the commit that ref names: a branch, a tag, a hash, or any
// other of git's forms, such as HEAD~2.
func (r *Repo) Resolve(ref string) (Commit, error) {
	obj, err := r.objects.read(ref)
	if err == nil && obj.kind != "commit" {
		obj, err = r.objects.read(obj.id + "^{commit}")
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", diag.WithFix(fmt.Errorf("%q: %w", ref, ErrUnknownRef),
			"name a branch, tag or commit of this clone; a shallow or stale clone needs `git fetch` first")
	}
	return Commit(obj.id), err
}

// MergeBase returns the newest common ancestor of a and the others, taken as
// if they were merged.
func (r *Repo) MergeBase(ctx context.Context, a Commit, others ...Commit) (Commit, error) {
	args := []string{"merge-base", "--end-of-options", string(a)}
	for _, c := range others {
		args = append(args, string(c))
	}
	out, err := r.run(ctx, args...)
	if exitStatus(err) == 1 {
		return "", diag.WithFix(ErrNoMergeBase, "in a shallow clone, run `git fetch --unshallow`")
	}
	return Commit(bytes.TrimSpace(out)), err
}

// Branch returns the name of the branch checked out, or "" if there is none.
func (r *Repo) Branch(ctx context.Context) (string, error) {
	out, err := r.run(ctx, "branch", "--show-current")
	return string(bytes.TrimSpace(out)), err
}

// RemoteURL returns the address of a remote as configured, which may hold a
// password, or "" if there is no such remote.
func (r *Repo) RemoteURL(ctx context.Context, name string) (string, error) {
	out, err := r.run(ctx, "config", "--get", "remote."+name+".url")
	if exitStatus(err) == 1 {
		return "", nil
	}
	return string(bytes.TrimSpace(out)), err
}

// MergeFiles returns git's line-by-line merge of three files, with conflict
// markers where the two sides disagree.
func (r *Repo) MergeFiles(ctx context.Context, ancestor, ours, theirs string) ([]byte, error) {
	out, err := r.run(ctx, "merge-file", "--stdout", "-L", "ours", "-L", "ancestor", "-L", "theirs", "--", ours, ancestor, theirs)
	if conflicts := exitStatus(err); conflicts > 0 && conflicts < 128 {
		return out, nil
	}
	return out, err
}

func (r *Repo) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = r.dir
	cmd.Env = append(os.Environ(), "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0")
	return cmd
}

func (r *Repo) run(ctx context.Context, args ...string) ([]byte, error) {
	out, err := r.command(ctx, args...).Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		return out, nil
	case errors.Is(err, exec.ErrNotFound):
		return nil, diag.WithFix(err, "install git")
	case !exited:
		return nil, fmt.Errorf("git %s: %w", args[0], err)
	case bytes.Contains(exit.Stderr, []byte("not a git repository")):
		return nil, diag.WithFix(ErrNoRepository, "choose the project with -C, or run `git init` and commit it")
	}
	return out, fmt.Errorf("git %s: %s (%w)", args[0], firstLine(exit.Stderr), err)
}

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

func firstLine(message []byte) string {
	line, _, _ := strings.Cut(string(message), "\n")
	return diag.Printable(line)
}
