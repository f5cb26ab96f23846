package sim

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// A Server is a simulated engine's HTTP interface.
type Server struct {
	config  Config
	engine  *engine
	mux     *http.ServeMux
	readyAt time.Time
	died    chan error // holds the first fatal fault

	requests, inFlight atomic.Int64
	mu                 sync.Mutex // guards the log and the totals
	total              struct{ prompt, cached, completion int }
}

// connKey finds a request's connection in its context.
type connKey struct{}

// New starts the engine's boot.
func New(c Config) (*Server, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	s := &Server{config: c, engine: newEngine(c), mux: http.NewServeMux(), readyAt: time.Now().Add(c.BootTime), died: make(chan error, 1)}
	s.mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	s.mux.HandleFunc("GET /metrics", s.metrics)
	s.mux.HandleFunc("GET /v1/models", s.models)
	for _, route := range []string{completionsRoute, chatRoute, responsesRoute, messagesRoute} {
		s.mux.HandleFunc("POST "+route, s.generate)
	}
	for _, route := range []string{embeddingsRoute, "/rerank", "/v1/rerank", "/v2/rerank"} {
		s.mux.HandleFunc("POST "+route, s.pool)
	}
	s.mux.HandleFunc("POST /reset_prefix_cache", s.resetCache)
	s.mux.HandleFunc("POST /start_profile", s.startProfile)
	s.mux.HandleFunc("POST /stop_profile", s.stopProfile)
	return s, nil
}

// Serve answers on l until ctx ends, or until a fault kills the engine, which
// is then the error.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	if s.config.Faults.ExitAtBoot {
		defer time.AfterFunc(time.Until(s.readyAt), func() { s.die("out of memory while loading the weights") }).Stop()
	}
	server := &http.Server{Handler: s, ReadHeaderTimeout: time.Hour}
	if s.config.Log != nil {
		l = stampArrivals(l)
		server.ConnContext = withSocket
	}
	if s.config.TLS != nil {
		l = tls.NewListener(l, s.config.TLS)
	}
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(l) }()
	var fault error
	select {
	case <-ctx.Done():
	case fault = <-s.died:
	case err := <-stopped:
		return err
	}
	err := server.Close()
	<-stopped
	return errors.Join(fault, err)
}

func withSocket(ctx context.Context, c net.Conn) context.Context {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	return context.WithValue(ctx, connKey{}, c)
}

func (s *Server) die(why string) {
	select {
	case s.died <- errors.New("simulated fault: " + why):
	default:
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set(Header, "1")
	if f := s.config.Faults; f.NeverReady || f.ExitAtBoot || time.Now().Before(s.readyAt) {
		refuse(w, http.StatusServiceUnavailable, "the model is loading")
		return
	}
	s.mux.ServeHTTP(w, r)
}

func (s *Server) generate(w http.ResponseWriter, r *http.Request) {
	req, seq, err := s.config.parse(r.URL.Path, http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if err != nil {
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	out := reply{w: w, config: &s.config, chat: r.URL.Path == chatRoute, received: arrival(r.Context()), finish: "length"}
	out.ID, out.PromptTokens, out.ReceivedUnixNano = s.requests.Add(1), seq.prompt, out.received.UnixNano()
	out.Route, out.Images = r.URL.Path, req.images
	s.inFlight.Add(1)
	defer s.inFlight.Add(-1)

	switch f := s.config.Faults; {
	case !s.admit(w, r, out.ID):
		return
	case every(f.ErrorEvery, out.ID), every(f.CutEvery, out.ID):
		seq.want, out.finish = (seq.want+1)/2, ""
	case every(f.ShortEvery, out.ID):
		seq.want, out.finish = (seq.want+1)/2, "stop"
	}

	if out.chat && req.wantsContent() {
		_ = out.content(req, seq.want) // it fails only if the client has left
		return
	}
	seq.takePhase(r.Header)
	g := s.engine.start(seq, out.received)
	switch {
	case !req.Stream:
		err = out.whole(r.Context(), g, seq.want)
	case typed(out.Route):
		err = out.typedStream(r.Context(), g, seq.want)
	default:
		err = out.stream(r.Context(), g, seq.want, req.StreamOptions.IncludeUsage)
	}
	if err == nil { // otherwise the client has left
		s.record(out.Served)
	}
}

// admit reports whether a request is served, or meets a fault before any work.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, id int64) bool {
	switch f := s.config.Faults; {
	case after(f.CrashAfter, id):
		s.die(fmt.Sprintf("illegal memory access after %d requests", f.CrashAfter))
		panic(http.ErrAbortHandler)
	case after(f.HangAfter, id):
		<-r.Context().Done()
		return false
	case every(f.RejectEvery, id):
		refuse(w, http.StatusTooManyRequests, "simulated fault: too many requests")
		return false
	}
	return true
}

func (s *Server) record(served Served) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total.prompt += served.PromptTokens
	s.total.cached += served.CachedTokens
	s.total.completion += served.CompletionTokens
	if s.config.Log == nil {
		return
	}
	if err := json.NewEncoder(s.config.Log).Encode(served); err != nil {
		s.die("write the log: " + err.Error())
	}
}

func (s *Server) resetCache(http.ResponseWriter, *http.Request) {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	s.engine.batch.cache.reset()
}

func (s *Server) models(w http.ResponseWriter, _ *http.Request) {
	model := map[string]any{"id": s.config.Model, "object": "model", "owned_by": "simulated"}
	if s.config.MaxModelLen > 0 {
		model["max_model_len"] = s.config.MaxModelLen
	}
	answer(w, http.StatusOK, map[string]any{"object": "list", "data": []any{model}})
}

func refuse(w http.ResponseWriter, status int, message string) {
	answer(w, status, map[string]any{"error": map[string]any{"message": message, "code": status}})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has left
}
