// Package forge talks to the server that holds a repository's pull requests:
// GitHub or Gitea, which share most routes and differ in details.
//
// There is no default server. A credential goes only to the address that the
// client was given, and never after a redirect or a page link to another one.
package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// The kinds of forge.
const (
	GitHub = "github"
	Gitea  = "gitea"
)

const (
	maxAnswerSize = 64 << 20
	maxPages      = 300
	maxCacheSize  = 64 << 20
	// apiVersion is the version of GitHub's API whose shapes are read.
	apiVersion = "2022-11-28"
)

// Config names a repository, and how to be let in.
type Config struct {
	Kind string
	// API is the root of the REST API: Gitea's ends in /api/v1.
	API string
	// Repository is OWNER/NAME.
	Repository string
	// One of Token and App is set.
	Token string
	App   *App
	// Login is the credential's user, for one that may not ask for it.
	Login string
	// WriteGap is the least time between two writes.
	WriteGap time.Duration
	// Now is the clock; nil is the real one.
	Now func() time.Time
}

// A Client is one repository of a forge. Its calls must not overlap, which is
// also what GitHub asks for.
type Client struct {
	Config
	api  *url.URL
	http *http.Client

	installation installationToken
	lastWrite    time.Time
	// No request is sent before heldUntil. backoff is the last wait that the forge did not name.
	heldUntil time.Time
	backoff   time.Duration
	// cache holds answers by address, since GitHub does not count a 304 against the limit.
	cache     map[string]answer
	cacheSize int
}

type answer struct {
	body       []byte
	etag, next string
}

var repositoryPattern = regexp.MustCompile(`^\w[\w.-]*/\.?\w[\w.-]*$`)

