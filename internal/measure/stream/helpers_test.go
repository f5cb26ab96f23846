package stream

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const (
	streamHead = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
	lastPiece  = "0\r\n\r\n"
	done       = "data: [DONE]\n\n"
)

var request = []byte(`{"prompt":"hello"}`)

func data(doc string) string { return "data: " + doc + "\n\n" }

func token(text string) string { return data(`{"choices":[{"text":"` + text + `"}]}`) }

func delta(fields string) string { return data(`{"choices":[{"delta":{` + fields + `}}]}`) }

func finishing(text, reason string) string {
	return data(`{"choices":[{"text":"` + text + `","finish_reason":"` + reason + `"}]}`)
}

func usage(completion int) string {
	return data(fmt.Sprintf(`{"choices":[],"usage":{"completion_tokens":%d}}`, completion))
}

func piece(s string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(s), s) }

// streamOf is a whole response, with a piece of chunked framing for each event.
func streamOf(events ...string) string {
	var b strings.Builder
	for _, e := range events {
		b.WriteString(piece(e))
	}
	return streamHead + b.String() + lastPiece
}

func sized(status, contentType, body string) string {
	return fmt.Sprintf("HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s", status, contentType, len(body), body)
}

var goodReply = streamOf(token("a"), finishing("b", "length"), usage(2), done)

var epoch = time.Unix(1e9, 0)

func chatIf(chat bool) API {
	if chat {
		return Chat
	}
	return Completions
}

func newResponse(keepText bool) *response {
	r := &response{scanner: scanner{keepText: keepText, live: new(atomic.Int64)}}
	r.started(epoch)
	return r
}

// scan plays reads to a parser, 10 ms apart, and then closes the connection.
func scan(chat bool, reads ...string) (Reply, *response) {
	return scanAs(chatIf(chat), reads...)
}

func scanAs(api API, reads ...string) (Reply, *response) {
	r := newResponse(true)
	r.api = api
	at := epoch
	for _, read := range reads {
		at = at.Add(10 * time.Millisecond)
		r.received(at, true)
		p := []byte(read)
		r.feed(p)
		clear(p) // as the next read into the same buffer would
	}
	if !r.over() {
		r.closed(nil)
	}
	return r.finish(at), r
}

// An answer is the part of a reply that does not depend on time.
type answer struct {
	Outcome                       Outcome
	Status, Events, Chunks        int
	Text, Reasoning, FinishReason string
	Usage                         Usage
	Streamed, Simulated           bool
	Message                       string // only where it is the server's
}

func answerOf(r Reply) answer {
	r.Usage.Reasoning, r.Usage.Total = Count{}, Count{}
	a := answer{r.Outcome, r.Status, r.Events, r.Chunks, r.Text, r.Reasoning, r.FinishReason, r.Usage, r.Streamed, r.Simulated, ""}
	if r.Outcome == HTTPError || r.Outcome == StreamError {
		a.Message = r.Message
	}
	return a
}

// A server plays bytes on loopback.
type server struct {
	url             string
	conns, requests atomic.Int64
}

// serve calls respond for each request, and closes the connection once that
// returns false.
func serve(t *testing.T, respond func(net.Conn, *http.Request) bool) *server {
	t.Helper()
	s := new(server)
	s.url = listen(t, func(c net.Conn) {
		s.conns.Add(1)
		for in := bufio.NewReader(c); ; {
			req, err := http.ReadRequest(in)
			if err != nil {
				return
			}
			body, err := io.ReadAll(req.Body)
			req.Body = io.NopCloser(strings.NewReader(string(body)))
			s.requests.Add(1)
			if err != nil || !respond(c, req) {
				return
			}
		}
	})
	return s
}

// listen calls handle for each connection, and returns the endpoint's URL. It
// speaks TLS in a test of that name.
func listen(t *testing.T, handle func(net.Conn)) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	scheme := "http"
	if strings.HasSuffix(t.Name(), "/tls") {
		scheme, handle = "https", overTLS(handle)
	}
	var wg sync.WaitGroup
	wg.Go(func() {
		for {
			c, err := l.Accept()
			if err != nil {
				return
			}
			wg.Go(func() {
				defer c.Close()
				handle(c)
			})
		}
	})
	t.Cleanup(func() {
		l.Close()
		wg.Wait()
	})
	return scheme + "://" + l.Addr().String() + "/v1/completions"
}

// certificates returns the settings of a server on loopback, and of a client that trusts it.
var certificates = sync.OnceValues(func() (server, client *tls.Config) {
	s := httptest.NewTLSServer(nil)
	defer s.Close()
	return s.TLS, s.Client().Transport.(*http.Transport).TLSClientConfig
})

// overTLS keeps from handle the connection by which a client asks for HTTP/2.
func overTLS(handle func(net.Conn)) func(net.Conn) {
	return func(c net.Conn) {
		server, _ := certificates()
		config, asks := server.Clone(), false
		config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			asks = slices.Contains(hello.SupportedProtos, "h2")
			return nil, nil
		}
		secure := tls.Server(c, config)
		defer secure.Close()
		if secure.Handshake() == nil && !asks {
			handle(secure)
		}
	}
}

func socketOf(c net.Conn) *net.TCPConn {
	if secure, ok := c.(*tls.Conn); ok {
		c = secure.NetConn()
	}
	return c.(*net.TCPConn)
}

func write(c net.Conn, s string) bool {
	_, err := io.WriteString(c, s)
	return err == nil
}

func always(response string) func(net.Conn, *http.Request) bool {
	return func(c net.Conn, _ *http.Request) bool { return write(c, response) }
}

// hang waits until the client closes the connection.
func hang(c net.Conn) bool {
	_, _ = io.Copy(io.Discard, c)
	return false
}

func noProxy(*http.Request) (*url.URL, error) { return nil, nil }

// A maker makes a client on one of the paths, which the test's end closes.
type maker func(*testing.T, Config) *Client

func makerOf(plain func(*Client) (path, error)) maker {
	return func(t *testing.T, cfg Config) *Client {
		t.Helper()
		c, err := newClient(cfg, noProxy, plain)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(c.Close)
		return c
	}
}

func trusting(t *testing.T, cfg Config) *Client {
	t.Helper()
	_, cfg.TLS = certificates()
	return makerOf(newTunedPath)(t, cfg)
}

func onEveryPath(t *testing.T, test func(*testing.T, maker)) {
	t.Run("tls", func(t *testing.T) { test(t, trusting) })
	t.Run("tuned", func(t *testing.T) { test(t, makerOf(newTunedPath)) })
	t.Run("portable", func(t *testing.T) { test(t, makerOf(newPortablePath)) })
}

// eventually waits for something that another goroutine is about to do.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("gave up waiting until %s", what)
			return
		}
	}
}

func wantOutcome(t *testing.T, r Reply, want Outcome) {
	t.Helper()
	if r.Outcome != want {
		t.Fatalf("outcome %s (%v), want %s", r.Outcome, r.Err(), want)
	}
}

func onceThenClose(response string) func(net.Conn, *http.Request) bool {
	return func(c net.Conn, _ *http.Request) bool {
		write(c, response)
		return false
	}
}

// vllmEvent has the fields and the size of a real event.
func vllmEvent(text string) string {
	return data(`{"id":"cmpl-8f3a1c0e5b7d4e2a9c6f","object":"text_completion","created":1790000000,"model":"org/model-70b",` +
		`"choices":[{"index":0,"text":"` + text + `","logprobs":null,"finish_reason":null,"stop_reason":null}],"usage":null}`)
}
