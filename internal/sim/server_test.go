package sim

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

func call(t *testing.T, c Config, path, body string) *httptest.ResponseRecorder {
	t.Helper()
	s, err := New(c)
	if err != nil {
		t.Fatal(err)
	}
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	if w.Header().Get(Header) == "" {
		t.Error("the response is not marked as simulated")
	}
	return w
}

func TestTrueTimes(t *testing.T) {
	const ms = int64(time.Millisecond)
	for _, tc := range []struct {
		name string
		edit func(*Config)
		want []int64
	}{
		{"fixed schedule", func(c *Config) { c.TTFT, c.TPOT = 200*time.Millisecond, 20*time.Millisecond }, []int64{200 * ms, 220 * ms, 240 * ms, 260 * ms}},
		{"stream interval", func(c *Config) { c.TTFT, c.TPOT, c.StreamInterval = 200*time.Millisecond, 20*time.Millisecond, 2 }, []int64{200 * ms, 240 * ms, 260 * ms}},
		{"batching", func(c *Config) { c.DecodeTime, c.PrefillTime = time.Millisecond, time.Millisecond }, []int64{11 * ms, 20 * ms, 29 * ms, 38 * ms}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log bytes.Buffer
				c := Defaults()
				c.Log = &log
				tc.edit(&c)
				call(t, c, "/v1/completions", `{"prompt":"a b c","max_tokens":4,"stream":true}`)
				var got Served
				if err := json.Unmarshal(log.Bytes(), &got); err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(tc.want, got.WritesNano); diff != "" {
					t.Errorf("write times (-want +got):\n%s", diff)
				}
			})
		})
	}
}

func TestAnswers(t *testing.T) {
	const chat = `{"messages":[{"content":"a b"},{"content":[{"text":"c"}]}],"max_completion_tokens":4`
	const streamed = `,"stream":true,"stream_options":{"include_usage":true}}`
	for _, tc := range []struct {
		name, fault, path, body string
		status                  int
		want                    string
	}{
		{"whole chat", "", "/v1/chat/completions", chat + "}", 200, `"content":" sim sim sim sim"},"finish_reason":"length"}],"usage":{"prompt_tokens":3,"completion_tokens":4`},
		{"streamed chat", "", "/v1/chat/completions", chat + streamed, 200, `"choices":[],"usage":{"prompt_tokens":3,"completion_tokens":4`},
		{"token ids", "", "/v1/completions", `{"prompt":[7,8],"max_tokens":1}`, 200, `"prompt_tokens":2`},
		{"too long", "", "/v1/completions", `{"prompt":"a","max_tokens":100}`, 400, "maximum context length is 100"},
		{"no prompt", "", "/v1/completions", `{}`, 400, "empty"},
		{"broken JSON", "", "/v1/completions", `{`, 400, "not a valid request"},
		{"refused", "reject-every=1", "/v1/chat/completions", chat + streamed, 429, "too many"},
		{"error event", "error-every=1", "/v1/chat/completions", chat + streamed, 200, `data: {"error":`},
		{"short reply", "short-every=1", "/v1/chat/completions", chat + streamed, 200, `"completion_tokens":2`},
		{"not ready", "never-ready", "/v1/chat/completions", chat + streamed, 503, "loading"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := Defaults()
			c.MaxModelLen, c.TTFT = 100, 1
			if tc.fault != "" {
				if err := c.Faults.Set(tc.fault); err != nil {
					t.Fatal(err)
				}
			}
			w := call(t, c, tc.path, tc.body)
			if w.Code != tc.status || !strings.Contains(w.Body.String(), tc.want) {
				t.Fatalf("status %d, want %d with %s:\n%s", w.Code, tc.status, tc.want, w.Body)
			}
			for line := range strings.Lines(w.Body.String()) {
				event := strings.TrimSpace(strings.TrimPrefix(line, "data: "))
				if event != "" && event != "[DONE]" && !json.Valid([]byte(event)) {
					t.Errorf("not JSON: %s", event)
				}
			}
		})
	}
}

func TestBadFaultsAreRefused(t *testing.T) {
	for spec, want := range map[string]string{
		"crash-aftr=1": `did you mean "crash-after"`, "crash-after": "needs a count", "never-ready=1": "takes no value",
	} {
		if err := new(Faults).Set(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Set(%q) = %v, want %q", spec, err, want)
		}
	}
}
