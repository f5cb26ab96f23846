package stream

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
)

// secureServer answers with the version of HTTP that it was asked in.
func secureServer(t *testing.T, http2 bool) (*httptest.Server, Config) {
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, token(r.Proto))
		w.(http.Flusher).Flush()
		if r.URL.Path == "/dies" {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(w, done)
	}))
	s.EnableHTTP2, s.Config.ErrorLog = http2, log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	return s, Config{URL: s.URL, KeepText: true, TLS: s.Client().Transport.(*http.Transport).TLSClientConfig}
}

func TestTLSWithBothVersionsOfHTTP(t *testing.T) {
	newClient := makerOf(newTunedPath)
	for _, version := range []string{"HTTP/1.1", "HTTP/2.0"} {
		_, cfg := secureServer(t, version == "HTTP/2.0")
		c := newClient(t, cfg)
		if err := c.Open(t.Context(), 1); err != nil {
			t.Fatal(err)
		}
		for range 3 {
			if r := c.Do(t.Context(), request); r.Err() != nil || r.Text != version || r.Connect != 0 {
				t.Errorf("%s: %+v", version, r)
			}
		}
		cfg.URL += "/dies"
		wantOutcome(t, newClient(t, cfg).Do(t.Context(), request), CutOff)
	}
}

func TestTLSFaultsSayWhatToDo(t *testing.T) {
	secure, _ := secureServer(t, false)
	plain := listen(t, func(c net.Conn) {
		write(c, sized("400 Bad", "text/plain", ""))
		hang(c)
	})
	for url, fix := range map[string]string{secure.URL: "SSL_CERT_FILE", strings.Replace(plain, "http", "https", 1): "use http://"} {
		err := makerOf(newTunedPath)(t, Config{URL: url}).Open(t.Context(), 1)
		if !strings.Contains(diag.Fix(err), fix) {
			t.Errorf("error %v with fix %q, want %q", err, diag.Fix(err), fix)
		}
	}
}

func TestAProxyCarriesBothSchemes(t *testing.T) {
	secure, secureConfig := secureServer(t, false)
	direct := serve(t, always(goodReply))
	proxy := serve(t, func(c net.Conn, r *http.Request) bool {
		if r.Header.Get("Proxy-Authorization") == "" {
			t.Error("the proxy got no credentials")
		}
		if r.Method != http.MethodConnect {
			return write(c, streamOf(token(r.RequestURI), done))
		}
		far, err := net.Dial("tcp", secure.Listener.Addr().String())
		if err != nil {
			return false
		}
		write(c, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(far, c)
			far.Close()
		}()
		_, _ = io.Copy(c, far)
		return false
	})
	via, err := url.Parse(strings.Replace(proxy.url, "//", "//me:hush@", 1))
	if err != nil {
		t.Fatal(err)
	}
	for want, cfg := range map[string]Config{direct.url: {URL: direct.url, KeepText: true}, "HTTP/1.1": secureConfig} {
		c, err := newClient(cfg, http.ProxyURL(via), newTunedPath)
		if err != nil {
			t.Fatal(err)
		}
		if r := c.Do(t.Context(), request); r.Err() != nil || r.Text != want {
			t.Errorf("got %q and %v, want %q", r.Text, r.Err(), want)
		}
		c.Close()
	}
	if proxy.requests.Load() != 2 || direct.conns.Load() != 0 {
		t.Errorf("%d requests went by the proxy, and %d connections around it", proxy.requests.Load(), direct.conns.Load())
	}
}
