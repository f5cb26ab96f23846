package stream

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
)

const (
	alpnHTTP1 = "http/1.1"
	alpnHTTP2 = "h2"
)

// A tlsSession lets package tls seal and open records in memory, so that the
// loop reads the socket itself and keeps the kernel's receive times.
type tlsSession struct {
	conn *tls.Conn
	wire *wire
}

// A wire is the socket during the handshake, and two buffers after it.
type wire struct {
	net.Conn
	detached bool
	in, out  []byte
}

func (w *wire) Read(p []byte) (int, error) {
	if !w.detached {
		return w.Conn.Read(p)
	}
	if len(w.in) == 0 {
		// Package tls resumes a record after a deadline, and after no other error.
		return 0, os.ErrDeadlineExceeded
	}
	n := copy(p, w.in)
	w.in = w.in[n:]
	return n, nil
}

func (w *wire) Write(p []byte) (int, error) {
	if !w.detached {
		return w.Conn.Write(p)
	}
	w.out = append(w.out, p...)
	return len(p), nil
}

// shakeHands starts a session on socket, offering these protocols.
func (e *endpoint) shakeHands(ctx context.Context, socket net.Conn, protocols ...string) (*tlsSession, error) {
	config := new(tls.Config)
	if e.TLS != nil {
		config = e.TLS.Clone()
	}
	if config.ServerName == "" {
		config.ServerName = e.url.Hostname()
	}
	config.NextProtos = protocols
	config.DynamicRecordSizingDisabled = true // a server needs the whole request anyway
	w := &wire{Conn: socket}
	conn := tls.Client(w, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		return nil, err
	}
	w.detached = true
	return &tlsSession{conn: conn, wire: w}, nil
}

// speaksOnlyHTTP2 asks the server, in one handshake or two. One that has both
// versions picks HTTP/2 if it is offered, so it must be asked for HTTP/1.1 alone.
func (e *endpoint) speaksOnlyHTTP2(ctx context.Context) (bool, error) {
	chosen, err := e.negotiate(ctx, alpnHTTP2, alpnHTTP1)
	if err != nil || chosen != alpnHTTP2 {
		return false, err
	}
	chosen, _ = e.negotiate(ctx, alpnHTTP1) // a refusal is an answer
	return chosen != alpnHTTP1, ctx.Err()
}

func (e *endpoint) negotiate(ctx context.Context, protocols ...string) (string, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", e.address())
	if err != nil {
		return "", err
	}
	defer socket.Close()
	session, err := e.shakeHands(ctx, socket, protocols...)
	if err != nil {
		return "", err
	}
	return session.conn.ConnectionState().NegotiatedProtocol, nil
}

// seal returns the records that carry a request, after any that the session
// owes the server, such as the answer to a change of keys.
func (s *tlsSession) seal(request [][]byte) ([]byte, error) {
	_, err := s.conn.Write(bytes.Join(request, nil))
	records := s.wire.out
	s.wire.out = nil
	return records, err
}

// open writes to text the records that received completes. The error is
// [io.EOF] once the server has ended the session.
func (s *tlsSession) open(text *bytes.Buffer, received []byte) error {
	s.wire.in = received
	_, err := text.ReadFrom(s.conn)
	switch {
	case err == nil:
		return io.EOF
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil
	}
	return err
}
