package stream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"
)

// A portablePath reads through net/http, with a goroutine a stream. HTTP/2 too
// has a connection a stream, so that no stream waits behind another.
type portablePath struct {
	client    *Client
	transport *http.Transport
}

func newPortablePath(c *Client) (path, error) {
	return &portablePath{client: c, transport: &http.Transport{
		DialContext:            dialAcking,
		Proxy:                  http.ProxyURL(c.endpoint.proxy),
		TLSClientConfig:        c.endpoint.TLS.Clone(),
		ForceAttemptHTTP2:      true,
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxHead,
	}}, nil
}

func (p *portablePath) dial(ctx context.Context) (conn, error) {
	e := p.client.endpoint
	cc, err := p.transport.NewClientConn(ctx, e.url.Scheme, e.address())
	if err != nil {
		return nil, err
	}
	return &portableConn{endpoint: e, cc: cc, scanner: p.client.newScanner()}, nil
}

func (p *portablePath) close() {}

type portableConn struct {
	endpoint *endpoint
	cc       *http.ClientConn
	closed   atomic.Bool // by us
	spent    bool        // the last response does not allow another
	scanner  scanner
	buf      [4096]byte
}

var errIdle = errors.New("idle")

func (c *portableConn) open() bool { return !c.spent && !c.closed.Load() && c.cc.Err() == nil }

func (c *portableConn) close() {
	c.closed.Store(true)
	c.cc.Close()
}

func (c *portableConn) exchange(ctx context.Context, body []byte, extra http.Header) (Reply, delivery) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	progress := func() {}
	if limit := c.endpoint.IdleTimeout; limit > 0 {
		timer := time.AfterFunc(limit, func() { cancel(errIdle) })
		defer timer.Stop()
		progress = func() { timer.Reset(limit) }
	}

	s := &c.scanner
	s.begin()
	s.started(time.Now())
	// net/http writes on another goroutine, and tells us between head and body.
	var wrote atomic.Pointer[time.Time]
	var answered atomic.Bool
	trace := &httptrace.ClientTrace{
		WroteHeaders:         func() { wrote.Store(new(time.Now())) },
		GotFirstResponseByte: func() { answered.Store(true) },
	}
	resp, err := c.cc.RoundTrip(c.request(httptrace.WithClientTrace(ctx, trace), body, extra))
	if start := wrote.Load(); start != nil {
		s.started(*start)
	}
	if err == nil {
		err = c.read(resp, progress)
		resp.Body.Close()
		c.spent = resp.Close || closesUnannounced(resp.Header.Get("Server"))
	}
	if err != nil {
		c.fail(ctx, err)
	}
	if s.stopped() {
		c.spent = true
		c.cc.Close()
	}
	how := delivered
	switch {
	case s.fault != CutOff || s.reply.Status != 0 || answered.Load():
	case wrote.Load() == nil:
		how = unsent
	default:
		how = dropped
	}
	return s.finish(time.Now()), how
}

func (c *portableConn) request(ctx context.Context, body []byte, extra http.Header) *http.Request {
	e := c.endpoint
	header := e.Header
	if extra != nil {
		header = header.Clone()
		maps.Copy(header, extra)
	}
	return (&http.Request{
		Method: http.MethodPost, URL: e.url, Host: e.host, Header: header,
		// net/http may still read the body after an early response.
		Body: io.NopCloser(bytes.NewReader(bytes.Clone(body))), ContentLength: int64(len(body)),
	}).WithContext(ctx)
}

func (c *portableConn) read(resp *http.Response, progress func()) error {
	s := &c.scanner
	h := head{
		status:      resp.StatusCode,
		eventStream: isEventStream(resp.Header.Get("Content-Type")),
		simulated:   resp.Header[simulatedHeader] != nil,
		location:    resp.Header.Get("Location"),
	}
	if h.status != http.StatusOK {
		for name := range resp.Header {
			h.retry.read(name, resp.Header.Get(name))
		}
	}
	s.head(h)
	for !s.stopped() {
		n, err := resp.Body.Read(c.buf[:])
		if n > 0 {
			events := s.reply.Events
			s.received(time.Now(), false)
			s.body(c.buf[:n])
			if s.reply.Events > events {
				progress()
			}
		}
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// fail stops the scanner with the outcome that err stands for. net/http gives
// its faults of syntax and size no types, so they are known by their words.
func (c *portableConn) fail(ctx context.Context, err error) {
	s, words := &c.scanner, err.Error()
	_, network := errors.AsType[*net.OpError](err)
	has := func(word string) bool { return !network && strings.Contains(words, word) }
	switch {
	case errors.Is(context.Cause(ctx), errIdle):
		s.timedOut(c.endpoint.IdleTimeout)
	case ctx.Err() != nil || c.closed.Load():
		s.stop(Cancelled, cancelledMessage)
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		s.lost(nil)
	case has("headers exceeded") || has("header list larger"):
		s.stop(TooLarge, headTooLarge)
	case has("malformed") || has("chunk") || has("Content-Length") || has("transfer encoding"):
		s.stop(Malformed, notHTTP+words)
	default:
		s.lost(err)
	}
}
