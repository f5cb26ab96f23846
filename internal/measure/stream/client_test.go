package stream

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
)

func TestRequestArrivesWhole(t *testing.T) {
	onEveryPath(t, func(t *testing.T, newClient maker) {
		// The larger body does not fit in a socket's buffer.
		for _, body := range [][]byte{request, bytes.Repeat([]byte("0123456789a"), 1<<20)} {
			s := serve(t, func(c net.Conn, r *http.Request) bool {
				got, _ := io.ReadAll(r.Body)
				if r.Method != http.MethodPost || r.RequestURI != "/v1/completions?v=1" || r.Host != "engine" ||
					r.Header.Get("X-Team") != "a" || r.Header.Get("Content-Type") != "application/json" || !bytes.Equal(got, body) {
					t.Errorf("got %s %s for %s with %v and %d bytes", r.Method, r.RequestURI, r.Host, r.Header, len(got))
				}
				return write(c, strings.Replace(goodReply, "\r\n", "\r\nx-infersweep-simulated: 1\r\n", 1))
			})
			c := newClient(t, Config{URL: s.url + "?v=1", Header: http.Header{"x-team": {"a"}, "Host": {"engine"}}})
			for i := range 2 {
				r := c.Do(t.Context(), body)
				wantOutcome(t, r, OK)
				if !r.Simulated || r.Text != "" || (r.Connect > 0) != (i == 0) || r.First.Before(r.Start) || r.End.Before(r.Last) {
					t.Errorf("request %d: %+v", i, r)
				}
			}
		}
	})
}

func TestManyStreamsKeepTheirOwnReplies(t *testing.T) {
	onEveryPath(t, func(t *testing.T, newClient maker) {
		const streams, waves = 100, 5
		s := serve(t, func(c net.Conn, r *http.Request) bool {
			word, _ := io.ReadAll(r.Body)
			return write(c, streamHead+piece(token(string(word)))) && write(c, piece(token(string(word))+done)+lastPiece)
		})
		c := newClient(t, Config{URL: s.url, KeepText: true})
		for range 2 { // the second finds them open
			if err := c.Open(t.Context(), streams); err != nil {
				t.Fatal(err)
			}
		}
		var wg sync.WaitGroup
		for i := range streams {
			wg.Go(func() {
				for wave := range waves {
					word := strings.Repeat("x", i) + strings.Repeat("y", wave+1)
					if r := c.Do(t.Context(), []byte(word)); r.Err() != nil || r.Text != word+word || r.Connect != 0 {
						t.Errorf("sent %q and got %+v", word, r)
					}
				}
			})
		}
		wg.Wait()
		eventually(t, "the server has accepted all", func() bool { return s.conns.Load() >= streams })
		if s.conns.Load() != streams || c.Chunks() != 2*streams*waves {
			t.Errorf("%d connections and %d chunks", s.conns.Load(), c.Chunks())
		}
	})
}

func TestAConnectionClosedWhileIdleIsReplaced(t *testing.T) {
	for name, farewell := range map[string]string{"silently": "", "with a response": sized("408 Timeout", "text/plain", "")} {
		t.Run(name, func(t *testing.T) {
			onEveryPath(t, func(t *testing.T, newClient maker) {
				idle := make(chan struct{}, 1)
				s := serve(t, func(c net.Conn, _ *http.Request) bool {
					write(c, goodReply)
					<-idle
					write(c, farewell)
					return false
				})
				c := newClient(t, Config{URL: s.url})
				for range 3 {
					wantOutcome(t, c.Do(t.Context(), request), OK)
					cn := c.idle[0]
					idle <- struct{}{}
					eventually(t, "the close arrives", func() bool { return !cn.open() })
				}
				if s.requests.Load() != 3 {
					t.Errorf("the server got %d requests, want 3", s.requests.Load())
				}
			})
		})
	}
}

func TestARequestIsSentAgainOnlyBeforeAnyByteAndOnlyOnce(t *testing.T) {
	onEveryPath(t, func(t *testing.T, newClient maker) {
		for _, tc := range []struct {
			name, before string
			kept         int
			linger       int // 0 makes the close a reset
			want         int64
		}{
			{"a kept connection that is closed", "", 2, -1, 2},
			{"a kept connection that is reset", "", 2, 0, 2},
			{"a new connection", "", 0, -1, 1},
			{"a response that has begun", streamHead, 2, -1, 1},
		} {
			s := serve(t, func(c net.Conn, _ *http.Request) bool {
				_ = socketOf(c).SetLinger(tc.linger)
				write(c, tc.before)
				return false
			})
			c := newClient(t, Config{URL: s.url})
			if err := c.Open(t.Context(), tc.kept); err != nil {
				t.Fatal(err)
			}
			r := c.Do(t.Context(), request)
			if got := s.requests.Load(); r.Outcome != CutOff || got != tc.want || r.Resent != (tc.want == 2) {
				t.Errorf("%s: the server got %d requests, want %d; %+v", tc.name, got, tc.want, r)
			}
		}
	})
}

func TestAServerThatTakesOneRequestAConnection(t *testing.T) {
	onEveryPath(t, func(t *testing.T, newClient maker) {
		for header, silent := range map[string]bool{"Connection: x, Close": false, "Server: llama.cpp": false, "Server: other": true} {
			s := serve(t, func(c net.Conn, _ *http.Request) bool {
				write(c, strings.Replace(goodReply, "\r\n", "\r\n"+header+"\r\n", 1))
				_, _ = c.Read(make([]byte, 1))
				return false
			})
			c := newClient(t, Config{URL: s.url})
			for i := range 3 {
				if r := c.Do(t.Context(), request); r.Outcome != OK || r.Resent != (silent && i > 0) {
					t.Errorf("%s, request %d: %+v", header, i, r)
				}
			}
		}
	})
}

