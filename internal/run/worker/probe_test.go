package worker

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/testbed"
)

func TestTheProbeHasTheRouteAndTheFieldsOfTheLoad(t *testing.T) {
	testbed.Slow(t) // it waits between tries
	t.Parallel()
	const route = "/deployments/d/chat/completions?v=1"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		switch {
		case r.RequestURI != route:
			http.NotFound(w, r)
		case strings.Contains(string(body), `"max_tokens"`):
			http.Error(w, "max_tokens is not supported", http.StatusBadRequest)
		case strings.Contains(string(body), `"temperature"`):
			http.Error(w, "temperature is not supported", http.StatusBadRequest)
		default:
			_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":""},"finish_reason":"length"}]}`+"\n\n")
		}
	}))
	defer server.Close()
	d := new(deployment)
	d.job.Launch.Endpoint = server.URL + route

	spec := load.Spec{Model: "m"}
	_, err := d.firstReply(t.Context(), spec)
	if f, ok := errors.AsType[*failure](err); !ok || !strings.HasSuffix(f.Fix, `extra-body: {"temperature": null}`) {
		t.Fatalf("got %#v", err)
	}
	spec.ExtraBody = ordered.Object{{Key: "temperature"}}
	if _, err := d.firstReply(t.Context(), spec); err != nil {
		t.Errorf("following the fix gives %v", err)
	}
}
