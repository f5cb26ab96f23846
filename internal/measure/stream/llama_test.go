package stream

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"sync"
	"testing"

	"github.com/infersweep/infersweep/internal/base/testbed"
)

// Each stream sends its next request as soon as the last has ended, which races
// with a server that closes connections after a reply.
func TestBackToBackRequestsToLlamaServer(t *testing.T) {
	const streams, requests, tokens = 4, 40, 4
	base := startLlamaServer(t, streams)
	onBothPaths(t, func(t *testing.T, newClient maker) {
		c := newClient(t, Config{URL: base + "/v1/completions"})
		body := fmt.Appendf(nil, `{"prompt":"a","max_tokens":%d,"ignore_eos":true,"stream":true}`, tokens)
		var wg sync.WaitGroup
		for range streams {
			wg.Go(func() {
				for i := range requests {
					if r := c.Do(t.Context(), body); r.Err() != nil || r.Chunks != tokens || r.Usage.Completion.N != tokens {
						t.Errorf("request %d: %d chunks, usage %+v, %v", i, r.Chunks, r.Usage, r.Err())
						return
					}
				}
			})
		}
		wg.Wait()
	})
}

func startLlamaServer(t *testing.T, slots int) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l.Close()
	_, port, _ := net.SplitHostPort(l.Addr().String())
	cmd := exec.CommandContext(t.Context(), testbed.Program(t, "llama-server"), "-m", testbed.TinyModel(t),
		"--host", "127.0.0.1", "--port", port, "-np", fmt.Sprint(slots), "-t", "1")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	base := "http://127.0.0.1:" + port
	eventually(t, "llama-server is healthy", func() bool {
		resp, err := http.Get(base + "/health")
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	})
	return base
}
