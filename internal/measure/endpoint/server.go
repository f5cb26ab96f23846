// Package endpoint holds the rules that bench, replay, eval and the boot probe
// share in speaking to an OpenAI-compatible server: its address, the headers,
// the fields of a body, and when to try again. Package stream sends the requests
// and reads the replies.
package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/spend"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// A Server is where requests go. It may hold secrets, and is never stored.
type Server struct {
	// BaseURL is the server's root, which may end in /v1. One that ends in a
	// route, such as /completions, is used as given. A query is kept.
	BaseURL string
	Header  http.Header
	// Meter is set for a hosted API, and then every request for tokens passes it.
	Meter *spend.Meter
}

// An address is a parsed base URL.
type address struct {
	given *url.URL
	// api is the path before /completions or /models, and root is that less /v1.
	// Both are escaped.
	api, root string
	// route is the usual route that a full route stands for, or "".
	route string
}

func (s Server) address() (address, error) {
	base := strings.TrimSpace(s.BaseURL)
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	u, err := url.Parse(base)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		// The URL stays out of the error, since it may hold a password.
		return address{}, diag.WithFix(errors.New("the base URL is not an http or https address"), "write it as http://HOST:PORT")
	}
	secret.AddURL(u.String())
	// Upstream's sweeps name this machine as 0.0.0.0, which would be handed to a proxy.
	if u.Hostname() == "0.0.0.0" {
		u.Host = strings.Replace(u.Host, "0.0.0.0", "127.0.0.1", 1)
	}
	u.Fragment = ""
	a := address{given: u}
	path := strings.TrimRight(u.EscapedPath(), "/")
	a.api, a.route = cutRoute(path)
	a.api = beside(a.api, a.route)
	a.root = strings.TrimSuffix(a.api, "/v1")
	if a.route == "" {
		a.api = a.root + "/v1"
	}
	return a, nil
}

// at returns the address with another escaped path, which may bring a query of its own.
func (a address) at(path string) *url.URL {
	u := *a.given
	path, query, _ := strings.Cut(path, "?")
	u.Path, u.RawPath, u.RawQuery = path, path, cmp.Or(query, u.RawQuery)
	if plain, err := url.PathUnescape(path); err == nil {
		u.Path = plain
	}
	return &u
}

// Validate refuses a base URL that is no address, and a header that cannot be sent.
func (s Server) Validate() error {
	a, err := s.address()
	if err != nil {
		return err
	}
	return cmp.Or(CheckRoute(a.given.EscapedPath()), stream.CheckHeader(s.Header))
}

// Root returns the server's address without /v1 or a route. It may hold secrets.
func (s Server) Root() (*url.URL, error) {
	a, err := s.address()
	if err != nil {
		return nil, err
	}
	return a.at(a.root), nil
}

// RootURL returns the whole address of a route beside the API, such as /metrics.
func (s Server) RootURL(route string) (string, error) {
	a, err := s.address()
	if err != nil {
		return "", err
	}
	return a.at(a.root + route).String(), nil
}

// URL returns the whole address of a route of the API, which may hold secrets.
// A route below /v1 is found beside the base URL's own, wherever that is.
func (s Server) URL(route string) (string, error) {
	a, err := s.address()
	if err != nil {
		return "", err
	}
	route = "/" + strings.TrimLeft(route, "/")
	if route == a.route {
		return a.given.String(), nil
	}
	if rest, ok := strings.CutPrefix(route, "/v1/"); ok {
		return a.at(a.api + "/" + rest).String(), nil
	}
	base, _ := cutRoute(strings.TrimRight(a.given.EscapedPath(), "/"))
	return a.at(base + route).String(), nil
}

// Connect returns a client for a route of the API, with n open connections.
func (s Server) Connect(ctx context.Context, route string, cfg stream.Config, n int) (*stream.Client, error) {
	if err := s.CheckAPI(cfg.API); err != nil {
		return nil, err
	}
	var err error
	if cfg.URL, err = s.URL(route); err != nil {
		return nil, err
	}
	cfg.Header = s.For(cfg.API).Header
	if s.Meter != nil {
		cfg.Meter = s.Meter
	}
	client, err := stream.New(cfg)
	if err != nil {
		return nil, err
	}
	if err := client.Open(ctx, n); err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

// Reach reports why no connection to the server can be had, if so.
func (s Server) Reach(ctx context.Context) error {
	api, _ := s.NamedAPI()
	client, err := s.Connect(ctx, "", stream.Config{API: api}, 1)
	if err == nil {
		client.Close()
	}
	return err
}

// Proxy returns the host of the proxy that the environment puts before the server, or "".
func (s Server) Proxy() string {
	if root, err := s.Root(); err == nil {
		if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: root}); proxy != nil {
			return proxy.Host
		}
	}
	return ""
}

// Call makes a small request to a route beside the API, such as /health, and
// returns the body of a 200. It is not timed, and has a connection of its own.
func (s Server) Call(ctx context.Context, method, route string, body []byte) ([]byte, error) {
	address, err := s.RootURL(route)
	if err != nil {
		return nil, err
	}
	return s.call(ctx, method, address, body)
}

// A StatusError is an answer to [Server.Call] other than 200.
type StatusError struct {
	Status int
	// Message is the start of the server's own words, without secrets.
	Message string
}

func (e *StatusError) Error() string {
	text := fmt.Sprintf("the server answered %d %s", e.Status, http.StatusText(e.Status))
	if e.Message != "" {
		text += fmt.Sprintf(": %q", e.Message)
	}
	return text
}

func (s Server) call(ctx context.Context, method, address string, body []byte) ([]byte, error) {
	const largest = 16 << 20
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	secret.AddHeader(s.Header)
	req.Header.Set("Content-Type", "application/json")
	for name, values := range s.Header {
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	req.Host, req.Close = req.Header.Get("Host"), true
	what := method + " " + req.URL.EscapedPath()
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		err = fmt.Errorf("%s: %w", what, errors.Unwrap(err)) // without the URL and its secrets
		return nil, diag.WithFix(err, "%s", cmp.Or(stream.ConnectFix(err), "check that the server is running, and its address"))
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, largest))
	if resp.StatusCode == http.StatusOK {
		return answer, err
	}
	message := fmt.Sprintf("%.300s", secret.Hide(stream.ServerMessage(answer)))
	err = fmt.Errorf("%s: %w", what, &StatusError{resp.StatusCode, message})
	if resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden {
		return nil, diag.WithFix(err, "put a valid API key in %s", KeyVariable)
	}
	return nil, err
}
