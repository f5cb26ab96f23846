package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
	"time"
)

// phaseHeader tells an engine which part of a request is its own.
const phaseHeader = "X-Infersweep-Phase"

const prefillPhase, decodePhase = "prefill", "decode"

// The policies of a [Router].
const (
	RoundRobin = "round-robin"
	// Skewed gives the first worker four requests of five.
	Skewed = "skewed"
)

// takePhase makes s the part of its request that a router has asked for.
func (s *sequence) takePhase(h http.Header) {
	switch h.Get(phaseHeader) {
	case prefillPhase:
		s.want = 1
	case decodePhase:
		s.transferred = true
	}
}

// A Router spreads requests over simulated engines. With prefill workers, each
// request goes to one of those first, and its cache then moves in no time.
type Router struct {
	workers, prefill []*url.URL
	policy           string
	transport        http.RoundTripper
	requests         atomic.Int64
}

// NewRouter takes the URLs of the engines. transport may be nil.
func NewRouter(workers, prefill []string, policy string, transport http.RoundTripper) (*Router, error) {
	if len(workers) == 0 {
		return nil, errors.New("a router needs a --worker")
	}
	if transport == nil {
		transport = &http.Transport{MaxIdleConnsPerHost: 4096}
	}
	var all []*url.URL
	for _, address := range slices.Concat(workers, prefill) {
		u, err := url.Parse(address)
		if err != nil || u.Scheme != "http" || u.Host == "" {
			return nil, fmt.Errorf("%.100q is not an address such as http://127.0.0.1:8001", address)
		}
		all = append(all, u)
	}
	return &Router{workers: all[:len(workers)], prefill: all[len(workers):], policy: policy, transport: transport}, nil
}

// Serve answers on l until ctx ends.
func (r *Router) Serve(ctx context.Context, l net.Listener) error {
	server := &http.Server{Handler: r, ReadHeaderTimeout: time.Hour}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(l); ctx.Err() == nil {
		return err
	}
	return nil
}

// pick returns the worker of request n, counted from 0.
func (r *Router) pick(workers []*url.URL, n int) *url.URL {
	const turn = 5
	switch {
	case r.policy != Skewed || len(workers) == 1:
		return workers[n%len(workers)]
	case n%turn > 0:
		return workers[0]
	}
	return workers[1+n/turn%(len(workers)-1)]
}

func (r *Router) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	fail := func(w http.ResponseWriter, status int, err error) {
		w.Header().Set(Header, "1")
		refuse(w, status, err.Error())
	}
	if in.URL.Path == "/metrics" {
		fail(w, http.StatusNotFound, errors.New("each worker has its own metrics"))
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, in.Body, maxBodyBytes))
	if err != nil {
		fail(w, http.StatusBadRequest, err)
		return
	}
	n, phase := 0, ""
	if in.Method == http.MethodPost {
		n = int(r.requests.Add(1) - 1)
	}
	if in.Method == http.MethodPost && len(r.prefill) > 0 {
		phase = decodePhase
		if err := r.prefillOn(r.pick(r.prefill, n), in, body); err != nil {
			fail(w, http.StatusBadGateway, err)
			return
		}
	}
	proxy := httputil.ReverseProxy{
		Transport: r.transport, FlushInterval: -1,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, http.StatusBadGateway, err) },
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(r.pick(r.workers, n))
			p.Out.Header.Set(phaseHeader, phase)
			p.Out.Body = io.NopCloser(bytes.NewReader(body))
		},
	}
	proxy.ServeHTTP(w, in)
}

// prefillOn waits for a prefill worker's one token. A request that it refuses is refused by the next worker too.
func (r *Router) prefillOn(worker *url.URL, in *http.Request, body []byte) error {
	out, err := http.NewRequestWithContext(in.Context(), http.MethodPost, worker.JoinPath(in.URL.Path).String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	out.Header.Set(phaseHeader, prefillPhase)
	response, err := r.transport.RoundTrip(out)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
