package stream

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/secret"
)

// An endpoint is a checked [Config], with its headers complete.
type endpoint struct {
	Config
	url   *url.URL // without user and password
	proxy *url.URL // nil for none
	host  string   // the Host header
}

var headerName = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")

func newEndpoint(cfg Config, proxyFor func(*http.Request) (*url.URL, error)) (*endpoint, error) {
	// The URL stays out of these errors, since it may hold a password.
	u, err := url.Parse(cfg.URL)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil, diag.WithFix(errors.New("the endpoint's URL is not an http or https address"),
			"write it as http://HOST:PORT/v1/completions")
	}
	e := &endpoint{Config: cfg, url: u}
	e.url.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	if e.Header, err = completeHeader(cfg.Header, u.User); err != nil {
		return nil, err
	}
	e.host = cmp.Or(e.Header.Get("Host"), u.Host)
	e.Header.Del("Host")
	if e.proxy, err = proxyFor(&http.Request{URL: u}); err != nil {
		return nil, diag.WithFix(errors.New("the proxy's address is not a URL"), "correct or unset HTTP_PROXY and HTTPS_PROXY")
	}
	secret.AddHeader(e.Header)
	secret.AddURL(u.String())
	u.User = nil
	return e, nil
}

// CheckHeader refuses a header that cannot be sent.
func CheckHeader(h http.Header) error {
	_, err := completeHeader(h, nil)
	return err
}

func completeHeader(given http.Header, user *url.Userinfo) (http.Header, error) {
	h := http.Header{}
	for name, values := range given {
		if !headerName.MatchString(name) {
			return nil, diag.WithFix(errors.New("a header's name is empty, or holds a space or a separator"),
				"use only letters, digits and dashes in it")
		}
		name = http.CanonicalHeaderKey(name)
		if name == "Content-Length" || name == "Transfer-Encoding" {
			return nil, diag.WithFix(fmt.Errorf("header %s cannot be set", name), "remove it")
		}
		for _, v := range values {
			v = strings.TrimSpace(v)
			if strings.ContainsFunc(v, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
				return nil, diag.WithFix(fmt.Errorf("header %s holds a line break or control character", name), "remove it from the value")
			}
			h.Add(name, v)
		}
	}
	defaults := map[string]string{
		"Content-Type":    "application/json",
		"Accept":          "*/*",
		"Accept-Encoding": "identity", // a compressor holds chunks back
		"User-Agent":      "infersweep",
	}
	if user != nil {
		password, _ := user.Password()
		defaults["Authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
	}
	for name, v := range defaults {
		if h[name] == nil {
			h.Set(name, v)
		}
	}
	return h, nil
}

// address returns the endpoint's host and port.
func (e *endpoint) address() string {
	port := "80"
	if e.url.Scheme == "https" {
		port = "443"
	}
	return net.JoinHostPort(e.url.Hostname(), cmp.Or(e.url.Port(), port))
}
