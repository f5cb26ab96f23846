package bot

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/git"
	"github.com/infersweep/infersweep/internal/gate/bot/runqueue"
	"github.com/infersweep/infersweep/internal/gate/forge"
)

// A mirror is the folder of a bare repository, with the main branch and every
// head that the bot has seen. Files and commits come from it, since a forge's
// lists of them have caps.
type mirror string

// mainRef is the forge's default branch, whatever its name there.
const mainRef = "refs/heads/main"

func (m mirror) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--git-dir", string(m)}, args...)...)
	cmd.Env, cmd.WaitDelay = append(os.Environ(), "LC_ALL=C", "GIT_TERMINAL_PROMPT=0"), time.Second
	return cmd
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("git %s: %s", cmd.Args[3], diag.Printable(fmt.Sprintf("%.300s", bytes.TrimSpace(exit.Stderr))))
	}
	return strings.TrimSpace(string(out)), err
}

func (m mirror) git(ctx context.Context, args ...string) (string, error) {
	return output(m.command(ctx, args...))
}

func (m mirror) commit(ctx context.Context, args ...string) (git.Commit, error) {
	out, err := m.git(ctx, args...)
	return git.Commit(out), err
}

func (m mirror) create(ctx context.Context) error {
	shared := filepath.Join(string(m), runqueue.SharedConfig)
	if !exists(shared) {
		if err := os.RemoveAll(string(m)); err != nil { // its making was cut short
			return err
		} else if _, err := m.git(ctx, "init", "--bare", "--quiet", "--template=", "--initial-branch=main"); err != nil {
			return err
		}
	}
	return os.WriteFile(shared, fmt.Appendf(nil, "[safe]\n\tdirectory = %s\n", strconv.Quote(string(m))), 0o644)
}

func (m mirror) has(ctx context.Context, c git.Commit) bool {
	_, err := m.git(ctx, "cat-file", "-e", string(c)+"^{commit}")
	return err == nil
}

// fetch gets the main branch and the heads of some pull requests. The credential is in no
// file and on no command line.
func (m mirror) fetch(ctx context.Context, from forge.Repository, authorization string, numbers ...int) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	args := []string{"fetch", "--quiet", "--no-tags", "--end-of-options", from.CloneURL, "+refs/heads/" + from.DefaultBranch + ":" + mainRef}
	for _, number := range numbers {
		args = append(args, fmt.Sprintf("+refs/pull/%d/head:refs/pull/%[1]d/head", number))
	}
	cmd := m.command(ctx, args...)
	settings := [][2]string{
		{"http.extraHeader", "Authorization: " + authorization}, {"http.followRedirects", "false"}, {"credential.helper", ""},
		{"http.lowSpeedLimit", "1"}, {"http.lowSpeedTime", "120"}, {"gc.autoDetach", "false"}, {"maintenance.autoDetach", "false"},
	}
	cmd.Env = append(cmd.Env, fmt.Sprint("GIT_CONFIG_COUNT=", len(settings)))
	for i, s := range settings {
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s[1]))
	}
	_, err := output(cmd)
	return err
}

// write runs do, which changes refs. The caller holds the journal's lock, so a
// lock of git's that stands in the way was left by a kill.
func (m mirror) write(do func() error) error {
	err := do()
	if err == nil || !strings.Contains(err.Error(), "lock") {
		return err
	}
	_ = filepath.WalkDir(string(m), func(path string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".lock") {
			_ = os.Remove(path)
		}
		return nil
	})
	return do()
}

// keep holds on to a head, which a forced push may take from its branch.
func (m mirror) keep(ctx context.Context, head git.Commit) error {
	return m.write(func() error {
		_, err := m.git(ctx, "update-ref", "refs/heads-seen/"+string(head), string(head))
		return err
	})
}

func (m mirror) mergeBase(ctx context.Context, a, b git.Commit) (git.Commit, error) {
	repo, err := git.Open(ctx, string(m))
	if err != nil {
		return "", err
	}
	defer repo.Close()
	return repo.MergeBase(ctx, a, b)
}

// conflicts reports whether a head cannot be merged into main by itself. A forge's
// own answer is missing or false while it works that out.
func (m mirror) conflicts(ctx context.Context, base, main, head git.Commit) (bool, error) {
	const conflicted, unknownOption = 1, 129
	if base == main {
		return false, nil
	}
	cmd := m.command(ctx, "merge-tree", "--write-tree", "--name-only", string(main), string(head))
	_, err := output(cmd)
	switch cmd.ProcessState.ExitCode() {
	case conflicted:
		return true, nil
	case unknownOption:
		return m.linesConflict(ctx, base, main, head)
	}
	return false, err
}

// linesConflict serves git before 2.38, which finds only conflicts within a text file.
func (m mirror) linesConflict(ctx context.Context, base, main, head git.Commit) (bool, error) {
	merged, err := m.git(ctx, "merge-tree", string(base), string(main), string(head))
	return strings.Contains(merged, "\n+<<<<<<< .our\n"), err
}

// edits returns a digest of what changed between two commits in some paths. It
// covers each edit with three lines around it, and not where in its file it is.
func (m mirror) edits(ctx context.Context, from, to git.Commit, paths ...string) (string, error) {
	cmd := m.command(ctx, append([]string{"diff-tree", "-r", "--patch", "--text", "--unified=3", "--no-renames", string(from), string(to), "--"}, paths...)...)
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	} else if err := cmd.Start(); err != nil {
		return "", err
	}
	sum, lines := sha256.New(), bufio.NewReader(pipe)
	for start, skip := true, false; err == nil || errors.Is(err, bufio.ErrBufferFull); start = err == nil {
		var part []byte
		part, err = lines.ReadSlice('\n')
		if start {
			skip = bytes.HasPrefix(part, []byte("@@ ")) || bytes.HasPrefix(part, []byte("index "))
		}
		if !skip {
			sum.Write(part)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if err := cmp.Or(cmd.Wait(), err); err != nil {
		return "", fmt.Errorf("git diff-tree: %w", err)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}

// before returns the commit of the main branch that a pull request was merged
// onto. A rebase leaves several commits, which keep their authors' dates and subjects.
func (m mirror) before(ctx context.Context, p forge.Pull) (git.Commit, error) {
	if p.Merge == p.Head {
		return m.mergeBase(ctx, p.Base, p.Head)
	}
	own, err := m.git(ctx, "log", "--no-merges", "--format=%at %s", string(p.Base)+".."+string(p.Head), "--")
	if err != nil {
		return "", err
	}
	rebased := strings.Split(own, "\n")
	log, err := m.git(ctx, "log", "--first-parent", fmt.Sprint("--max-count=", len(rebased)+1), "--format=%H %at %s", string(p.Merge), "--")
	isOwn := true
	for i, line := range strings.Split(log, "\n") {
		commit, what, _ := strings.Cut(line, " ")
		k := slices.Index(rebased, what)
		if i > 0 && (k < 0 || !isOwn) {
			return git.Commit(commit), nil
		} else if isOwn = k >= 0; isOwn {
			rebased = slices.Delete(rebased, k, k+1)
		}
	}
	return "", cmp.Or(err, fmt.Errorf("no commit comes before the merge %s", p.Merge.Short()))
}
