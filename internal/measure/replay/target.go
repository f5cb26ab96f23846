package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/hub"
	"github.com/infersweep/infersweep/internal/base/secret"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
)

// A Target is the server to replay against, and the routes of its metrics.
type Target struct {
	endpoint.Server
	Metrics []telemetry.Route
}

// NewTarget reads the server's own /metrics, and more routes written as
// [ROLE=]URL. One that is on the server takes the place of its /metrics, so that
// it is not counted twice. The server's credentials go only to the server.
func NewTarget(server endpoint.Server, more []string) (Target, error) {
	address, err := server.RootURL("/metrics")
	if err != nil {
		return Target{}, err
	}
	t := Target{Server: server}
	replaced := false
	for _, text := range more {
		route := telemetry.Route{URL: text}
		if role, rest, _ := strings.Cut(text, "="); role == model.RolePrefill || role == model.RoleDecode {
			route = telemetry.Route{URL: rest, Role: role}
		}
		if u, err := url.Parse(route.URL); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return t, diag.WithFix(errors.New("a metrics URL is not an http or https address"), "write it as [prefill=|decode=]http://HOST:PORT/metrics")
		}
		secret.AddURL(route.URL)
		if origin(route.URL) == origin(address) {
			route.Header, replaced = server.Header, true
		}
		if !slices.ContainsFunc(t.Metrics, func(r telemetry.Route) bool { return r.URL == route.URL }) {
			t.Metrics = append(t.Metrics, route)
		}
	}
	if !replaced {
		isRouter := t.Metrics != nil
		t.Metrics = append(t.Metrics, telemetry.Route{URL: address, Header: server.Header, Optional: isRouter})
	}
	return t, nil
}

// origin names the server of a URL, however that is spelled.
func origin(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	host := strings.ToLower(u.Hostname())
	if host == "localhost" {
		host = "127.0.0.1"
	}
	usualPort := "80"
	if u.Scheme == "https" {
		usualPort = "443"
	}
	return u.Scheme + "://" + net.JoinHostPort(host, cmp.Or(u.Port(), usualPort))
}

// PrepareFor is [Prepare] for a spec that may lack its model and its tokenizer.
// It says what it assumed.
func PrepareFor(ctx context.Context, s Spec, server endpoint.Server, assumed func(string)) (*Plan, error) {
	if proxy := server.Proxy(); proxy != "" {
		assumed(fmt.Sprintf("the environment's proxy %s, whose delay is in every figure (NO_PROXY)", proxy))
	}
	if s.Model == "" {
		model, said, err := server.AssumeModel(ctx, "")
		if err != nil {
			return nil, err
		}
		s.Model = model
		assumed(said + " (--model)")
	}
	if s.Tokenizer != "" {
		return Prepare(ctx, s)
	}
	why := "the model has none here or on the Hub"
	s.Tokenizer = s.Model
	if mayHaveTokenizer(ctx, s.Model, server) {
		p, err := Prepare(ctx, s)
		if !errors.Is(err, errTokenizer) || ctx.Err() != nil {
			return p, err
		}
		why = diag.Printable(err.Error())
	}
	s.Tokenizer = prompts.NoTokenizer
	assumed("common words as tokens (--tokenizer): " + why)
	return Prepare(ctx, s)
}

// mayHaveTokenizer is false for a name that only the server knows.
func mayHaveTokenizer(ctx context.Context, model string, server endpoint.Server) bool {
	if info, err := os.Stat(model); err == nil {
		return info.IsDir()
	}
	if !strings.Contains(model, "/") || !hub.IsID(model) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	models, err := server.Models(ctx, "")
	return err != nil || !models[0].Simulated()
}
