package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

func open(t *testing.T, dir string) *Repo {
	t.Helper()
	r, err := Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func resolve(t *testing.T, r *Repo, ref string) Commit {
	t.Helper()
	c, err := r.Resolve(ref)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func treeAt(t *testing.T, dir, ref string) fs.FS {
	t.Helper()
	r := open(t, dir)
	files, err := r.Tree(resolve(t, r, ref))
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestTreeIsTheProjectsFolderAtTheCommit(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("before", map[string]string{"README": "top"})
	repo.Commit("one", map[string]string{"my lab/a/b é.yaml": "old", "my lab/a.txt": "", "my lab/a-b": "x"})
	repo.Commit("two", map[string]string{"my lab/a/b é.yaml": "new"})
	dir := filepath.Join(repo.Dir, "my lab")

	files := treeAt(t, dir, "one")
	if err := fstest.TestFS(files, "a/b é.yaml", "a.txt", "a-b"); err != nil {
		t.Error(err)
	}
	if data, err := fs.ReadFile(files, "a/b é.yaml"); string(data) != "old" {
		t.Errorf("got %q, %v, want the old text", data, err)
	}
	if _, err := fs.ReadFile(treeAt(t, dir, "before"), "a.txt"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("before the folder existed: got %v, want no such file", err)
	}
}

func TestLinksAreFollowedOnlyInsideTheRepository(t *testing.T) {
	repo := gittest.New(t)
	repo.Write(map[string]string{"real/file": "text", "links/keep": ""})
	for name, target := range map[string]string{"good": "../real", "up": "../../real", "absolute": filepath.Join(repo.Dir, "real"), "loop": "loop"} {
		if err := os.Symlink(target, filepath.Join(repo.Dir, "links", name)); err != nil {
			t.Fatal(err)
		}
	}
	repo.Commit("one", nil)
	files := treeAt(t, repo.Dir, "one")
	if data, err := fs.ReadFile(files, "links/good/file"); string(data) != "text" {
		t.Errorf("got %q, %v", data, err)
	}
	for _, name := range []string{"up", "absolute", "loop"} {
		if _, err := fs.ReadFile(files, "links/"+name+"/file"); err == nil || !strings.Contains(err.Error(), "symbolic link") {
			t.Errorf("%s: got %v, want a refusal", name, err)
		}
	}
}

func TestRefsAreOnlyNames(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("one", map[string]string{"file": "text"})
	repo.Git("tag", "--annotate", "--message=release", "v1")
	r := open(t, repo.Dir)
	for _, ref := range []string{"", " ", "--help", "--all", "a b", "HEAD\nHEAD", "HEAD:file", "HEAD^{tree}", "main..main"} {
		if c, err := r.Resolve(ref); !errors.Is(err, ErrUnknownRef) {
			t.Errorf("Resolve(%q) = %q, %v, want no such commit", ref, c, err)
		}
	}
	want := Commit(repo.Git("rev-parse", "HEAD"))
	for _, ref := range []string{"main", "v1", want.Short(), ":/one"} {
		if got := resolve(t, r, ref); got != want {
			t.Errorf("Resolve(%q) = %s, want %s", ref, got, want)
		}
	}
}

func TestHead(t *testing.T) {
	plain := t.TempDir()
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(plain))
	if _, err := Head(t.Context(), plain); !errors.Is(err, ErrNoRepository) {
		t.Errorf("in a plain folder: %v", err)
	}
	repo := gittest.New(t)
	if _, err := Head(t.Context(), repo.Dir); !errors.Is(err, ErrUnknownRef) {
		t.Errorf("before the first commit: %v", err)
	}
	repo.Commit("one", nil)
	if got, err := Head(t.Context(), repo.Dir); string(got) != repo.Git("rev-parse", "HEAD") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestMergeBase(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("fork", nil)
	repo.Commit("left", nil)
	repo.Git("checkout", "--quiet", "fork")
	repo.Commit("right", nil)
	repo.Git("checkout", "--quiet", "--orphan", "apart")
	repo.Commit("alone", nil)
	r := open(t, repo.Dir)
	if got, err := r.MergeBase(t.Context(), resolve(t, r, "left"), resolve(t, r, "right")); got != resolve(t, r, "fork") {
		t.Errorf("got %q, %v, want the fork", got, err)
	}
	if _, err := r.MergeBase(t.Context(), resolve(t, r, "left"), resolve(t, r, "alone")); !errors.Is(err, ErrNoMergeBase) {
		t.Errorf("unrelated commits: %v", err)
	}
}

func FuzzParseTree(f *testing.F) {
	f.Add([]byte("100644 a\x00123440000 b\x005678"))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, _ := parseTree(data, 4)
		for _, e := range entries {
			if e.name != filepath.Base(e.name) || e.name == ".." {
				t.Errorf("name %q leaves its folder", e.name)
			}
		}
	})
}
