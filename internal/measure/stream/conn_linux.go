package stream

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A tunedConn is written by the goroutine of its request and read by its loop.
type tunedConn struct {
	path  *tunedPath
	loop  *loop
	ended chan struct{} // gets one value for each request that was sent

	mu       sync.Mutex
	fd       int         // -1 once closed
	session  *tlsSession // nil for plain HTTP
	busy     bool        // a request is in flight
	clocks   reading
	response response

	length     bytes.Buffer // the end of the request's head
	unwritten  [3][]byte    // what is left of head, length and body
	written    int
	awaitsRoom bool // the loop goes on with the write
}

func (c *tunedConn) open() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fd >= 0
}

func (c *tunedConn) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy {
		c.response.stop(Cancelled, cancelledMessage)
	}
	c.end(false)
}

func (c *tunedConn) exchange(ctx context.Context, body []byte, extra http.Header) (Reply, delivery) {
	sent := c.start(body, extra)
	if sent {
		c.wait(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	how := delivered
	if !sent {
		how = unsent
	} else if c.response.fault == CutOff && c.response.headBytes == 0 {
		how = dropped
	}
	return c.response.finish(time.Now()), how
}

// start sends a request, and reports whether there is a reply to wait for.
func (c *tunedConn) start(body []byte, extra http.Header) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The loop may not yet have seen that the server closed the connection.
	for c.fd >= 0 && c.readable() {
		c.receive(new(reader))
	}
	c.length.Reset()
	c.length.Write(append(strconv.AppendInt(c.length.AvailableBuffer(), int64(len(body)), 10), "\r\n"...))
	if extra != nil {
		_ = extra.Write(&c.length) // a buffer takes all
	}
	c.length.WriteString("\r\n")
	c.unwritten, c.written = [3][]byte{c.path.head, c.length.Bytes(), body}, 0
	if c.session != nil {
		c.encrypt()
	}
	c.response.reset()
	c.response.begin()
	if c.fd >= 0 {
		c.clocks = readClocks()
		c.write()
	}
	if c.written == 0 {
		c.response.started(time.Now())
		c.response.lost(nil)
		c.end(false)
		return false
	}
	c.response.started(c.clocks.now)
	c.busy = true
	return true
}

// encrypt replaces the request by its records, before its clock starts.
func (c *tunedConn) encrypt() {
	records, err := c.session.seal(c.unwritten[:])
	c.unwritten = [3][]byte{2: records}
	if err != nil {
		c.end(false)
	}
}

// readable reports whether a read would give bytes, the end or an error.
func (c *tunedConn) readable() bool {
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(c.fd), Events: unix.POLLIN}}, 0)
	return err == nil && n > 0
}

// write writes as much of the request as the socket takes. After an error it
// leaves the rest unwritten, and the next read finds the response or the cause.
func (c *tunedConn) write() {
	n, errno := send(c.fd, &c.unwritten)
	if errno == 0 {
		c.written += n
		for i, part := range c.unwritten {
			taken := min(n, len(part))
			c.unwritten[i], n = part[taken:], n-taken
		}
	}
	ackAtOnce(c.fd)
	awaitsRoom := !c.allWritten() && (errno == 0 || errno == unix.EAGAIN)
	if awaitsRoom != c.awaitsRoom {
		events := uint32(unix.EPOLLIN)
		c.awaitsRoom = awaitsRoom
		if awaitsRoom {
			events |= unix.EPOLLOUT
		}
		_ = c.loop.watch(unix.EPOLL_CTL_MOD, c.fd, events) // cannot fail on a watched descriptor
	}
}

func (c *tunedConn) allWritten() bool { return len(c.unwritten[1])+len(c.unwritten[2]) == 0 }

// wait returns once the request has ended.
func (c *tunedConn) wait(ctx context.Context) {
	limit := c.path.client.endpoint.IdleTimeout
	var timer *time.Timer
	var expired <-chan time.Time
	if limit > 0 {
		timer = time.NewTimer(limit)
		defer timer.Stop()
		expired = timer.C
	}
	for {
		select {
		case <-c.ended:
			return
		case <-ctx.Done():
			c.close()
			<-c.ended
			return
		case <-expired:
			timer.Reset(c.checkIdle(limit))
		}
	}
}

// checkIdle ends a request that has had no event for limit, and returns when to
// look again.
func (c *tunedConn) checkIdle(limit time.Duration) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if left := limit - time.Since(c.response.progress); left > 0 {
		return left
	}
	// Unread bytes mean that we stalled, not the server.
	if c.busy && !c.readable() {
		c.response.timedOut(limit)
		c.end(false)
	}
	return limit / 8
}

// serve is called by the loop when the socket is ready. It reports whether no
// request is in flight after that.
func (c *tunedConn) serve(events uint32, r *reader) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fd < 0 {
		return true
	}
	if c.awaitsRoom && events&unix.EPOLLOUT != 0 {
		c.write()
	}
	c.receive(r)
	return !c.busy
}

// receive reads the socket once.
func (c *tunedConn) receive(r *reader) {
	p, stamp, errno := r.read(c.fd)
	var end error
	switch {
	case errno == unix.EAGAIN || errno == unix.EINTR:
	case errno != 0:
		end = errno
	case len(p) == 0:
		end = io.EOF
	case c.session != nil:
		r.text.Reset()
		end = c.session.open(&r.text, p)
		p = r.text.Bytes()
	}
	switch {
	case len(p) == 0: // such as half a record, or a ticket of the session
	case c.busy:
		c.scan(p, stamp)
	default: // bytes that nobody asked for
		c.end(false)
	}
	if end != nil {
		c.hangUp(end)
	}
}

// hangUp closes a connection that the server has ended.
func (c *tunedConn) hangUp(cause error) {
	if errors.Is(cause, io.EOF) {
		cause = nil
	}
	if c.busy {
		c.response.closed(cause)
	}
	c.end(false)
}

func (c *tunedConn) scan(p []byte, stamp int64) {
	clocks, r := readClocks(), &c.response
	age, stamped := clocks.age(stamp, c.clocks)
	c.clocks = clocks
	r.reply.Lag = max(r.reply.Lag, age)
	r.received(clocks.now.Add(-age), stamped)
	isFirstRead := r.headBytes == 0
	r.feed(p)
	if r.over() {
		c.end(r.reusable() && c.allWritten())
	} else if isFirstRead {
		ackAtOnce(c.fd)
	}
}

// end ends the request in flight, if any, and closes the socket unless keep.
func (c *tunedConn) end(keep bool) {
	if !keep && c.fd >= 0 {
		c.loop.remove(c.fd)
		c.fd = -1
	}
	c.unwritten = [3][]byte{}
	if c.busy {
		c.busy = false
		c.ended <- struct{}{}
	}
}
