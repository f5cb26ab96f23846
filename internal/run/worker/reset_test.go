package worker

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed"
)

func TestAResetIsCalledWhereNeededAndItsFailureIsHeard(t *testing.T) {
	testbed.Slow(t) // it waits between tries
	agentic := PointSpec{Workload: &workload.Replay{}}
	for _, tc := range []struct {
		name, answers   string // the last answer repeats
		point           PointSpec
		fresh           bool
		called, suspect bool
	}{
		{"made-up prompts need none", "404", PointSpec{Workload: &workload.Fixed{}}, false, false, false},
		{"a fresh engine needs none", "404", agentic, true, false, false},
		{"a trace after another point", "ok", agentic, false, true, false},
		{"an engine that is busy at first", "400 false ok", agentic, false, true, false},
		{"a route that does not exist", "404", agentic, false, true, true},
		{"a refusal with status 200", "false", agentic, false, true, true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int64
			answers := strings.Fields(tc.answers)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				switch answer := answers[min(int(calls.Add(1)), len(answers))-1]; answer {
				case "404":
					w.WriteHeader(http.StatusNotFound)
				case "400":
					w.WriteHeader(http.StatusBadRequest)
				default:
					fmt.Fprintf(w, `{"success": %v}`, answer == "ok")
				}
			}))
			defer server.Close()
			w := &worker{status: &reporter{}, engine: &deployment{job: Job{Launch: model.Launch{Endpoint: server.URL}}}}
			w.job.Launch.Routes.Reset = "/reset"
			if !tc.fresh {
				w.status.status.Finished = []string{"before"}
			}
			var record model.Point
			w.resetFor(t.Context(), tc.point).judge(&record)
			if called := calls.Load() > 0; called != tc.called || (record.Verdict == model.Suspect) != tc.suspect {
				t.Errorf("after %d calls the point is %s: %v", calls.Load(), record.Verdict, record.Reasons)
			}
		})
	}
}
