package stream

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestAServerWithBothVersionsIsReadOnTheTunedPath(t *testing.T) {
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, token(r.Proto)+done)
	}))
	s.TLS = &tls.Config{NextProtos: []string{alpnHTTP2, alpnHTTP1}}
	s.EnableHTTP2 = true
	s.StartTLS()
	t.Cleanup(s.Close)
	c := trusting(t, Config{URL: s.URL, KeepText: true})
	r := c.Do(t.Context(), request)
	if _, tuned := c.idle[0].(*tunedConn); !tuned || r.Text != "HTTP/1.1" {
		t.Errorf("tuned: %v, with %+v", tuned, r)
	}
}

// A tamperer changes what a server writes, below its TLS.
type tamperer struct {
	net.Conn
	change func(record []byte) [][]byte // nil during the handshake
}

func (c *tamperer) Write(p []byte) (int, error) {
	if c.change == nil {
		return c.Conn.Write(p)
	}
	for _, part := range c.change(bytes.Clone(p)) {
		if _, err := c.Conn.Write(part); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func askTampered(t *testing.T, reply string, change func([]byte) [][]byte) Reply {
	url := listen(t, func(socket net.Conn) {
		below := &tamperer{Conn: socket}
		overTLS(func(c net.Conn) {
			if _, err := http.ReadRequest(bufio.NewReader(c)); err == nil {
				below.change = change
				write(c, reply)
			}
		})(below)
	})
	return trusting(t, Config{URL: strings.Replace(url, "http", "https", 1), KeepText: true}).Do(t.Context(), request)
}

func TestRecordsMayBeCutAnywhere(t *testing.T) {
	long := strings.Repeat("x", 40<<10)
	r := askTampered(t, streamOf(token(long), finishing("b", "length"), done), func(record []byte) [][]byte {
		return bytes.SplitAfter(record, []byte{7})
	})
	if r.Err() != nil || r.Text != long+"b" {
		t.Errorf("got %d bytes of text, and %v", len(r.Text), r.Err())
	}
}

func TestADamagedRecordFailsTheRequest(t *testing.T) {
	r := askTampered(t, goodReply, func(record []byte) [][]byte {
		record[len(record)-1]++
		return [][]byte{record}
	})
	if r.Outcome != CutOff || !strings.Contains(r.Message, "bad record MAC") {
		t.Errorf("got %s: %s", r.Outcome, r.Message)
	}
}
