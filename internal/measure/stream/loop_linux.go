package stream

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A loop reads many connections on one goroutine, into one buffer.
//
// It waits for its epoll instance in Go's own poller. Blocking in epoll_wait
// would keep a processor from the timers and goroutines that send requests.
type loop struct {
	epoll int
	file  *os.File // the same descriptor
	ended chan struct{}

	mu    sync.Mutex
	conns map[int32]*tunedConn

	events [256]unix.EpollEvent
	ready  [256]*tunedConn
	reader reader
}

func startLoop() (*loop, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("make an epoll instance: %w", err)
	}
	// The flag makes package os add it to the poller; the deadline shows that it did.
	_ = unix.SetNonblock(fd, true)
	l := &loop{epoll: fd, file: os.NewFile(uintptr(fd), "epoll"), ended: make(chan struct{}), conns: map[int32]*tunedConn{}}
	raw, err := l.file.SyscallConn()
	if err := errors.Join(err, l.file.SetReadDeadline(time.Time{})); err != nil {
		l.file.Close()
		return nil, fmt.Errorf("watch an epoll instance: %w", err)
	}
	go func() {
		defer close(l.ended)
		_ = raw.Read(func(uintptr) bool { // until the file is closed
			for l.poll() {
			}
			return false
		})
	}()
	return l, nil
}

func (l *loop) stop() {
	l.file.Close()
	<-l.ended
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

// poll serves the connections that are ready, and reports whether there were any.
func (l *loop) poll() bool {
	n, _, errno := unix.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(l.epoll), uintptr(unsafe.Pointer(&l.events)), uintptr(len(l.events)), 0, 0, 0)
	if errno != 0 || n == 0 {
		return errno == unix.EINTR
	}
	l.mu.Lock()
	for i, e := range l.events[:n] {
		l.ready[i] = l.conns[e.Fd]
	}
	l.mu.Unlock()
	ended := false
	for i, c := range l.ready[:n] {
		// An event may be for an earlier holder of the descriptor. The new one
		// then finds nothing to read.
		if c != nil && c.serve(l.events[i].Events, &l.reader) {
			ended = true
		}
	}
	if ended {
		runtime.Gosched() // a busy loop would otherwise delay the next request
	}
	return true
}
