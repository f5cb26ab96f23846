package worker

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/guard"
)

// A listing is what a frontend says at one look: the components that it has
// discovered, and how many decode workers it uses. With -1 it has no route for that.
type listing struct {
	components string
	decoders   int
}

// awaitListings boots one prefill and two decode workers behind a frontend that gives
// these answers in turn. After the last one the boot's deadline passes.
func awaitListings(t *testing.T, listings []listing) (looks int, err error) {
	ctx, expire := context.WithCancelCause(t.Context())
	defer expire(nil)
	var seen atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/health" && int(seen.Add(1)) > len(listings) {
			expire(errBootDeadline)
			return
		}
		switch now := listings[seen.Load()-1]; {
		case r.URL.Path == "/health":
			fmt.Fprint(w, `{"instances": [{"component": "prefill", "endpoint": "clear_kv_blocks"}`)
			for name := range strings.FieldsSeq(now.components) {
				fmt.Fprintf(w, `, {"component": %q, "endpoint": "generate"}`, name)
			}
			fmt.Fprint(w, "]}")
		case r.URL.Path == "/v1/models":
			fmt.Fprint(w, `{"data": [{"id": "org/m"}]}`)
		case r.URL.Path == "/v1/models/org/m/ready" && now.decoders >= 0:
			fmt.Fprintf(w, `{"namespaces": {"dynamo": {"worker_types": {"prefill": {"workers": 1}, "decode": {"workers": %d}}}}}`, now.decoders)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	d := deployment{job: Job{Launch: model.Launch{Frontend: "dynamo"}}}
	at := &guard.Process{NodeInfo: guard.NodeInfo{Ports: [3]int{server.Listener.Addr().(*net.TCPAddr).Port}}}
	for _, p := range []model.Process{{Role: "prefill"}, {Role: "decode"}, {Role: "decode", Rank: 1}, {Role: "decode", Index: 1}, {Role: "discovery"}, {Role: "router"}} {
		d.members = append(d.members, &member{Process: p, guard: at, host: "127.0.0.1"})
	}
	err = d.awaitWorkers(ctx)
	return int(seen.Load()), err
}

func TestAFrontendIsReadyOnlyWithEveryWorker(t *testing.T) {
	const all = "prefill backend backend"
	for _, tc := range []struct {
		name     string
		listings []listing
		want     string
	}{
		{"they come one by one", []listing{{"", 0}, {"prefill backend", 1}, {all, 1}, {all, 2}}, ""},
		{"a release with fewer routes", []listing{{"backend backend", -1}, {all, -1}}, ""},
		{"one never comes", []listing{{"prefill backend", 1}}, "it lists 1 prefill and 1 other workers, and the row has 1 prefill and 2"},
		{"one is never used", []listing{{all, 1}}, "it lists 1 prefill and 1 other"},
		{"one has the wrong role", []listing{{"backend backend backend", 3}}, "the frontend lists 0 prefill and 3 other"},
	} {
		looks, err := awaitListings(t, tc.listings)
		if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) || looks < len(tc.listings) {
			t.Errorf("%s: after %d looks: %v", tc.name, looks, err)
		}
	}
}

func TestRequestsThatGoAroundARoleMakeAPointSuspect(t *testing.T) {
	for prefilled, want := range map[float64]model.Verdict{40: model.Valid, 20: model.Suspect, 0: model.Suspect} {
		p := model.Point{Check: model.Check{Verdict: model.Valid}, EngineMetrics: map[string]float64{"prefill_requests": prefilled, "decode_requests": 40}}
		p.Metrics.Set(model.Completed, 40)
		judgeRoles(&p)
		if p.Verdict != want {
			t.Errorf("with %v of 40 the point is %s", prefilled, p.Verdict)
		}
	}
}
