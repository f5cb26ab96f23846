package stream

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// A tunedPath spreads plain HTTP/1.1 connections over a loop for each core.
type tunedPath struct {
	client *Client
	head   []byte // of every request, up to the value of Content-Length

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
	fd, err := dialSocket(ctx, p.client.endpoint.address())
	if err != nil {
		return nil, err
	}
	c := &tunedConn{path: p, fd: fd, ended: make(chan struct{}, 1)}
	c.response.scanner = p.client.newScanner()
	if err := p.assign(c); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return c, nil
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
