package server

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/infersweep/infersweep/internal/report/store"
)

type healthy struct {
	Status string `json:"status"`
}

func (s *site) health(_ http.ResponseWriter, r *http.Request) (any, error) {
	if err := s.store.Read(r.Context(), func(*store.Reader) error { return nil }); err != nil {
		s.log.Error("check the store", "error", err)
		return nil, apiError{http.StatusServiceUnavailable, "The store cannot be read"}
	}
	return healthy{"ok"}, nil
}

// traffic sums up requests by their labels. A route is named by its pattern, so
// no client can add a series.
type traffic struct {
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

func (t *traffic) count(next http.Handler) http.Handler {
	t.sums = map[string]requestSum{}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, out := time.Now(), &statusWriter{w, http.StatusOK}
		next.ServeHTTP(out, r)
		labels := fmt.Sprintf(`{route=%q,code="%d"}`, r.Pattern, out.status)
		t.mu.Lock()
		defer t.mu.Unlock()
		sum := t.sums[labels]
		t.sums[labels] = requestSum{sum.count + 1, sum.took + time.Since(start)}
	})
}

// An exposition is text in Prometheus's format.
type exposition []byte

func (e exposition) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = w.Write(e)
}

func (e *exposition) family(name, kind, help string) {
	*e = fmt.Appendf(*e, "# HELP infersweep_%s %s\n# TYPE infersweep_%[1]s %[3]s\n", name, help, kind)
}

func (e *exposition) sample(series string, value any) {
	*e = fmt.Appendf(*e, "infersweep_%s %v\n", series, value)
}

func (s *site) prometheus(_ http.ResponseWriter, request *http.Request) (any, error) {
	var e exposition
	ctx := request.Context()
	err := s.store.Read(ctx, func(r *store.Reader) error {
		counts, err := r.CountRuns(ctx)
		if err != nil {
			return err
		}
		e.family("runs", "gauge", "Runs in the store. Staged ones count as unofficial.")
		e.sample(`runs{standing="official"}`, counts.Official)
		e.sample(`runs{standing="unofficial"}`, counts.Unofficial)
		e.sample(`runs{standing="withdrawn"}`, counts.Withdrawn)
		run, found, err := r.NewestRun(ctx)
		if found {
			e.family("newest_run_timestamp_seconds", "gauge", "The time of the newest run that is shown.")
			e.sample("newest_run_timestamp_seconds", run.When().Unix())
		}
		return err
	})
	if s.metrics != nil {
		for _, m := range s.metrics() {
			e.family(m.Name, m.Kind, m.Help)
			e.sample(m.Name, m.Value)
		}
	}
	s.traffic.mu.Lock()
	defer s.traffic.mu.Unlock()
	e.family("http_request_duration_seconds", "summary", "Requests answered, and the time that they took.")
	for _, labels := range slices.Sorted(maps.Keys(s.traffic.sums)) {
		e.sample("http_request_duration_seconds_count"+labels, s.traffic.sums[labels].count)
		e.sample("http_request_duration_seconds_sum"+labels, s.traffic.sums[labels].took.Seconds())
	}
	return e, err
}