func TestARefusalBeforeTheWholeBodyIsKept(t *testing.T) {
	onEveryPath(t, func(t *testing.T, newClient maker) {
		over := make(chan struct{})
		defer close(over)
		url := listen(t, func(c net.Conn) {
			if _, err := http.ReadRequest(bufio.NewReader(c)); err == nil {
				write(c, sized("413 Too Large", "text/plain", "too long"))
				<-over
			}
		})
		c := newClient(t, Config{URL: url})
		for range 2 { // the half-written connection must not be reused
			if r := c.Do(t.Context(), make([]byte, 16<<20)); r.Status != 413 || r.Message != "too long" {
				t.Fatalf("got %+v", r)
			}
		}
	})
}

func TestAHungRequestEnds(t *testing.T) {
	onEveryPath(t, func(t *testing.T, newClient maker) {
		s := serve(t, func(c net.Conn, _ *http.Request) bool {
			write(c, streamHead+piece(token("a")))
			return hang(c)
		})
		for name, interrupt := range map[string]func(*Client, func()){
			"cancelled": func(_ *Client, cancel func()) { cancel() },
			"closed":    func(c *Client, _ func()) { c.Close() },
		} {
			c := newClient(t, Config{URL: s.url})
			ctx, cancel := context.WithCancel(t.Context())
			replies := make(chan Reply)
			go func() { replies <- c.Do(ctx, request) }()
			eventually(t, "the chunk is counted", func() bool { return c.Chunks() == 1 })
			interrupt(c, cancel)
			if r := <-replies; r.Outcome != Cancelled || r.Chunks != 1 {
				t.Errorf("%s: %+v", name, r)
			}
			wantOutcome(t, c.Do(ctx, request), Cancelled)
			cancel()
		}
	})
}

func TestOnlyEventsPutOffTheIdleTimeout(t *testing.T) {
	onEveryPath(t, func(t *testing.T, newClient maker) {
		t.Parallel()
		const limit, events = time.Second, 30
		s := serve(t, func(c net.Conn, _ *http.Request) bool {
			write(c, streamHead)
			for range events { // for longer than the limit
				write(c, piece(token("a")))
				time.Sleep(limit / 25)
			}
			for write(c, piece(": ping\n\n")) {
				time.Sleep(limit / 25)
			}
			return false
		})
		r := newClient(t, Config{URL: s.url, IdleTimeout: limit}).Do(t.Context(), request)
		wantOutcome(t, r, Timeout)
		if r.Chunks != events || r.End.Sub(r.Last) < limit {
			t.Errorf("timed out %v after chunk %d", r.End.Sub(r.Last), r.Chunks)
		}
	})
}

func TestARefusedConnectionSaysWhatToDo(t *testing.T) {
	onEveryPath(t, func(t *testing.T, newClient maker) {
		// The local end of a connection holds a port on which nothing listens.
		holder, err := net.Dial("tcp", strings.Split(serve(t, always(goodReply)).url, "/")[2])
		if err != nil {
			t.Fatal(err)
		}
		defer holder.Close()
		address := holder.LocalAddr().String()
		c := newClient(t, Config{URL: "http://" + address})
		r := c.Do(t.Context(), request)
		wantOutcome(t, r, ConnectError)
		for _, err := range []error{r.Err(), c.Open(t.Context(), 100)} {
			if err == nil || err.Error() != "connect to "+address+": connection refused" || !strings.Contains(diag.Fix(err), "running") {
				t.Errorf("error %v with fix %q", err, diag.Fix(err))
			}
		}
	})
}

func TestSecretsStayOutOfMessages(t *testing.T) {
	onEveryPath(t, func(t *testing.T, newClient maker) {
		// The last secret straddles the place where a message is cut.
		echo := "bad hush-1, hush-2, hush-3 or hush-4 for team-a" + strings.Repeat(".", 1948) + "hush-1"
		s := serve(t, always(sized("401 No", "text/plain", echo)))
		r := newClient(t, Config{
			URL:    strings.Replace(s.url, "//", "//me:hush-3@", 1) + "?api-key=hush-4",
			Header: http.Header{"Authorization": {"Bearer hush-1"}, "X-Api-Key": {"hush-2"}, "X-Team": {"team-a"}},
		}).Do(t.Context(), request)
		if err := r.Err(); strings.Contains(r.Message+err.Error(), "hush") || !strings.Contains(r.Message, "team-a") || diag.Fix(err) == "" {
			t.Errorf("error %v with fix %q", err, diag.Fix(err))
		}
	})
}

func TestABadConfigIsRefused(t *testing.T) {
	const url = "http://localhost/v1/completions"
	for name, cfg := range map[string]Config{
		"no scheme":             {URL: "localhost:8000/v1/completions"},
		"no host":               {URL: "http:///hush"},
		"a bad port":            {URL: "http://me:hush@localhost:x/"},
		"a line break in a key": {URL: url, Header: http.Header{"Authorization": {"hush\r\nX: y"}}},
		"a whole line as name":  {URL: url, Header: http.Header{"Authorization: hush": {""}}},
		"a length":              {URL: url, Header: http.Header{"content-length": {"1"}}},
	} {
		if _, err := New(cfg); err == nil || strings.Contains(err.Error(), "hush") || diag.Fix(err) == "" {
			t.Errorf("%s: error %v with fix %q", name, err, diag.Fix(err))
		}
	}
}
