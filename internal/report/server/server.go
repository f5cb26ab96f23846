// Package server serves a store over HTTP: the dashboard, and JSON under /api/v1.
// It only reads, unless it is given a token for pushes. [Access] says whom it answers.
//
// Routes that upstream has keep its parameters, shapes and statuses; our keys
// stand beside its own. Frontiers are computed here, and the page only draws.
// A route is one entry of the table in routes.go, which also describes it.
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

	"github.com/infersweep/infersweep/internal/base/monitor"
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
	store   *store.Store
	log     *slog.Logger
	token   string
	traffic monitor.Traffic
	pulls   func() []Pull
	metrics func() []Metric
	// description is the OpenAPI document.
	description any
}

// An Option changes what a [Handler] does.
type Option func(*site)

// Handler serves the dashboard and the API. Faults of the store go to log.
func Handler(db *store.Store, log *slog.Logger, options ...Option) http.Handler {
	s := &site{store: db, log: log, description: describe(routes)}
	for _, option := range options {
		option(s)
	}
	mux := http.NewServeMux()
	for _, r := range routes {
		mux.HandleFunc(r.pattern(), func(w http.ResponseWriter, request *http.Request) { s.answer(r, w, request) })
	}
	mux.HandleFunc("GET /api/", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusNotFound, apiError{Text: "Not found"})
	})
	addPages(mux)
	tagged := withETags(mux)
	return gzhttp.GzipHandler(s.traffic.Count(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		if !accessOf(r).admits(r) {
			writeJSON(w, errForeignHost.status, errForeignHost)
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
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, (&url.URL{Path: pages[0], RawQuery: r.URL.RawQuery}).String(), http.StatusFound)
	})
}

// An apiError is a fault in a request, in the words that the API gives.
type apiError struct {
	status int
	Text   string `json:"error"`
}

func (e apiError) Error() string { return e.Text }

func badRequest(text string) error { return apiError{http.StatusBadRequest, text} }

// A rawBody is an answer that is not JSON. It sets its own Content-Type.
type rawBody interface{ write(http.ResponseWriter) }

// answer writes after the read has ended, so a slow client holds no lock.
func (s *site) answer(to route, w http.ResponseWriter, r *http.Request) {
	var body any
	var err error
	if to.serve != nil {
		body, err = to.serve(s, w, r)
	} else {
		params := r.URL.Query()
		for _, name := range to.wildcards() {
			params.Set(name, r.PathValue(name))
		}
		err = s.store.Read(r.Context(), func(reader *store.Reader) (err error) {
			body, err = to.read(withLogAccess(r), reader, params)
			return err
		})
	}
	raw, isRaw := body.(rawBody)
	switch fault, isFault := errors.AsType[apiError](err); {
	case err == nil && isRaw:
		raw.write(w)
	case err == nil:
		writeJSON(w, http.StatusOK, body)
	case isFault:
		writeJSON(w, fault.status, fault)
	case errors.Is(err, store.ErrUnknownRun):
		writeJSON(w, http.StatusNotFound, apiError{Text: "Unknown run"})
	case errors.Is(err, store.ErrNotKept):
		writeJSON(w, http.StatusNotFound, apiError{Text: "Not found"})
	default:
		if r.Context().Err() == nil {
			s.log.Error("answer a request", "route", r.Pattern, "error", err)
		}
		writeJSON(w, http.StatusInternalServerError, apiError{Text: "Internal server error"})
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	data, err := json.Marshal(body)
	if err != nil {
		status = http.StatusInternalServerError
		data, _ = json.Marshal(apiError{Text: "Internal server error: " + err.Error()})
	}
	w.Header().Set("Content-Type", "application/json")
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
