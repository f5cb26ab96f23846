// Package server serves a store over HTTP, to read only: the dashboard, and
// JSON under /api/v1.
//
// Routes that upstream has keep its parameters, shapes and errors; our keys
// stand beside its own. Frontiers are computed here, and the page only draws.
package server

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/web"
)

// policy lets the page load its own files and nothing else.
const policy = "default-src 'self'; base-uri 'none'; form-action 'none'; object-src 'none'; frame-ancestors 'none'"

// A route answers one request of the API with a value to write as JSON.
type route func(context.Context, *store.Reader, url.Values) (any, error)

var (
	routes = map[string]route{
		"/api/v1/availability": availability,
		"/api/v1/benchmarks":   benchmarks,
		"/api/v1/curves":       curves,
		"/api/v1/best":         best,
		"/api/v1/trend":        trend,
		"/api/v1/compare":      comparison,
		"/api/v1/tco-feed":     tcoFeed,
		"/api/v1/export.csv":   exportCSV,
	}
	// pages all get the same document, whose script draws the one in the address.
	pages = []string{"/inference"}
)

// Handler serves the dashboard and the API. Faults of the store go to log.
func Handler(s *store.Store, log *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	for path, answer := range routes {
		mux.Handle("GET "+path, api(s, answer, log))
	}
	mux.HandleFunc("GET /api/", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusNotFound, apiError{Text: "Not found"})
	})
	files := web.Files()
	for _, path := range pages {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "index.html") })
	}
	mux.HandleFunc("GET /assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		if _, err := fs.Stat(files, r.PathValue("name")); err != nil {
			http.NotFound(w, r)
			return
		}
		http.ServeFileFS(w, r, files, r.PathValue("name"))
	})
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, (&url.URL{Path: pages[0], RawQuery: r.URL.RawQuery}).String(), http.StatusFound)
	})
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		mux.ServeHTTP(w, r)
	}))
}

// An apiError is a fault in a request, in the words that the API gives.
type apiError struct {
	status int
	Text   string `json:"error"`
}

func (e apiError) Error() string { return e.Text }

func badRequest(text string) error { return apiError{http.StatusBadRequest, text} }

func api(s *store.Store, answer route, log *slog.Logger) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The answer is written after the read ends, so a slow client holds no lock.
		var body any
		err := s.Read(r.Context(), func(reader *store.Reader) (err error) {
			body, err = answer(r.Context(), reader, r.URL.Query())
			return err
		})
		rows, isCSV := body.(csvRows)
		switch fault, isFault := errors.AsType[apiError](err); {
		case err == nil && isCSV:
			rows.write(w)
		case err == nil:
			writeJSON(w, http.StatusOK, body)
		case isFault:
			writeJSON(w, fault.status, fault)
		case errors.Is(err, store.ErrUnknownRun):
			writeJSON(w, http.StatusNotFound, apiError{Text: "Unknown run"})
		case r.Context().Err() == nil:
			log.Error("read the store", "route", r.Pattern, "error", err)
			writeJSON(w, http.StatusInternalServerError, apiError{Text: "Internal server error"})
		}
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has gone
}

// Serve answers requests on listener until ctx ends, which is no error.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // a browser's spare connection need not be waited for
	}
	if err := <-ended; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
