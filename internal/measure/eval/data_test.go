package eval

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/testbed"
)

func zipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func TestDataReadsTheSameHoweverItWasSaved(t *testing.T) {
	want := madeUp(t, 3).digest
	for name, content := range map[string]string{
		"test.jsonl":    "\uFEFF" + strings.ReplaceAll(sums(3), "\n", "\r\n\r\n"),
		"test.jsonl.gz": zipped(strings.TrimSpace(sums(3))),
	} {
		dir := t.TempDir()
		put(t, dir, name, content)
		put(t, dir, "train.jsonl", zipped(sums(8)))
		if got := must(LoadData(dir))(t).digest; got != want {
			t.Errorf("%s reads differently", name)
		}
	}
}

func TestBadDataIsRefusedWithItsPlace(t *testing.T) {
	whole := zipped(sums(300))
	for content, want := range map[string]string{
		sums(1) + "{oops":                      "test.jsonl:2: invalid character",
		`{"question": "q", "answer": "three"}`: "test.jsonl:1: the question or its final answer is missing",
		"caf\xe9":                              "test.jsonl:1: the line is not UTF-8",
		"\n":                                   "0 test questions",
		whole[:len(whole)-4]:                   "unexpected EOF",
	} {
		dir := t.TempDir()
		put(t, dir, "test.jsonl", content)
		put(t, dir, "train.jsonl", sums(8))
		_, err := LoadData(dir)
		wantError(t, err, want)
	}
	_, err := LoadData(t.TempDir())
	wantError(t, err, "there is no")
}

func TestADownloadIsCheckedAndMadeOnce(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, sums(2))
	}))
	defer server.Close()
	dir, files := t.TempDir(), []dataFile{{"test.jsonl", hashOf([]byte(sums(2)))}}
	fetchExpecting := func(want int32) {
		t.Helper()
		if err := fetch(t.Context(), server.URL, dir, files, func(string) {}); err != nil || requests.Load() != want {
			t.Fatalf("%d requests, want %d: %v", requests.Load(), want, err)
		}
	}
	fetchExpecting(1)
	fetchExpecting(1)
	put(t, dir, "test.jsonl", sums(1))
	fetchExpecting(2)

	home := useMirror(t, server.URL)
	_, err := FetchData(t.Context(), func(string) {})
	wantError(t, err, "but the published file's is")
	if !strings.Contains(diag.Fix(err), "--data DIR") {
		t.Errorf("the fix is %q", diag.Fix(err))
	}
	if left := must(os.ReadDir(home + "/infersweep/gsm8k"))(t); len(left) > 0 {
		t.Errorf("the cache holds %v", left)
	}
}

// useMirror points downloads at url, and returns a new, empty cache.
func useMirror(t *testing.T, url string) string {
	t.Setenv("INFERSWEEP_GSM8K_URL", url)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	return must(os.UserCacheDir())(t)
}

func TestThePublishedFilesHaveTheExpectedHashes(t *testing.T) {
	published := testbed.Shared(t, "data/gsm8k")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		http.ServeFile(w, r, published+r.URL.Path+".gz")
	}))
	defer server.Close()
	useMirror(t, server.URL)
	must(FetchData(t.Context(), func(string) {}))(t)
	server.Close()
	if dir := must(FetchData(t.Context(), func(string) {}))(t); !must(LoadData(dir))(t).Published() {
		t.Error("the cached data is not the published")
	}
}
