package hub

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
)

const token = "hf_secret"

func TestMain(m *testing.M) {
	firstWait = time.Millisecond
	m.Run()
}

var first, second = strings.Repeat("1", 40), strings.Repeat("2", 40)

func etag(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// serve points the environment at a new server and an empty cache, which it returns.
func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	clearEnvironment(t)
	cache := filepath.Join(t.TempDir(), "cache")
	t.Setenv("HF_ENDPOINT", server.URL+"/")
	t.Setenv("HF_HUB_CACHE", cache)
	t.Setenv("HF_TOKEN", token)
	t.Setenv("HF_HUB_ETAG_TIMEOUT", "120")
	return cache
}

func clearEnvironment(t *testing.T) {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") || name == "TRANSFORMERS_OFFLINE" || name == "XDG_CACHE_HOME" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
}

// A fakeHub has every file but "absent", holding its own name and commit.
type fakeHub struct {
	moved, down         atomic.Bool
	requests, downloads atomic.Int32
}

func (h *fakeHub) serve(w http.ResponseWriter, r *http.Request) {
	h.requests.Add(1)
	if h.down.Load() {
		panic(http.ErrAbortHandler)
	}
	_, rest, _ := strings.Cut(r.URL.Path, "/resolve/")
	commit, name, _ := strings.Cut(rest, "/")
	if commit == "main" {
		commit = first
		if h.moved.Load() {
			commit = second
		}
	}
	w.Header().Set("X-Repo-Commit", commit)
	if name == "absent" {
		w.Header().Set("X-Error-Code", "EntryNotFound")
		w.WriteHeader(http.StatusNotFound)
		return
	}
	if r.Method == http.MethodGet {
		h.downloads.Add(1)
	}
	w.Header().Set("ETag", `W/"`+etag(name+commit)+`"`)
	_, _ = io.WriteString(w, name+commit)
}

func open(t *testing.T, kind Kind) *Repo {
	t.Helper()
	repo, err := Open(kind, "org/name")
	if err != nil {
		t.Fatal(err)
	}
	return repo
}

func wantFile(t *testing.T, repo *Repo, name, want string) {
	t.Helper()
	path, err := repo.File(t.Context(), name, 100)
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func filesUnder(dir string) []string {
	var files []string
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, name)
		}
		return nil
	})
	return files
}

func TestTheCacheHasPythonsLayout(t *testing.T) {
	for kind, page := range map[Kind]string{Model: "/org/name/", Dataset: "/datasets/org/name/"} {
		cache := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasPrefix(r.URL.Path, page) || r.Header.Get("Authorization") != "Bearer "+token {
				t.Errorf("asked for %s as %q", r.URL, r.Header.Get("Authorization"))
			}
			new(fakeHub).serve(w, r)
		})
		const name = "a b/50%?.json"
		repo, folder, blob := open(t, kind), string(kind)+"s--org--name", etag(name+first)
		wantFile(t, repo, name, name+first)
		if _, err := repo.File(t.Context(), "absent", 100); !errors.Is(err, ErrNoFile) {
			t.Errorf("got %v, want ErrNoFile", err)
		}
		link := path.Join(folder, "snapshots", first, name)
		want := []string{".locks/" + folder + "/" + blob + ".lock", folder + "/.no_exist/" + first + "/absent", folder + "/blobs/" + blob, folder + "/refs/main", link}
		if got := filesUnder(cache); !slices.Equal(got, want) {
			t.Errorf("the cache holds %q, want %q", got, want)
		}
		target, _ := os.Readlink(filepath.Join(cache, link))
		if ref, _ := os.ReadFile(filepath.Join(cache, folder, "refs", "main")); target != "../../../blobs/"+blob || string(ref) != first {
			t.Errorf("the link is to %q and the branch at %q", target, ref)
		}
	}
}

