// Package server serves a store over HTTP: the dashboard, and JSON under /api/v1.
// It only reads, unless it is given a token for pushes. [Access] says whom it answers.
//
// Routes that upstream has keep its parameters, shapes and statuses; our keys
// stand beside its own. Frontiers are computed here, and the page only draws.
// A route is a typed function, listed in routes.go. Its types give the OpenAPI
// description, and that gives the page's TypeScript types.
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

	"github.com/danielgtaylor/huma/v2"
	"github.com/klauspost/compress/gzhttp"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/report/store"
	"github.com/infersweep/infersweep/web"
)

// policy lets the page load its own files and nothing else. A chart becomes a PNG
// by way of a data URL.
const policy = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; object-src 'none'; frame-ancestors 'none'"

// pages all get the same document, whose script draws the one in the address.
var pages = []string{"/inference", "/calculator", "/historical", "/evaluation", "/reliability", "/runs", "/runs/{id}", "/pulls"}

type site struct {
	store *store.Store
	log   *slog.Logger
	mux   *http.ServeMux
	api   huma.API
	// metrics holds the series that outlast one scrape.
	metrics *prometheus.Registry

	// Options set these.
	token        string
	pulls        func() OpenPulls
	extraMetrics func() []Metric
}

// An Option changes what a [Handler] does.
type Option func(*site)

func newSite(db *store.Store, log *slog.Logger, options []Option) *site {
	mux := http.NewServeMux()
	s := &site{store: db, log: log, mux: mux, api: newAPI(mux), metrics: prometheus.NewRegistry()}
	s.addRoutes()
	for _, option := range options {
		option(s)
	}
	completeSchemas(s.schemas())
	return s
}

// Handler serves the dashboard and the API. Faults of the store go to log.
func Handler(db *store.Store, log *slog.Logger, options ...Option) http.Handler {
	s := newSite(db, log, options)
	s.mux.HandleFunc("GET /api/", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, errNotFound.status, errNotFound)
	})
	addPages(s.mux)
	tagged := withETags(s.mux)
	return gzhttp.GzipHandler(s.instrument(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		if !accessOf(r).admits(r) {
			writeJSON(w, errForeignHost.status, errForeignHost)
			return
		}
		if name := repeatedParam(r); name != "" {
			writeJSON(w, http.StatusBadRequest, badRequest(name+" is given more than once: give it once, and a list with commas"))
			return
		}
		tagged.ServeHTTP(w, r)
	})))
}

func addPages(mux *http.ServeMux) {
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
	mux.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) { serveNoSuchPage(w, files) })
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, (&url.URL{Path: pages[0], RawQuery: r.URL.RawQuery}).String(), http.StatusFound)
	})
}

// serveNoSuchPage gives the document, whose script says so below the navigation.
func serveNoSuchPage(w http.ResponseWriter, files fs.FS) {
	page, _ := fs.ReadFile(files, "index.html") // it is embedded
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(http.StatusNotFound)
	_, _ = w.Write(page) // fails only when the client has gone
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	data, err := json.Marshal(body)
	if err != nil {
		status = http.StatusInternalServerError
		data, _ = json.Marshal(apiError{Text: "Internal server error: " + err.Error()})
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_, _ = w.Write(append(secret.HideKnownInJSON(data), '\n')) // fails only when the client has gone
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