// New checks a config, and sends nothing.
func New(c Config) (*Client, error) {
	api, err := url.Parse(strings.TrimRight(c.API, "/"))
	switch {
	case c.Kind != GitHub && c.Kind != Gitea:
		return nil, fmt.Errorf("the forge is %s or %s, not %q", GitHub, Gitea, c.Kind)
	case err != nil || api.Host == "" || api.User != nil || api.Scheme != "http" && api.Scheme != "https":
		return nil, errors.New("the address of the forge's API must begin with http:// or https://, and hold no login")
	case !repositoryPattern.MatchString(c.Repository):
		return nil, fmt.Errorf("the repository is OWNER/NAME, not %q", c.Repository)
	case (c.Token == "") == (c.App == nil):
		return nil, errors.New("the forge needs either a token or an App")
	case c.App != nil && c.Kind != GitHub:
		return nil, errors.New("only GitHub has Apps")
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	client := &Client{Config: c, api: api, cache: map[string]answer{}}
	client.http = &http.Client{Timeout: time.Minute, CheckRedirect: func(r *http.Request, via []*http.Request) error {
		if len(via) > 5 || !client.owns(r.URL) || r.Method != via[0].Method {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	return client, nil
}

func (c *Client) owns(u *url.URL) bool { return u.Scheme == c.api.Scheme && u.Host == c.api.Host }

// repo returns the path of one of the repository's routes.
func (c *Client) repo(format string, args ...any) string {
	return "/repos/" + c.Repository + fmt.Sprintf(format, args...)
}

// call sends in and reads the answer into out. Either may be nil.
func (c *Client) call(ctx context.Context, method, path string, in, out any) error {
	_, err := c.callAt(ctx, method, c.api.String()+path, in, out)
	return err
}

func (c *Client) callAt(ctx context.Context, method, address string, in, out any) (next string, err error) {
	token, err := c.token(ctx)
	if err != nil {
		return "", err
	}
	next, err = c.send(ctx, token, method, address, in, out)
	if status(err) == http.StatusUnauthorized {
		c.installation.Token = "" // revoked; the next call gets another
		err = diag.WithFix(err, "check the bot's token, or its App's id and key")
	}
	return next, err
}

// pages calls read with each page of a list, until that returns false.
func pages[Page any](ctx context.Context, c *Client, path string, read func(Page) bool) error {
	size := map[string]string{GitHub: "per_page=100", Gitea: "limit=50&page=1"}[c.Kind]
	if strings.Contains(path, "?") {
		size = "&" + size
	} else {
		size = "?" + size
	}
	address := c.api.String() + path + size
	for range maxPages {
		var page Page
		next, err := c.callAt(ctx, http.MethodGet, address, nil, &page)
		if err != nil || !read(page) || next == "" {
			return err
		}
		// A server behind a proxy may not know its own address, so only the path is taken.
		link, err := url.Parse(next)
		if err != nil {
			return fmt.Errorf("GET %s: the link to the next page: %w", path, err)
		}
		address = c.api.Scheme + "://" + c.api.Host + (&url.URL{Path: "/" + strings.TrimLeft(link.Path, "/"), RawQuery: link.RawQuery}).String()
	}
	return fmt.Errorf("GET %s: more than %d pages", path, maxPages)
}

func list[T any](ctx context.Context, c *Client, path string) (all []T, err error) {
	err = pages(ctx, c, path, func(page []T) bool {
		all = append(all, page...)
		return true
	})
	return all, err
}

var nextLink = regexp.MustCompile(`<([^>]*)>;\s*rel="next"`)

func (c *Client) send(ctx context.Context, token, method, address string, in, out any) (next string, err error) {
	request, err := c.request(ctx, token, method, address, in)
	if err != nil {
		return "", err
	}
	what := method + " " + request.URL.Path
	response, err := c.http.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	got := answer{etag: response.Header.Get("ETag")}
	if got.body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerSize)); err != nil {
		return "", fmt.Errorf("%s: %w", what, err)
	}
	if link := nextLink.FindStringSubmatch(response.Header.Get("Link")); link != nil {
		got.next = link[1]
	}
	switch {
	case response.StatusCode == http.StatusNotModified:
		got = c.cache[address]
	case response.StatusCode >= 300:
		return "", c.refusal(what, response, got.body)
	case method == http.MethodGet:
		c.remember(address, got)
	}
	c.backoff = 0
	if out != nil {
		if err := json.Unmarshal(got.body, out); err != nil {
			return "", diag.WithFix(fmt.Errorf("%s: read the answer: %w", what, err), "check that the address is that of the forge's API")
		}
	}
	return got.next, nil
}

// request returns a request once it may be sent.
func (c *Client) request(ctx context.Context, token, method, address string, in any) (*http.Request, error) {
	if c.Now().Before(c.heldUntil) {
		return nil, &LimitError{c.heldUntil}
	}
	var body []byte
	if in != nil {
		body, _ = json.Marshal(in) // plain data
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + token}, "User-Agent": {"infersweep"}, "Content-Type": {"application/json"},
		"Accept": {"application/vnd.github+json"}, "X-Github-Api-Version": {apiVersion},
	}
	if known, ok := c.cache[address]; ok && method == http.MethodGet {
		request.Header.Set("If-None-Match", known.etag)
	}
	if method != http.MethodGet {
		select {
		case <-time.After(c.WriteGap - time.Since(c.lastWrite)):
			c.lastWrite = time.Now()
		case <-ctx.Done():
		}
	}
	return request, nil
}

func (c *Client) remember(address string, got answer) {
	c.cacheSize -= len(c.cache[address].body)
	delete(c.cache, address)
	if c.cacheSize > maxCacheSize {
		c.cache, c.cacheSize = map[string]answer{}, 0
	}
	// A full page keeps its tag when a next page appears, and a 304 would hide that one.
	var items []json.RawMessage
	if full := json.Unmarshal(got.body, &items) == nil && len(items) >= 100; got.etag != "" && (!full || got.next != "") {
		c.cache[address], c.cacheSize = got, c.cacheSize+len(got.body)
	}
}

// refusal tells a rate limit from other errors, by the rules of GitHub's
// "Best practices for using the REST API".
func (c *Client) refusal(what string, response *http.Response, body []byte) error {
	var said struct{ Message string }
	if json.Unmarshal(body, &said) != nil || said.Message == "" {
		said.Message = http.StatusText(response.StatusCode)
	}
	seconds, noWait := strconv.Atoi(response.Header.Get("Retry-After"))
	reset, noReset := strconv.ParseInt(response.Header.Get("X-Ratelimit-Reset"), 10, 64)
	refused := &RefusedError{what, response.StatusCode, diag.Printable(fmt.Sprintf("%.300s", said.Message))}
	var wait time.Duration
	switch {
	case refused.Status != http.StatusForbidden && refused.Status != http.StatusTooManyRequests:
		return refused
	case noWait == nil:
		wait = time.Duration(seconds) * time.Second
	case noReset == nil && response.Header.Get("X-Ratelimit-Remaining") == "0":
		wait = time.Unix(reset, 0).Sub(c.Now())
	case refused.Status == http.StatusTooManyRequests || strings.Contains(strings.ToLower(said.Message), "rate limit"):
		c.backoff = min(max(2*c.backoff, time.Minute), time.Hour)
		wait = c.backoff
	default:
		return refused
	}
	c.heldUntil = c.Now().Add(min(max(wait, time.Second), time.Hour))
	return &LimitError{c.heldUntil}
}
