package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/infersweep/infersweep/internal/sim"
	"github.com/infersweep/infersweep/internal/testbed"
)

// Each script has servers of its own: $URL; $LIMITED, whose rate limit turns the third
// request away; $DEAR, which counts 100,000 tokens in each prompt; and $UNUSED, which
// must get no request for tokens.
func TestHostedScripts(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:  "testdata/hosted",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
		Setup: func(env *testscript.Env) error {
			engine := benchEngine(t, sim.Faults{})
			posts := func(h http.HandlerFunc) http.Handler {
				mux := http.NewServeMux()
				mux.Handle("GET /", engine)
				mux.Handle("POST /", h)
				return mux
			}
			var seen atomic.Int32
			for name, h := range map[string]http.Handler{
				"URL":    engine,
				"UNUSED": posts(func(http.ResponseWriter, *http.Request) { t.Error("a refused load sent a request") }),
				"LIMITED": posts(func(w http.ResponseWriter, r *http.Request) {
					if seen.Add(1) != 3 {
						engine.ServeHTTP(w, r)
						return
					}
					w.Header().Set("Retry-After", "7")
					w.Header().Set("X-Ratelimit-Limit-Requests", "500")
					http.Error(w, "slow down", http.StatusTooManyRequests)
				}),
				"DEAR": posts(func(w http.ResponseWriter, r *http.Request) {
					_, _ = io.Copy(io.Discard, r.Body)
					w.Header().Set("Content-Type", "text/event-stream")
					fmt.Fprint(w, `data: {"choices":[{"text":"a","delta":{"content":"a"},"finish_reason":"length"}],`+
						`"usage":{"prompt_tokens":100000,"completion_tokens":1}}`+"\n\ndata: [DONE]\n\n")
				}),
			} {
				server := httptest.NewServer(h)
				env.Defer(server.Close)
				env.Setenv(name, server.URL)
			}
			env.Setenv("HF_HUB_OFFLINE", "1")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
	})
}