func TestAllFilesComeFromOneCommit(t *testing.T) {
	var h fakeHub
	serve(t, h.serve)
	repo := open(t, Model)
	wantFile(t, repo, "a", "a"+first)
	h.moved.Store(true)
	wantFile(t, repo, "b", "b"+first)
	wantFile(t, open(t, Model), "a", "a"+second)
}

func TestManyReadersDownloadOnce(t *testing.T) {
	var h fakeHub
	serve(t, h.serve)
	var group sync.WaitGroup
	for range 6 {
		repo := open(t, Model)
		group.Go(func() { wantFile(t, repo, "a", "a"+first) })
	}
	group.Wait()
	if n := h.downloads.Load(); n != 1 {
		t.Errorf("%d downloads", n)
	}
}

func TestWaitingForALockEndsWithTheContext(t *testing.T) {
	serve(t, new(fakeHub).serve)
	lock, err := open(t, Model).lock(t.Context(), etag("a"+first))
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := open(t, Model).File(ctx, "a", 100); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestTheCacheServesWithoutTheHub(t *testing.T) {
	for offline, most := range map[string]int32{"true": 0, "": 2} { // net/http retries once on a reused connection
		var h fakeHub
		serve(t, h.serve)
		online := open(t, Model)
		wantFile(t, online, "a", "a"+first)
		_, _ = online.File(t.Context(), "absent", 100)
		h.down.Store(true)
		if _, err := online.File(t.Context(), "b", 100); err == nil || errors.Is(err, ErrNotCached) {
			t.Errorf("a Hub that fails midway gave %v, which a caller would pass over", err)
		}

		t.Setenv("HF_HUB_OFFLINE", offline)
		h.requests.Store(0)
		repo := open(t, Model)
		wantFile(t, repo, "a", "a"+first)
		for name, want := range map[string]error{"absent": ErrNoFile, "b": ErrNotCached} {
			if _, err := repo.File(t.Context(), name, 100); !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", name, err, want)
			}
		}
		if n := h.requests.Load(); n > most {
			t.Errorf("HF_HUB_OFFLINE=%s: %d requests", offline, n)
		}
	}
}

func TestTheTokenFollowsNoRedirectToAnotherServer(t *testing.T) {
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" || r.Method != http.MethodGet {
			t.Errorf("the store got %s as %q", r.Method, r.Header.Get("Authorization"))
		}
		_, _ = io.WriteString(w, "large")
	}))
	defer store.Close()
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		if rest, renamed := strings.CutPrefix(r.URL.Path, "/org/"); renamed {
			http.Redirect(w, r, "/new/"+rest, http.StatusTemporaryRedirect)
			return
		}
		if r.Header.Get("Authorization") == "" {
			t.Error("the token was lost on the Hub itself")
		}
		w.Header().Set("X-Repo-Commit", first)
		w.Header().Set("X-Linked-Etag", etag("large"))
		w.Header().Set("X-Linked-Size", "5")
		http.Redirect(w, r, store.URL, http.StatusFound)
	})
	wantFile(t, open(t, Model), "a", "large")
}

