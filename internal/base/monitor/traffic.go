package monitor

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Traffic sums up a server's requests by route and status. A route is named by
// its pattern in an [http.ServeMux], so no client can add a series. The zero
// value is ready, and may be used from many goroutines.
type Traffic struct {
	mu   sync.Mutex
	sums map[string]requestSum
}

type requestSum struct {
	count int
	took  time.Duration
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// Count counts the requests that next answers.
func (t *Traffic) Count(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, out := time.Now(), &statusWriter{w, http.StatusOK}
		next.ServeHTTP(out, r)
		labels := fmt.Sprintf(`{route=%q,code="%d"}`, r.Pattern, out.status)
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.sums == nil {
			t.sums = map[string]requestSum{}
		}
		sum := t.sums[labels]
		t.sums[labels] = requestSum{sum.count + 1, sum.took + time.Since(start)}
	})
}

// Traffic adds the requests that t has counted.
func (e *Exposition) Traffic(t *Traffic) {
	const name = "infersweep_http_request_duration_seconds"
	t.mu.Lock()
	defer t.mu.Unlock()
	e.Family(name, "summary", "Requests answered, and the time that they took.")
	for _, labels := range slices.Sorted(maps.Keys(t.sums)) {
		e.Sample(name+"_count"+labels, t.sums[labels].count)
		e.Sample(name+"_sum"+labels, t.sums[labels].took.Seconds())
	}
}
