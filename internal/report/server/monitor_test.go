package server

import (
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/internal/runfolder"
)

func TestAnETagHoldsUntilTheAnswerChanges(t *testing.T) {
	site, s := serveFiles(t, twoUpstreamRuns())
	const rows = "/api/v1/benchmarks?model=dsr1"
	var tag string
	for _, path := range []string{"/inference", "/assets/main.js", rows} {
		first, _ := fetch(t, site, http.MethodGet, path)
		tag = first.Header.Get("ETag")
		if again, body := fetch(t, site, http.MethodGet, path, "If-None-Match", `"other", `+tag); again.StatusCode != http.StatusNotModified || body != "" {
			t.Errorf("%s: status %d for the tag %s", path, again.StatusCode, tag)
		}
	}
	_, err := s.Decide(t.Context(), store.Decision{RunID: 2, Standing: runfolder.Withdrawn})
	check(t, err)
	if changed, _ := fetch(t, site, http.MethodGet, rows, "If-None-Match", tag); changed.StatusCode != http.StatusOK {
		t.Errorf("status %d after a change", changed.StatusCode)
	}
}

func TestHealthAndMetrics(t *testing.T) {
	looks := func() []Metric { return []Metric{{Name: "looks_total", Kind: "counter", Help: "Looks.", Value: 3}} }
	site, s := serveFiles(t, twoUpstreamRuns(), AddMetrics(looks))
	for _, path := range []string{"/healthz", "/api/v1/runs/1", "/api/v1/runs/2", "/api/v1/runs/3", "/made-up"} {
		fetch(t, site, http.MethodGet, path)
	}
	_, text := fetch(t, site, http.MethodGet, "/metrics")
	for _, want := range []string{
		"# TYPE infersweep_runs gauge\n", `infersweep_runs{standing="official"} 2`, "infersweep_newest_run_timestamp_seconds 1.7858376e+09\n",
		`_count{code="200",route="GET /healthz"} 1`, `_count{code="200",route="GET /api/v1/runs/{id}"} 2`, `_count{code="404",route="GET /"} 1`,
		"\ngo_goroutines ", "\ngo_memstats_heap_alloc_bytes ", "\ngo_gc_heap_live_bytes ",
		"# TYPE infersweep_looks_total counter\ninfersweep_looks_total 3\n",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	for _, name := range []string{"process_resident_memory_bytes", "process_open_fds"} {
		if runtime.GOOS == "linux" && !strings.Contains(text, "\n"+name+" ") {
			t.Errorf("no %s", name)
		}
	}
	check(t, s.Close())
	if response, _ := fetch(t, site, http.MethodGet, "/healthz"); response.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("status %d with the store closed", response.StatusCode)
	}
}
