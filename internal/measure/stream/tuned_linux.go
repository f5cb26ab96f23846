package stream

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// A tunedPath spreads HTTP/1.1 connections over a loop for each core.
type tunedPath struct {
	client *Client
	head   []byte // of every request, up to the value of Content-Length

	choosing sync.Mutex
	chosen   bool
	http2    path // in its place, for a server that speaks nothing else

	mu     sync.Mutex
	loops  []*loop
	dialed int
	closed bool
}

func newTunedPath(c *Client) (path, error) {
	var head bytes.Buffer
	fmt.Fprintf(&head, "POST %s HTTP/1.1\r\nHost: %s\r\n", c.endpoint.url.RequestURI(), c.endpoint.host)
	if err := c.endpoint.Header.Write(&head); err != nil {
		return nil, err
	}
	head.WriteString("Content-Length: ")
	return &tunedPath{client: c, head: head.Bytes()}, nil
}

func (p *tunedPath) dial(ctx context.Context) (conn, error) {
	if err := p.chooseVersion(ctx); err != nil {
		return nil, err
	}
	if p.http2 != nil {
		return p.http2.dial(ctx)
	}
	e := p.client.endpoint
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", e.address())
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	c := &tunedConn{path: p, ended: make(chan struct{}, 1)}
	c.response.scanner = p.client.newScanner()
	if e.url.Scheme == "https" {
		if c.session, err = e.shakeHands(ctx, socket, alpnHTTP1); err != nil {
			return nil, err
		}
	}
	if c.fd, err = takeSocket(socket); err != nil {
		return nil, err
	}
	if err := p.assign(c); err != nil {
		unix.Close(c.fd)
		return nil, err
	}
	return c, nil
}

// chooseVersion finds out, at the first connection, whether HTTP/1.1 can be had.
func (p *tunedPath) chooseVersion(ctx context.Context) error {
	p.choosing.Lock()
	defer p.choosing.Unlock()
	if p.chosen || p.client.endpoint.url.Scheme != "https" {
		return nil
	}
	onlyHTTP2, err := p.client.endpoint.speaksOnlyHTTP2(ctx)
	if err == nil && onlyHTTP2 {
		p.http2, err = newPortablePath(p.client)
	}
	p.chosen = err == nil
	return err
}

// assign gives c to the next loop in turn, which it starts if need be.
func (p *tunedPath) assign(c *tunedConn) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return errClosed
	}
	turn := p.dialed % runtime.GOMAXPROCS(0)
	if turn >= len(p.loops) {
		l, err := startLoop()
		if err != nil {
			return err
		}
		turn, p.loops = len(p.loops), append(p.loops, l)
	}
	p.dialed++
	c.loop = p.loops[turn]
	return c.loop.add(c)
}

func (p *tunedPath) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, l := range p.loops {
		l.stop()
	}
}
