package guard

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// Relay runs a command in a container that has no network, and lets the guard
// reach the port on which it listens there.
//
// The guard listens on that port of the host. For each connection it writes a
// byte to the socket. Relay connects to the command, and answers with a byte that
// carries the open connection. The guard then copies between the two. Nothing
// that the container says can make the guard connect anywhere.
func Relay(socket, port string, command []string) error {
	control, err := atPath(socket, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
	if err != nil {
		return fmt.Errorf("reach the engine's guard: %w", err)
	}
	var server sync.WaitGroup
	defer server.Wait()
	defer control.Close()
	server.Go(func() {
		for {
			if _, err := control.Read(make([]byte, 1)); err != nil {
				return
			}
			sendConnection(control, port)
		}
	})
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr //nolint:forbidigo // the engine inherits these files, which its guard reads
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", command[0], err)
	}
	return nil
}

// atPath opens a socket whose path may be longer than an address can hold.
func atPath[T any](path string, open func(*net.UnixAddr) (*T, error)) (*T, error) {
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return open(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))})
}

// sendConnection sends a bare byte if nothing listens on the port yet.
func sendConnection(control *net.UnixConn, port string) {
	conn, err := net.Dial("tcp", net.JoinHostPort("127.0.0.1", port))
	if err == nil {
		defer conn.Close()
		err = withDescriptor(conn, func(fd int) { _, _, _ = control.WriteMsgUnix([]byte{0}, unix.UnixRights(fd), nil) })
	}
	if err != nil {
		_, _ = control.Write([]byte{0})
	}
}

func withDescriptor(conn net.Conn, use func(fd int)) error {
	raw, err := conn.(*net.TCPConn).SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) { use(int(fd)) })
}

// openRelay is the guard's side of [Relay]. Its goroutines end with their
// connections, or with the guard.
func openRelay(socket string, port int) (stop func(), err error) {
	public, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(port)))
	if err != nil {
		return nil, err
	}
	_ = os.Remove(socket) // a guard that was killed leaves it
	private, err := atPath(socket, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err != nil {
		return nil, errors.Join(err, public.Close())
	}
	private.SetUnlinkOnClose(false)
	go func() {
		control, err := private.AcceptUnix()
		if err != nil {
			return
		}
		defer control.Close()
		for {
			client, err := public.Accept()
			if err != nil {
				return
			}
			go join(client.(*net.TCPConn), receiveConnection(control))
		}
	}()
	return func() { _ = errors.Join(public.Close(), private.Close(), os.Remove(socket)) }, nil
}

// receiveConnection returns nil if the container sends no TCP connection.
func receiveConnection(control *net.UnixConn) *net.TCPConn {
	if _, err := control.Write([]byte{0}); err != nil {
		return nil
	}
	extra := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, _ := control.ReadMsgUnix(make([]byte, 1), extra) // after an error, the size is 0
	messages, _ := unix.ParseSocketControlMessage(extra[:max(0, size)])
	if len(messages) == 0 {
		return nil
	}
	fds, _ := unix.ParseUnixRights(&messages[0])
	var engine *net.TCPConn
	for _, fd := range fds {
		file := os.NewFile(uintptr(fd), "engine")
		conn, err := net.FileConn(file)
		_ = file.Close()
		if tcp, ok := conn.(*net.TCPConn); ok && engine == nil {
			engine = tcp
		} else if err == nil {
			_ = conn.Close()
		}
	}
	return engine
}

// join copies between two connections until both have ended.
func join(client, engine *net.TCPConn) {
	defer client.Close()
	if engine == nil {
		return
	}
	defer engine.Close()
	var requests sync.WaitGroup
	requests.Go(func() { forward(engine, client) })
	forward(client, engine)
	requests.Wait()
}

func forward(to, from *net.TCPConn) {
	// The wrappers also keep io.Copy from splicing, which takes a pipe for each stream.
	_, _ = io.Copy(quickAckWriter{to}, struct{ io.Reader }{from})
	_ = to.CloseWrite()
}

// A quickAckWriter has the answer to each write acknowledged at once. A server that
// leaves Nagle's algorithm on would otherwise hold its first token for 40 ms.
type quickAckWriter struct{ conn *net.TCPConn }

func (w quickAckWriter) Write(data []byte) (int, error) {
	n, err := w.conn.Write(data)
	_ = withDescriptor(w.conn, func(fd int) { _ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) })
	return n, err
}
