package git

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

func TestChangedPathsStartAtTheTopOfTheRepository(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("one", map[string]string{"lab/old": "moved", "lab/same": "", "top": "1", ".gitignore": "*.log"})
	repo.Git("mv", "lab/old", "lab/né w")
	repo.Commit("two", map[string]string{"top": "2"})
	repo.Write(map[string]string{"lab/same": "edited", "untracked": "", "lab/ignored.log": ""})
	r := open(t, filepath.Join(repo.Dir, "lab"))
	if r.Prefix() != "lab/" {
		t.Errorf("the prefix is %q", r.Prefix())
	}
	for _, tc := range []struct {
		name     string
		from, to Commit
		want     []string
	}{
		{"a rename gives both names", resolve(t, r, "one"), resolve(t, r, "two"), []string{"lab/né w", "lab/old", "top"}},
		{"the working tree, less what is ignored", resolve(t, r, "two"), "", []string{"lab/same", "untracked"}},
	} {
		if got, err := r.Changed(t.Context(), tc.from, tc.to); err != nil || !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %q, %v; want %q", tc.name, got, err, tc.want)
		}
	}
}

func TestACommitGivesItsDateAndSubmodules(t *testing.T) {
	t.Setenv("GIT_COMMITTER_DATE", "2026-05-13T23:30:00-02:00")
	pinned := strings.Repeat("a", 40)
	repo := gittest.New(t)
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+pinned+",utils/client")
	repo.Git("commit", "--message=one")
	r := open(t, repo.Dir)
	head := resolve(t, r, "HEAD")
	if got, err := r.Date(head); err != nil || got.Format(time.RFC3339) != "2026-05-14T01:30:00Z" {
		t.Errorf("the date is %v, %v", got, err)
	}
	if got, err := r.Submodules(t.Context(), head); err != nil || len(got) != 1 || got["utils/client"] != Commit(pinned) {
		t.Errorf("the submodules are %v, %v", got, err)
	}
}

func TestAConflictIsMarkedAndIsNoError(t *testing.T) {
	repo := gittest.New(t)
	repo.Write(map[string]string{"a": "1\n", "b": "2\n", "c": "3\n"})
	got, err := open(t, repo.Dir).MergeFiles(t.Context(), "a", "b", "c")
	if err != nil || !strings.HasPrefix(string(got), "<<<<<<< ours\n2\n") || !strings.HasSuffix(string(got), "=======\n3\n>>>>>>> theirs\n") {
		t.Errorf("got %q, %v", got, err)
	}
}
