package hub

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
)

const content = "abcdefghijklmnopqrstuvwxyz"

// A brokenHub has one content under every name. Each download takes the next of
// its steps, and is served properly when none is left.
type brokenHub struct {
	mu     sync.Mutex
	steps  []http.HandlerFunc
	ranges []string
}

func (h *brokenHub) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("X-Repo-Commit", first)
	w.Header().Set("ETag", `"`+etag(content)+`"`)
	step := properly
	h.mu.Lock()
	if r.Method == http.MethodGet {
		h.ranges = append(h.ranges, strings.TrimPrefix(r.Header.Get("Range"), "bytes="))
		if len(h.steps) > 0 {
			step, h.steps = h.steps[0], h.steps[1:]
		}
	}
	h.mu.Unlock()
	step(w, r)
}

func properly(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
}

// cutWriter ends its connection after so many bytes of the body.
type cutWriter struct {
	http.ResponseWriter
	bytes int
}

func (w cutWriter) Write(p []byte) (int, error) {
	_, _ = w.ResponseWriter.Write(p[:w.bytes])
	w.ResponseWriter.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func cutAfter(n int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { properly(cutWriter{w, n}, r) }
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func whole(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func TestADownloadGoesOnAfterAFailure(t *testing.T) {
	wrongRange := func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Range", "bytes=1-")
		properly(w, r)
	}
	for name, tc := range map[string]struct {
		steps  []http.HandlerFunc
		ranges string
	}{
		"resets and refusals":        {[]http.HandlerFunc{cutAfter(5), status(429), cutAfter(5), status(503)}, ",5-,5-,10-,10-"},
		"many resets, with progress": {slices.Repeat([]http.HandlerFunc{cutAfter(3)}, 8), ",3-,6-,9-,12-,15-,18-,21-,24-"},
		"a server with no ranges":    {[]http.HandlerFunc{cutAfter(5), whole(content)}, ",5-"},
		"another range":              {[]http.HandlerFunc{cutAfter(5), wrongRange}, ",5-,"},
		"a clean end that is early":  {[]http.HandlerFunc{whole(content[:7])}, ",7-"},
		"wrong bytes":                {[]http.HandlerFunc{whole(strings.ToUpper(content))}, ","},
	} {
		t.Run(name, func(t *testing.T) {
			h := brokenHub{steps: tc.steps}
			serve(t, h.serve)
			wantFile(t, open(t, Model), "a", content)
			if got := strings.Join(h.ranges, ","); got != tc.ranges {
				t.Errorf("asked for %q, want %q", got, tc.ranges)
			}
		})
	}
}

func TestALaterProcessGoesOnFromThePartialFile(t *testing.T) {
	h := brokenHub{steps: []http.HandlerFunc{cutAfter(9), status(403)}}
	serve(t, h.serve)
	repo := open(t, Model)
	if _, err := repo.File(t.Context(), "a", 100); err == nil || repo.PartialBytes() != 9 {
		t.Fatalf("got %v, and %d bytes are kept", err, repo.PartialBytes())
	}
	wantFile(t, open(t, Model), "a", content)
	if got := strings.Join(h.ranges, ","); got != ",9-,9-" || repo.PartialBytes() != 0 {
		t.Errorf("asked for %q, and %d bytes are left over", got, repo.PartialBytes())
	}
}

func TestAVeryLargeFileComesInRanges(t *testing.T) {
	defer func(whole, part int64) { largestWhole, rangeBytes = whole, part }(largestWhole, rangeBytes)
	largestWhole, rangeBytes = 20, 10
	h := brokenHub{steps: []http.HandlerFunc{status(400)}}
	serve(t, h.serve)
	if _, err := open(t, Model).File(t.Context(), "a", 100); !strings.Contains(diag.Fix(err), "hf download --repo-type model org/name") {
		t.Errorf("got %v, with the fix %q", err, diag.Fix(err))
	}
	wantFile(t, open(t, Model), "a", content)
	if got := strings.Join(h.ranges, ","); got != "0-9,0-9,10-19,20-25" {
		t.Errorf("asked for %q", got)
	}
}

func TestListedFilesComeSideBySide(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	var lists atomic.Int32
	h := new(fakeHub)
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasPrefix(r.URL.Path, "/api/"):
			if r.Method == http.MethodGet {
				both.Done()
				both.Wait()
			}
			h.serve(w, r)
		case lists.Add(1) == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			fmt.Fprintf(w, `{"sha": %q, "siblings": [{"rfilename": "a"}, {"rfilename": "b"}]}`, first)
		}
	})
	repo := open(t, Model)
	_, files, err := repo.List(t.Context())
	if err == nil && files[1].Size != int64(len("b"+first)) {
		t.Errorf("a list without sizes gave %+v", files)
	}
	if err == nil {
		err = repo.Fetch(t.Context(), files, func(Entry) {})
	}
	if got, _ := os.ReadFile(repo.snapshot(repo.lastCommit(), "b")); err != nil || !bytes.Equal(got, []byte("b"+first)) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTheHubSetsThePause(t *testing.T) {
	for _, tc := range []struct {
		header, value string
		want          time.Duration
	}{
		{"Retry-After", "7", 5 * 7 * time.Second},
		{"Retry-After", "Sat, 01 Jan 2000 00:01:00 GMT", time.Minute + 30*firstWait},
		{"Ratelimit", `"resolvers";r=0;t=55`, 5 * 55 * time.Second},
		{"Ratelimit", `"resolvers";r=9;t=55`, 31 * firstWait},
		{"Retry-After", "86400", 0}, // too long to wait for
	} {
		synctest.Test(t, func(t *testing.T) {
			start, resp := time.Now(), &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{tc.header: {tc.value}}}
			err := new(Repo).retry(t.Context(), func() (bool, error) { return false, markPassing(io.EOF, resp) })
			if got := time.Since(start); err == nil || got != tc.want {
				t.Errorf("%s: %s: waited %v, want %v", tc.header, tc.value, got, tc.want)
			}
		})
	}
}
