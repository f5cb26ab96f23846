package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Changed returns the paths, from the top of the repository and in order, of
// the files that differ between two commits. A rename gives both of its names.
// With no commit to, it is the working tree, whose untracked files count unless
// they are ignored.
func (r *Repo) Changed(ctx context.Context, from, to Commit) ([]string, error) {
	calls := [][]string{{"diff-tree", "-r", "-z", "--name-only", "--no-renames", "--end-of-options", string(from), string(to), "--", ":/"}}
	if to == "" {
		calls = [][]string{
			{"diff", "-z", "--name-only", "--no-renames", "--no-relative", "--no-ext-diff", "--end-of-options", string(from), "--"},
			{"ls-files", "-z", "--others", "--exclude-standard", "--full-name", "--", ":/"},
		}
	}
	var paths []string
	for _, args := range calls {
		out, err := r.run(ctx, args...)
		if err != nil {
			return nil, err
		}
		paths = append(paths, strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })...)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// Submodules returns the commit of each submodule in a commit, by its path from the project.
func (r *Repo) Submodules(ctx context.Context, c Commit) (map[string]Commit, error) {
	out, err := r.run(ctx, "ls-tree", "-r", "-d", "-z", "--end-of-options", string(c))
	all := map[string]Commit{}
	for line := range strings.SplitSeq(string(out), "\x00") {
		if rest, ok := strings.CutPrefix(line, "160000 commit "); ok {
			commit, path, _ := strings.Cut(rest, "\t")
			all[path] = Commit(commit)
		}
	}
	return all, err
}

// Prefix returns the path of the project's folder from the top of the
// repository: "" or "a/b/".
func (r *Repo) Prefix() string { return r.prefix }

// Date returns when a commit was committed, in UTC.
func (r *Repo) Date(c Commit) (time.Time, error) {
	data, err := r.objects.content(string(c))
	if err != nil {
		return time.Time{}, err
	}
	_, rest, _ := strings.Cut(string(data), "\ncommitter ")
	line, _, _ := strings.Cut(rest, "\n")
	var seconds int64
	if _, err := fmt.Sscan(line[strings.LastIndex(line, ">")+1:], &seconds); err != nil {
		return time.Time{}, fmt.Errorf("commit %s has no date", c.Short())
	}
	return time.Unix(seconds, 0).UTC(), nil
}
