package stream

import (
	"errors"
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A loop reads many connections on one goroutine, into one buffer.
type loop struct {
	epoll, quit int // descriptors; quit is an eventfd
	ended       chan struct{}

	mu    sync.Mutex
	conns map[int32]*tunedConn

	reader reader
}

func startLoop() (*loop, error) {
	l := &loop{ended: make(chan struct{}), conns: map[int32]*tunedConn{}}
	var err error
	if l.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, fmt.Errorf("make an epoll instance: %w", err)
	}
	if l.quit, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err == nil {
		if err = l.watch(unix.EPOLL_CTL_ADD, l.quit, unix.EPOLLIN); err != nil {
			unix.Close(l.quit)
		}
	}
	if err != nil {
		unix.Close(l.epoll)
		return nil, fmt.Errorf("make an eventfd: %w", err)
	}
	go l.run()
	return l, nil
}

func (l *loop) stop() {
	// Adding to a new eventfd cannot fail.
	_, _ = unix.Write(l.quit, []byte{0: 1, 7: 1})
	<-l.ended
	unix.Close(l.quit)
	unix.Close(l.epoll)
}

func (l *loop) watch(op, fd int, events uint32) error {
	return unix.EpollCtl(l.epoll, op, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

func (l *loop) add(c *tunedConn) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.watch(unix.EPOLL_CTL_ADD, c.fd, unix.EPOLLIN); err != nil {
		return err
	}
	l.conns[int32(c.fd)] = c
	return nil
}

// remove closes fd. Closing alone would leave it watched while a child process
// that is being started holds a copy.
func (l *loop) remove(fd int) {
	l.mu.Lock()
	delete(l.conns, int32(fd))
	l.mu.Unlock()
	_ = l.watch(unix.EPOLL_CTL_DEL, fd, 0) // fails only if fd was never added
	unix.Close(fd)
}

func (l *loop) run() {
	defer close(l.ended)
	var events [256]unix.EpollEvent
	var ready [len(events)]*tunedConn
	for {
		n, err := unix.EpollWait(l.epoll, events[:], -1)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			panic(fmt.Sprintf("epoll_wait on our own descriptor: %v", err))
		}
		l.mu.Lock()
		for i, e := range events[:n] {
			ready[i] = l.conns[e.Fd]
		}
		l.mu.Unlock()
		for i, e := range events[:n] {
			// An event may be for an earlier holder of the descriptor. The new
			// one then finds nothing to read.
			if ready[i] != nil {
				ready[i].serve(e.Events, &l.reader)
			} else if int(e.Fd) == l.quit {
				return
			}
		}
	}
}

// A reader holds what recvmsg needs, so that a read allocates nothing.
type reader struct {
	buf     [64 << 10]byte
	iov     unix.Iovec
	msg     unix.Msghdr
	control struct {
		unix.Cmsghdr
		stamp unix.Timespec
	}
}

// read returns the bytes that wait on fd, and the wall time in nanoseconds at
// which the kernel received the newest of them, or 0.
func (r *reader) read(fd int) (p []byte, stamp int64, errno unix.Errno) {
	r.iov.Base = &r.buf[0]
	r.iov.SetLen(len(r.buf))
	r.msg = unix.Msghdr{Iov: &r.iov, Iovlen: 1, Control: (*byte)(unsafe.Pointer(&r.control))}
	r.msg.SetControllen(int(unsafe.Sizeof(r.control)))
	// The socket never blocks, so the scheduler need not be told of the call.
	n, _, errno := unix.RawSyscall(unix.SYS_RECVMSG, uintptr(fd), uintptr(unsafe.Pointer(&r.msg)), 0)
	if errno != 0 {
		return nil, 0, errno
	}
	if r.msg.Controllen > 0 && r.control.Level == unix.SOL_SOCKET && r.control.Type == unix.SCM_TIMESTAMPNS {
		stamp = r.control.stamp.Nano()
	}
	return r.buf[:n], stamp, 0
}