func TestBadAnswersAreExplainedAndLeaveNothing(t *testing.T) {
	answer := func(status int, body string, headers ...string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			for pair := range slices.Chunk(append([]string{"X-Repo-Commit", first, "ETag", "e"}, headers...), 2) {
				w.Header().Set(pair[0], pair[1])
			}
			w.WriteHeader(status)
			w.(http.Flusher).Flush()
			_, _ = io.WriteString(w, body)
		}
	}
	onGet := func(handler http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodHead {
				answer(200, "")(w, r)
			} else {
				handler(w, r)
			}
		}
	}
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	for _, tc := range []struct {
		want, fix, timeout string
		handler            http.HandlerFunc
	}{
		{"the model is gated", "accept its terms at http://127.0.0.1", "", answer(403, "", "X-Error-Code", "GatedRepo")},
		{"no such model, or it is private", "check the name", "", answer(401, "", "X-Error-Code", "RepoNotFound")},
		{`401 Unauthorized: "bad [secret]"`, "HF_TOKEN", "", answer(401, "", "X-Error-Message", "bad "+token)},
		{"429 Too Many Requests", "try again later", "", answer(429, "")},
		{"no usable commit", "HF_ENDPOINT", "", answer(200, "x", "X-Repo-Commit", "../../..")},
		{"no usable commit and ETag", "HF_ENDPOINT", "", answer(200, "x", "ETag", `"../../../x"`)},
		{"larger than the limit of 100", "", "", answer(200, "", "Content-Length", "101")},
		{"larger than the limit", "", "", answer(200, strings.Repeat("x", 101))},
		{"broke off after 1 bytes", "try again", "", answer(200, "x", "Content-Length", "9")},
		{"has 1 bytes, not 9", "try again", "", answer(200, "x", "X-Linked-Size", "9")},
		{"does not match its SHA-256", "try again", "", answer(200, "x", "ETag", etag("y"))},
		{"404 Not Found", "try again", "", onGet(answer(404, ""))},
		{"too many redirects", "HF_ENDPOINT", "", answer(302, "", "Location", "/?signed="+token)},
		{"no answer in 50ms", "HF_ENDPOINT", "HF_HUB_ETAG_TIMEOUT", hang},
		{"no data for 50ms", "", "HF_HUB_DOWNLOAD_TIMEOUT", onGet(hang)},
	} {
		t.Run(tc.want, func(t *testing.T) {
			cache := serve(t, tc.handler)
			if tc.timeout != "" {
				t.Setenv(tc.timeout, "0.05")
			}
			_, err := open(t, Model).File(t.Context(), "a", 100)
			if err == nil || !strings.Contains(err.Error(), tc.want) || !strings.Contains(diag.Fix(err), tc.fix) || strings.Contains(err.Error(), token) {
				t.Errorf("got %v (fix: %s), want the fix %q and no token", err, diag.Fix(err), tc.fix)
			}
			for _, name := range filesUnder(filepath.Dir(cache)) {
				if !strings.HasPrefix(name, "cache/.locks/") {
					t.Errorf("left %s", name)
				}
			}
		})
	}
}

func TestNamesCannotLeaveTheCache(t *testing.T) {
	serve(t, new(fakeHub).serve)
	for _, id := range []string{"", "../x", "a/..", "/a", "a/b/c", "a--b", "a?b", "a/b\n"} {
		if _, err := Open(Model, id); err == nil {
			t.Errorf("Open(%q) gave no error", id)
		}
	}
	for _, name := range []string{"", ".", "../x", "/x", "a/../../x"} {
		if _, err := open(t, Model).File(t.Context(), name, 100); err == nil {
			t.Errorf("File(%q) gave no error", name)
		}
	}
}

func TestSettings(t *testing.T) {
	clearEnvironment(t)
	home := os.Getenv("HOME")
	if err := os.WriteFile(filepath.Join(home, "token"), []byte("saved\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	// Each variable overrides those before it.
	for _, step := range []struct{ name, value, cache, token string }{
		{"HOME", home, home + "/.cache/huggingface/hub", ""},
		{"XDG_CACHE_HOME", home + "/x", home + "/x/huggingface/hub", ""},
		{"HF_HOME", "~/", home + "/hub", "saved"},
		{"HF_HUB_CACHE", "~/c", home + "/c", "saved"},
		{"HF_TOKEN", "given\n", home + "/c", "given"},
	} {
		t.Setenv(step.name, step.value)
		if s, err := readSettings(); s.cache != step.cache || s.token != step.token {
			t.Errorf("with %s: cache %q, token %q, %v", step.name, s.cache, s.token, err)
		}
	}
	t.Setenv("HF_ENDPOINT", "user:password@mirror")
	if _, err := readSettings(); err == nil || strings.Contains(err.Error(), "password") {
		t.Errorf("got %v", err)
	}
}
