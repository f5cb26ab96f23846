package stream

import (
	"net"
	"net/http"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func openOne(t *testing.T, url string) (*Client, *tunedConn) {
	c := trusting(t, Config{URL: url})
	if err := c.Open(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	return c, c.idle[0].(*tunedConn)
}

func TestAStalledClientStillKnowsWhenAChunkCame(t *testing.T) {
	t.Run("plain", stallTheClient)
	t.Run("tls", stallTheClient)
}

func stallTheClient(t *testing.T) {
	const stall = 50 * time.Millisecond
	conns, written := make(chan *tunedConn, 1), make(chan [2]time.Time, 1)
	s := serve(t, func(c net.Conn, _ *http.Request) bool {
		cn := <-conns
		cn.mu.Lock() // which stops its loop
		defer cn.mu.Unlock()
		before := time.Now()
		write(c, goodReply)
		eventually(t, "the reply has arrived", cn.readable)
		written <- [2]time.Time{before, time.Now()}
		time.Sleep(stall)
		return true
	})
	c, cn := openOne(t, s.url)
	// The kernel starts stamping a moment after the first socket asks for it.
	eventually(t, "a reply has the kernel's time", func() bool {
		conns <- cn
		r, span := c.Do(t.Context(), request), <-written
		const slack = time.Millisecond
		if r.Stamped == 2 && (r.First.Before(span[0].Add(-slack)) || r.First.After(span[1].Add(slack)) || r.Lag < stall || r.Merged != 1) {
			t.Errorf("a write of %v was timed %v after its start, with lag %v and %d merged", span[1].Sub(span[0]), r.First.Sub(span[0]), r.Lag, r.Merged)
		}
		return r.Stamped == 2
	})
}

// Such a server sends the head at once, and holds the chunk until the head is
// acknowledged. The kernel delays that by 40 ms on a connection in use.
func TestAServerWithNaglesAlgorithmIsNotKeptWaiting(t *testing.T) {
	onEveryPath(t, func(t *testing.T, newClient maker) {
		s := serve(t, func(c net.Conn, _ *http.Request) bool {
			_ = socketOf(c).SetNoDelay(false)
			return write(c, streamHead) && write(c, piece(token("a")+done)+lastPiece)
		})
		c := newClient(t, Config{URL: s.url})
		const settling, tries = 5, 30
		quickest := time.Hour
		for i := range tries {
			r := c.Do(t.Context(), request)
			wantOutcome(t, r, OK)
			if i >= settling {
				quickest = min(quickest, r.First.Sub(r.Start))
			}
		}
		if quickest > 30*time.Millisecond {
			t.Errorf("the quickest first token took %v", quickest)
		}
	})
}

func TestCloseLeavesNoDescriptor(t *testing.T) {
	c, cn := openOne(t, serve(t, always(goodReply)).url)
	wantOutcome(t, c.Do(t.Context(), request), OK) // so the server takes no descriptor later
	ours := []int{cn.fd, cn.loop.epoll}
	c.Close()
	for _, fd := range ours {
		if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil {
			t.Errorf("descriptor %d is still open", fd)
		}
	}
}
