package endpoint

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/stream"
)

func serve(t *testing.T, h http.HandlerFunc) Server {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return Server{BaseURL: server.URL}
}

func TestABaseURLMayEndInSeveralWays(t *testing.T) {
	const deployed = "https://h/openai/deployments/a%2Fb/chat/completions?api-version=1"
	for _, tc := range [][3]string{
		{"http://h:1", CompletionsRoute, "http://h:1/v1/completions"},
		{"http://h:1/", CompletionsRoute, "http://h:1/v1/completions"},
		{"http://0.0.0.0:1", CompletionsRoute, "http://127.0.0.1:1/v1/completions"},
		{"h:1/v1/", CompletionsRoute, "http://h:1/v1/completions"},
		{"https://h/team?a=1", ChatRoute, "https://h/team/v1/chat/completions?a=1"},
		{"https://h/team/v1/chat/completions", modelsRoute, "https://h/team/v1/models"},
		{"http://h:1/v1", "completions", "http://h:1/v1/completions"},
		{"https://h/openai?api-version=1", "/chat/completions", "https://h/openai/chat/completions?api-version=1"},
		{"https://h?a=1", "/v2/generate?b=2", "https://h/v2/generate?b=2"},
		{deployed, ChatRoute, deployed},
		{deployed, CompletionsRoute, "https://h/openai/deployments/a%2Fb/completions?api-version=1"},
		{"http://h/chat/completions/", ChatRoute, "http://h/chat/completions/"},
		{"http://h/api/v4/completions", ChatRoute, "http://h/api/v4/chat/completions"},
	} {
		if got, err := (Server{BaseURL: tc[0]}).URL(tc[1]); got != tc[2] {
			t.Errorf("%s and %s give %s, %v", tc[0], tc[1], got, err)
		}
	}
	for _, base := range []string{"h/a", "h/a/v1", "h/a/v1/completions", "h/a/chat/completions"} {
		if got, err := (Server{BaseURL: base}).RootURL("/metrics"); got != "http://h/a/metrics" {
			t.Errorf("the metrics of %s are at %s, %v", base, got, err)
		}
	}
}

func TestARoutersUnknownModelIsNeverAdopted(t *testing.T) {
	for info, want := range map[string]string{`{"model_path":"org/m"}`: "org/m", `{}`: ""} {
		server := serve(t, func(w http.ResponseWriter, r *http.Request) {
			pages := map[string]string{modelsRoute: `{"data":[{"id":"unknown"}]}`, "/get_model_info": info}
			_, _ = io.WriteString(w, pages[r.URL.Path])
		})
		got, _, err := server.AssumeModel(t.Context(), "")
		if got != want || want == "" && !strings.Contains(diag.Fix(err), "--model") {
			t.Errorf("%s gives %q, %v", info, got, err)
		}
	}
}

func TestAnUntimedCallHidesTheKey(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "no such key: "+r.Header.Get("X-Api-Key"), http.StatusUnauthorized)
	})
	server.Header = http.Header{"X-Api-Key": {"made-up-0123"}}
	if _, err := server.Call(t.Context(), http.MethodGet, "/health", nil); err == nil || !strings.Contains(err.Error(), "no such key: [secret]") {
		t.Errorf("got %v", err)
	}
}

func TestANullSelectsTheLimitsOtherName(t *testing.T) {
	extra := ordered.Object{{Key: MaxCompletionTokens}, {Key: "top_k", Value: 5}}
	body := ordered.Object{{Key: LimitField(MaxCompletionTokens, extra), Value: 9}}
	if got, _ := Merge(body, extra).MarshalJSON(); string(got) != `{"max_tokens":9,"top_k":5}` {
		t.Errorf("got %s", got)
	}
}

