package stream

import (
	"context"
	"net"
	"sync/atomic"
	"syscall"
)

// An ackingConn calls [ackAtOnce] where the tuned path does: after each write,
// and at the next read.
type ackingConn struct {
	net.Conn
	raw   syscall.RawConn
	wrote atomic.Bool
}

func dialAcking(ctx context.Context, network, address string) (net.Conn, error) {
	c, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	raw, err := c.(*net.TCPConn).SyscallConn()
	if err != nil {
		c.Close()
		return nil, err
	}
	return &ackingConn{Conn: c, raw: raw}, nil
}

func (c *ackingConn) Write(p []byte) (int, error) {
	c.wrote.Store(true)
	n, err := c.Conn.Write(p)
	c.ack()
	return n, err
}

func (c *ackingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.wrote.Swap(false) {
		c.ack()
	}
	return n, err
}

func (c *ackingConn) ack() {
	_ = c.raw.Control(func(fd uintptr) { ackAtOnce(int(fd)) }) // it fails only once c is closed
}
