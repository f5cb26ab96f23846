package stream

import (
	"bytes"
	"errors"
	"net"
	"unsafe"

	"golang.org/x/sys/unix"
)

// takeSocket returns a descriptor of its own for a connection that package net
// has made. The socket does not block, and sends without delay.
func takeSocket(nc net.Conn) (fd int, err error) {
	raw, err := nc.(*net.TCPConn).SyscallConn()
	if err != nil {
		return 0, err
	}
	var dupErr error
	err = raw.Control(func(theirs uintptr) { fd, dupErr = unix.FcntlInt(theirs, unix.F_DUPFD_CLOEXEC, 0) })
	if err := errors.Join(err, dupErr); err != nil {
		return 0, err
	}
	// Where a sandbox refuses stamps, reads have none, and Reply.Stamped says so.
	_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1)
	return fd, nil
}

// send writes what the socket takes of parts. A request's clock is read just
// before, so it neither allocates nor enters the scheduler, which could delay it.
func send(fd int, parts *[3][]byte) (int, unix.Errno) {
	var iov [len(parts)]unix.Iovec
	for i, part := range parts {
		iov[i].Base = unsafe.SliceData(part)
		iov[i].SetLen(len(part))
	}
	msg := unix.Msghdr{Iov: &iov[0]}
	msg.SetIovlen(len(iov))
	n, _, errno := unix.RawSyscall(unix.SYS_SENDMSG, uintptr(fd), uintptr(unsafe.Pointer(&msg)), unix.MSG_NOSIGNAL)
	return int(n), errno
}

// ackAtOnce turns off delayed acknowledgements, which the kernel turns on again
// at each write. A server that leaves Nagle's algorithm on, as sglang-router
// does, would hold its first chunk until our acknowledgement of the head, 40 ms
// later. A long request goes on leaving after its write, so this is repeated at
// the first read.
func ackAtOnce(fd int) {
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) // a sandbox may lack it
}

// A reader holds what recvmsg needs, so that a read allocates nothing.
type reader struct {
	buf     [64 << 10]byte
	text    bytes.Buffer // buf, decrypted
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
