package load

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
)

func TestDynamosMockerIsSimulated(t *testing.T) {
	for _, tc := range []struct {
		name      string
		context   string
		random    bool
		simulated bool
		probes    int64
	}{
		{"the mocker", "0", true, true, 3},
		{"the mocker with --max-model-len", "8192", true, true, 3},
		{"a real worker", "8192", false, false, 2},
		{"another server gets no further request", "null", true, false, 0},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var probes atomic.Int64
			var listed atomic.Bool
			spec := small(2, 1)
			m := measure(t, spec, serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.URL.Path == "/v1/models":
					listed.Store(true)
					fmt.Fprintf(w, `{"data":[{"id":%q,"owned_by":"nvidia","context_window":%s}]}`, spec.Model, tc.context)
				case listed.Load():
					token := probes.Add(1)
					if !tc.random {
						token = 7
					}
					fmt.Fprintf(w, `{"choices":[{"text":"%d"}]}`, token)
				default:
					w.Header().Set("Content-Type", "text/event-stream")
					fmt.Fprint(w, frame(`{"choices":[{"text":"a","finish_reason":"length"}]}`), frame("[DONE]"))
				}
			})))
			if m.Simulated != tc.simulated || probes.Load() != tc.probes {
				t.Errorf("simulated is %v after %d probes, want %v after %d", m.Simulated, probes.Load(), tc.simulated, tc.probes)
			}
		})
	}
}
