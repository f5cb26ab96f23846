package load

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

// A Server is where a point is sent. It may hold secrets, and is never stored.
type Server struct {
	// BaseURL may end in a slash, in /v1 or in the endpoint itself.
	BaseURL string
	Header  http.Header
}

// locate returns the server's root, and the path of the endpoint below it.
func (s Server) locate(endpoint string) (*url.URL, string, error) {
	base := strings.TrimSpace(s.BaseURL)
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	root, err := url.Parse(base)
	if err != nil || root.Hostname() == "" || root.Scheme != "http" && root.Scheme != "https" {
		// The URL stays out of the error, since it may hold a password.
		return nil, "", diag.WithFix(errors.New("the base URL is not an http or https address"), "write it as http://HOST:PORT")
	}
	// Upstream's sweeps name this machine as 0.0.0.0, which would be handed to a proxy.
	if root.Hostname() == "0.0.0.0" {
		root.Host = strings.Replace(root.Host, "0.0.0.0", "127.0.0.1", 1)
	}
	endpoint = "/" + strings.TrimLeft(endpoint, "/")
	root.Path, root.RawPath = apiPath(strings.TrimRight(root.Path, "/")), ""
	if strings.HasPrefix(endpoint, "/v1/") || strings.HasSuffix(endpoint, "_profile") {
		root.Path = strings.TrimSuffix(root.Path, "/v1")
	}
	return root, endpoint, nil
}

// apiPath returns what comes before the route in an endpoint's path.
func apiPath(path string) string {
	if api, ok := strings.CutSuffix(path, "/completions"); ok {
		return strings.TrimSuffix(api, "/chat")
	}
	return path
}

// Validate refuses a base URL that is no address.
func (s Server) Validate() error {
	_, _, err := s.locate("")
	return err
}

// Root returns the server's address without /v1 or a route. It may hold secrets.
func (s Server) Root() (*url.URL, error) {
	root, _, err := s.locate("/v1/")
	return root, err
}

// NamesChatRoute reports whether the base URL ends in the chat route.
func (s Server) NamesChatRoute() bool {
	path, _, _ := strings.Cut(s.BaseURL, "?")
	return isChatPath(strings.TrimRight(path, "/"))
}

// URL returns the whole address of an endpoint, which may hold secrets.
func (s Server) URL(endpoint string) (string, error) {
	u, endpoint, err := s.locate(endpoint)
	if err != nil {
		return "", err
	}
	path, query, _ := strings.Cut(endpoint, "?")
	u.Path, u.RawQuery = u.Path+path, cmp.Or(query, u.RawQuery)
	return u.String(), nil
}

// Connect returns a client with n open connections.
func (s Server) Connect(ctx context.Context, endpoint string, cfg stream.Config, n int) (*stream.Client, error) {
	var err error
	if cfg.URL, err = s.URL(endpoint); err != nil {
		return nil, err
	}
	cfg.Header = s.Header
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
	client, err := s.Connect(ctx, "", stream.Config{}, 1)
	if err == nil {
		client.Close()
	}
	return err
}

// Proxy returns the host of the proxy that the environment puts before the server, or "".
func (s Server) Proxy() string {
	if root, _, err := s.locate(""); err == nil {
		if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: root}); proxy != nil {
			return proxy.Host
		}
	}
	return ""
}

// A Model is one that a server lists.
type Model struct {
	ID    string
	Owner string `json:"owned_by"`
}

// Simulated reports whether the model is that of infersweep's simulated engine.
func (m Model) Simulated() bool { return m.Owner == "simulated" }

// Models asks for the models that the server has beside this endpoint. There is at least one.
func (s Server) Models(ctx context.Context, endpoint string) ([]Model, error) {
	const limit = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	route := apiPath(cmp.Or(endpoint, "/v1")) + "/models"
	answer, err := s.call(ctx, http.MethodGet, route, nil)
	if err != nil {
		return nil, diag.WithFix(fmt.Errorf("ask the server for its model: %w", err), "%s", cmp.Or(diag.Fix(err), "name the model with --model"))
	}
	var list struct{ Data []Model }
	_ = json.Unmarshal(answer, &list) // any other answer lists no model
	models := slices.DeleteFunc(list.Data, func(m Model) bool { return m.ID == "" })
	if len(models) == 0 {
		return nil, diag.WithFix(fmt.Errorf("the server lists no model at %s", route), "name the model with --model")
	}
	return models, nil
}

// AssumeModel returns the first model that the server lists, and the words that
// tell the user of that choice.
func (s Server) AssumeModel(ctx context.Context, endpoint string) (model, said string, err error) {
	models, err := s.Models(ctx, endpoint)
	if err != nil {
		return "", "", err
	}
	which := "the server's only one"
	if len(models) > 1 {
		which = fmt.Sprintf("the first of the server's %d", len(models))
	}
	return models[0].ID, fmt.Sprintf("the model %s, %s", diag.Printable(models[0].ID), which), nil
}

// call makes a small request that is not timed, and returns the answer.
func (s Server) call(ctx context.Context, method, route string, body []byte) ([]byte, error) {
	const largest = 8 << 20
	address, err := s.URL(route)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	for name, values := range s.Header {
		req.Header[http.CanonicalHeaderKey(name)] = values
	}
	req.Host, req.Close = req.Header.Get("Host"), true
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, route, errors.Unwrap(err)) // without the URL and its secrets
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		return io.ReadAll(io.LimitReader(resp.Body, largest))
	}
	err = fmt.Errorf("%s %s: the server answered %d %s", method, route, resp.StatusCode, http.StatusText(resp.StatusCode))
	if resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden {
		return nil, diag.WithFix(err, "put a valid API key in OPENAI_API_KEY")
	}
	return nil, err
}