func TestOnlyAFieldThatIsBlamedCountsAsRefused(t *testing.T) {
	for message, want := range map[string]bool{
		"Unsupported parameter: 'max_tokens' is not supported with this model.": true,
		`{"detail":[{"loc":["body","max_tokens"],"msg":"Extra inputs"}]}`:       true,
		"'max_tokens' is too large: 9000":                                       false,
		"field required, in {'model': 'm', 'max_tokens': 5}":                    false,
		"unknown field max_tokens_per_step":                                     false,
	} {
		if got := Refuses(&stream.Reply{Status: http.StatusBadRequest, Message: message}, MaxTokens); got != want {
			t.Errorf("%s: got %v", message, got)
		}
	}
}

func TestRetriesFollowWhatTheServerAsks(t *testing.T) {
	const s = time.Second
	for _, tc := range []struct {
		name           string
		status         int
		header, value  string
		finish         string
		failures       int64
		waits          []time.Duration
		endsInAnAnswer bool
	}{
		{name: "a wait is asked for", status: 429, header: "Retry-After", value: "30", failures: 1, waits: []time.Duration{30 * s}, endsInAnAnswer: true},
		{name: "none is", status: 503, failures: 9, waits: []time.Duration{s, s, 2 * s, 4 * s}},
		{name: "an aborted reply", status: 200, finish: "abort", failures: 1, waits: []time.Duration{s}, endsInAnAnswer: true},
		{name: "a wrong request", status: 400, failures: 1},
		{name: "the server forbids it", status: 500, header: "X-Should-Retry", value: "false", failures: 1},
		{name: "the wait is a day", status: 429, header: "Retry-After", value: "86400", failures: 1},
	} {
		var requests atomic.Int64
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			finish := "stop"
			if requests.Add(1) <= tc.failures {
				if tc.header != "" {
					w.Header().Set(tc.header, tc.value)
				}
				w.WriteHeader(tc.status)
				finish = tc.finish
			}
			_, _ = io.WriteString(w, `{"choices":[{"message":{"content":"4"},"finish_reason":"`+finish+`"}]}`)
		})
		client, err := server.Connect(t.Context(), ChatRoute, stream.Config{API: stream.Chat, KeepText: true}, 0)
		if err != nil {
			t.Fatal(err)
		}
		var waits []time.Duration
		retrier := &Retrier{Attempts: 5, Wait: func(_ context.Context, d time.Duration) { waits = append(waits, d) }}
		reply, attempts := retrier.Do(t.Context(), client, []byte("{}"))
		if answer, _ := reply.Answer(); !slices.Equal(waits, tc.waits) || attempts != len(waits)+1 || (answer == "4") != tc.endsInAnAnswer {
			t.Errorf("%s: %d attempts with the waits %v gave %v", tc.name, attempts, waits, reply.Err())
		}
		if tc.value == "30" { // the clock has hardly moved, so the next request is held too
			retrier.Do(t.Context(), client, []byte("{}"))
			if len(waits) != 2 {
				t.Errorf("another request did not wait: %v", waits)
			}
		}
		client.Close()
	}
}

func TestOnlyAFullRouteForChatsSelectsChats(t *testing.T) {
	for url, want := range map[string]bool{
		"http://127.0.0.1:1": false, "http://127.0.0.1:1/v1": false, "http://127.0.0.1:1/v1/completions": false,
		"http://127.0.0.1:1/v1/chat/completions": true, "http://127.0.0.1:1/d/chat/completions?v=1": true,
	} {
		s := Server{BaseURL: url}
		api, _ := s.NamedAPI()
		if err := s.Validate(); err != nil || (api == stream.Chat) != want {
			t.Errorf("%s: got %v, %v", url, api, err)
		}
	}
}

func TestTheEnvironmentsKeyIsSentWithTheGivenHeaders(t *testing.T) {
	t.Setenv(KeyVariable, "key-of-the-test")
	header, err := Header([]string{"X-Team=a=b"})
	if err != nil || header.Get("Authorization") != "Bearer key-of-the-test" || header.Get("X-Team") != "a=b" {
		t.Errorf("got %v, %v", header, err)
	}
	if _, err := Header([]string{"no value"}); err == nil {
		t.Error("a header with no value was taken")
	}
}
