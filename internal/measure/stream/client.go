// Package stream sends requests to an OpenAI-compatible endpoint and times the
// replies.
//
// An event is one server-sent data event. A chunk is an event with output:
// text, reasoning or a tool call. On completions an empty text is a chunk too,
// as a token may be half a character. An empty event that gives the finish
// reason is a chunk only if the server's usage shows that it held a token.
//
// A request's clock starts at its write, on a connection that is already open.
// On Linux, plain HTTP takes the tuned path: epoll loops read into one buffer
// each, and a chunk's time is the kernel's receive time. TLS, proxies, HTTP/2
// and other systems take the portable path through net/http, where it is the
// clock at the read. Both feed one scanner, which works in place.
//
// A request that the server may have begun is never sent again, and redirects
// are not followed. A response is refused past 64 KiB of head, 16 MiB in one
// event or unstreamed body, 1 GiB in all, or 64 levels of JSON.
package stream

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// A Config describes an endpoint and how to read its replies.
type Config struct {
	// URL is the whole address, such as http://localhost:8000/v1/completions.
	URL string
	// Chat says that the endpoint speaks chat completions.
	Chat bool
	// Header goes with every request. Values of headers named like a credential
	// (Authorization, X-Api-Key and so on) are removed from every message.
	Header http.Header
	// IdleTimeout is the longest wait for the first or the next event, or 0 for
	// no limit. Keep-alive comments do not count: a hung engine sends them too.
	IdleTimeout time.Duration
	// KeepText fills in Reply.Text and Reply.Reasoning.
	KeepText bool
	// TLS is for https; nil trusts the system's certificates.
	TLS *tls.Config
}

// A Client sends requests to one endpoint, each on a connection of its own
// that later requests reuse. Its methods may be called from many goroutines.
type Client struct {
	endpoint *endpoint
	path     path
	chunks   atomic.Int64
	// noReuse is set once the server has dropped a request on a kept connection.
	noReuse atomic.Bool

	mu     sync.Mutex
	idle   []conn
	all    map[conn]struct{}
	closed bool
}

// A path opens connections of one kind: tuned or portable.
type path interface {
	dial(ctx context.Context) (conn, error)
	// close is called once, after every connection is closed.
	close()
}

// A conn carries one request at a time.
type conn interface {
	// exchange sends body and waits for the reply. If unsent is true, the
	// connection was closed and the server cannot have begun the request.
	exchange(ctx context.Context, body []byte, extra http.Header) (r Reply, unsent bool)
	// open reports whether the connection can take a request, as far as we know.
	open() bool
	// close cancels a request in flight. It may be called at any time, and twice.
	close()
}

var errClosed = errors.New("the client is closed")

// New checks cfg and returns a client with no connections yet. It honours
// HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
func New(cfg Config) (*Client, error) {
	return newClient(cfg, http.ProxyFromEnvironment, newTunedPath)
}

func newClient(cfg Config, proxyFor func(*http.Request) (*url.URL, error), plain func(*Client) (path, error)) (*Client, error) {
	e, err := newEndpoint(cfg, proxyFor)
	if err != nil {
		return nil, err
	}
	c := &Client{endpoint: e, all: map[conn]struct{}{}}
	if e.url.Scheme == "http" && e.proxy == nil {
		c.path, err = plain(c)
	} else {
		c.path, err = newPortablePath(c)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Open opens connections until n are idle, so that no request waits for one.
// Call it again after a pause: servers close idle connections within seconds.
func (c *Client) Open(ctx context.Context, n int) error {
	// More at once would overflow a small listen queue, which costs a second.
	const atOnce = 32
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(atOnce)
	for missing := n - c.pruneIdle(); missing > 0; missing-- {
		g.Go(func() error {
			cn, err := c.dial(ctx)
			if err == nil {
				c.release(cn)
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		r := c.endpoint.unconnected(err)
		return r.Err()
	}
	return nil
}

// Do posts body, a JSON request, and returns when the reply is over or ctx
// ends. It does not keep body. With no idle connection it opens one first.
func (c *Client) Do(ctx context.Context, body []byte) Reply { return c.DoWith(ctx, body, nil) }

// DoWith is Do with headers for this request alone, under names that the
// client's own do not have.
func (c *Client) DoWith(ctx context.Context, body []byte, extra http.Header) Reply {
	for ctx.Err() == nil {
		var connect time.Duration
		cn := c.takeIdle()
		fresh := cn == nil
		if fresh {
			began := time.Now()
			var err error
			if cn, err = c.dial(ctx); err != nil {
				if ctx.Err() != nil {
					break
				}
				return c.endpoint.unconnected(err)
			}
			connect = time.Since(began)
		}
		r, unsent := cn.exchange(ctx, body, extra)
		if !fresh && !unsent && r.Outcome == CutOff && r.Status == 0 {
			c.noReuse.Store(true)
		}
		if c.noReuse.Load() {
			cn.close()
		}
		c.release(cn)
		if !unsent || fresh {
			r.Connect = connect
			c.endpoint.explain(&r)
			return r
		}
	}
	now := time.Now()
	return Reply{Outcome: Cancelled, Message: cancelledMessage, Start: now, End: now}
}

// Chunks returns how many chunks have come so far, over all requests. It is
// cheap enough for a progress display.
func (c *Client) Chunks() int64 { return c.chunks.Load() }

// Close cancels the requests in flight and closes every connection.
func (c *Client) Close() {
	c.mu.Lock()
	all, closed := c.all, c.closed
	c.all, c.idle, c.closed = nil, nil, true
	c.mu.Unlock()
	if closed {
		return
	}
	for cn := range all {
		cn.close()
	}
	c.path.close()
}

func (c *Client) dial(ctx context.Context) (conn, error) {
	const limit = 30 * time.Second
	c.mu.Lock()
	closed := c.closed
	c.mu.Unlock()
	if closed {
		return nil, errClosed
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cn, err := c.path.dial(ctx)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		cn.close()
		return nil, errClosed
	}
	c.all[cn] = struct{}{}
	return cn, nil
}

// takeIdle returns the connection that has been idle longest, or nil.
func (c *Client) takeIdle() conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idle) == 0 {
		return nil
	}
	cn := c.idle[0]
	c.idle[0], c.idle = nil, c.idle[1:]
	return cn
}

func (c *Client) release(cn conn) {
	open := cn.open()
	if !open {
		cn.close()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if open && !c.closed {
		c.idle = append(c.idle, cn)
	} else {
		delete(c.all, cn)
	}
}

// pruneIdle drops the idle connections that the server has closed, and returns
// how many are left.
func (c *Client) pruneIdle() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	left := c.idle[:0]
	for _, cn := range c.idle {
		if cn.open() {
			left = append(left, cn)
		} else {
			cn.close()
			delete(c.all, cn)
		}
	}
	c.idle = left
	return len(left)
}
