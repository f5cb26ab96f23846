package sim

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// stampArrivals makes the connections of l note when the kernel received their
// bytes. A burst of requests waits for its handlers, and without the kernel's
// time that wait would look like an error of the client.
func stampArrivals(l net.Listener) net.Listener {
	tcp, ok := l.(*net.TCPListener)
	if !ok {
		return l
	}
	if raw, err := tcp.SyscallConn(); err == nil {
		// Connections inherit the option. Without it, reads have no stamp.
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1) })
	}
	return stampedListener{tcp}
}

type stampedListener struct{ *net.TCPListener }

func (l stampedListener) Accept() (net.Conn, error) {
	c, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	raw, err := c.SyscallConn()
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return &stampedConn{TCPConn: c, raw: raw}, nil
}

type stampedConn struct {
	*net.TCPConn
	raw   syscall.RawConn
	stamp atomic.Int64 // of the newest bytes read, in nanoseconds since 1970
}

func (c *stampedConn) Read(p []byte) (n int, err error) {
	var control struct {
		unix.Cmsghdr
		stamp unix.Timespec
	}
	room := unsafe.Slice((*byte)(unsafe.Pointer(&control)), unsafe.Sizeof(control))
	waitErr := c.raw.Read(func(fd uintptr) bool {
		n, _, _, _, err = unix.Recvmsg(int(fd), p, room, 0)
		return !errors.Is(err, unix.EAGAIN)
	})
	switch {
	case waitErr != nil:
		return 0, waitErr
	case err != nil:
		return 0, err
	case n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	c.stamp.Store(control.stamp.Nano())
	return n, nil
}

// arrival returns when the request that was just read had arrived.
func arrival(ctx context.Context) time.Time {
	now := time.Now()
	if c, ok := ctx.Value(connKey{}).(*stampedConn); ok && c.stamp.Load() != 0 {
		return now.Add(-max(0, time.Duration(now.UnixNano()-c.stamp.Load())))
	}
	return now
}
