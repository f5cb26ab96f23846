// Package stream sends requests to an OpenAI-compatible endpoint and times the
// replies.
//
// An event is one server-sent data event. A chunk is an event that holds
// tokens: text, reasoning or a tool call. An event without any is a chunk if the
// server's count of tokens shows that it held one, as for half a character or a
// special token. The count is also checked against the text; see [Audit].
//
// A request's clock starts at its write, on a connection that is already open.
// On Linux, HTTP/1.1 takes the tuned path, with or without TLS: epoll loops read
// into one buffer each, and a chunk's time is the kernel's receive time. Proxies,
// servers with only HTTP/2, and other systems take the portable path through
// net/http, where it is the clock at the read. Both feed one scanner, which works
// in place.
//
// A request is sent again, once, only if a kept connection closes before any
// byte of its reply. Redirects are not followed. A response is refused past
// 64 KiB of head, 16 MiB in one event or unstreamed body, 128 MiB of embeddings,
// 1 GiB in all, or 64 levels of JSON.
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
	// API is what the endpoint speaks.
	API API
	// Header goes with every request. Credentials in it and in the URL become
	// known to package secret, and are removed from every message.
	Header http.Header
	// IdleTimeout is the longest wait for the first or the next event, or 0 for
	// no limit. Keep-alive comments do not count: a hung engine sends them too.
	IdleTimeout time.Duration
	// KeepText fills in Reply.Text and Reply.Reasoning.
	KeepText bool
	// KeepBody fills in Reply.Body.
	KeepBody bool
	// Meter, if not nil, is asked before each sending.
	Meter Meter
	// TLS is for https; nil trusts the system's certificates.
	TLS *tls.Config
}

// A Client sends requests to one endpoint, each on a connection of its own
// that later requests reuse. Its methods may be called from many goroutines.
type Client struct {
	endpoint *endpoint
	path     path
	chunks   atomic.Int64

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
	// exchange sends body and waits for the reply.
	exchange(ctx context.Context, body []byte, extra http.Header) (Reply, delivery)
	// open reports whether the connection can take a request, as far as we know.
	open() bool
	// close cancels a request in flight. It may be called at any time, and twice.
	close()
}

// A delivery says how far a request came.
type delivery uint8

const (
	delivered delivery = iota // a response began, or we ended the wait
	unsent                    // the connection was closed before the write
	dropped                   // it closed after the write, before any byte of a response
)

var errClosed = errors.New("the client is closed")

// New checks cfg and returns a client with no connections yet. It honours
// HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
func New(cfg Config) (*Client, error) {
	return newClient(cfg, http.ProxyFromEnvironment, newTunedPath)
}

func newClient(cfg Config, proxyFor func(*http.Request) (*url.URL, error), direct func(*Client) (path, error)) (*Client, error) {
	e, err := newEndpoint(cfg, proxyFor)
	if err != nil {
		return nil, err
	}
	c := &Client{endpoint: e, all: map[conn]struct{}{}}
	if e.proxy == nil {
		c.path, err = direct(c)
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
	settle, ok := c.admit(body)
	if !ok {
		return cancelledReply()
	}
	r, answered := c.sendOnKept(ctx, body, extra)
	if !answered && r.Resent { // the server may have worked on the first
		settle(&r)
		settle, ok = c.admit(body)
	}
	if !ok {
		return cancelledReply()
	}
	if !answered {
		dropped := r
		r = c.sendOnNew(ctx, body, extra)
		r.Resent, r.Lost = dropped.Resent, dropped.Lost
	}
	settle(&r)
	c.endpoint.explain(&r)
	return r
}

// sendOnKept tries the idle connections. Unless it reports true, the request
// needs a new one, and the reply says only whether it has been sent before.
func (c *Client) sendOnKept(ctx context.Context, body []byte, extra http.Header) (Reply, bool) {
	for ctx.Err() == nil {
		cn := c.takeIdle()
		if cn == nil {
			break
		}
		r, how := cn.exchange(ctx, body, extra)
		c.release(cn)
		switch how {
		case delivered:
			return r, true
		case dropped:
			return Reply{Resent: true, Lost: r.End.Sub(r.Start)}, false
		}
	}
	return Reply{}, false
}

func (c *Client) sendOnNew(ctx context.Context, body []byte, extra http.Header) Reply {
	began := time.Now()
	cn, err := c.dial(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		return cancelledReply()
	case err != nil:
		return c.endpoint.unconnected(err)
	}
	connect := time.Since(began)
	r, _ := cn.exchange(ctx, body, extra)
	c.release(cn)
	r.Connect = connect
	return r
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
