package eval

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
)

// A model is a chat server that knows which question it is asked.
type fakeModel struct {
	url, route string
	mu         sync.Mutex
	calls      map[int]int
	bodies     map[int][]byte
	waits      []time.Duration
}

// A script answers the call-th request, counted from 1, for a question.
type script func(w http.ResponseWriter, r *http.Request, id, call int)

func serve(tb testing.TB, data *Data, answer script) *fakeModel {
	tb.Helper()
	ids := map[string]int{}
	for id, doc := range data.test {
		ids["Question: "+doc.Question+promptEnd] = id
	}
	m := &fakeModel{route: endpoint.ChatRoute, calls: map[int]int{}, bodies: map[int][]byte{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Messages []struct{ Content string } }
		body, _ := io.ReadAll(r.Body)
		if r.URL.RequestURI() != m.route || json.Unmarshal(body, &request) != nil {
			http.NotFound(w, r)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		id := ids[request.Messages[len(request.Messages)-1].Content]
		m.mu.Lock()
		m.calls[id]++
		call := m.calls[id]
		m.bodies[id] = body
		m.mu.Unlock()
		answer(w, r, id, call)
	}))
	tb.Cleanup(server.Close)
	m.url = server.URL
	return m
}

// options asks m, and notes the waits between attempts without sleeping.
func (m *fakeModel) options(tb testing.TB) Options {
	return Options{
		Server: endpoint.Server{BaseURL: m.url}, Model: "example/model-a", Dir: tb.TempDir(), Conc: 4, MaxTokens: 5376,
		wait: func(_ context.Context, d time.Duration) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.waits = append(m.waits, d)
		},
	}
}

func send(w http.ResponseWriter, message, finish string) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"choices": [{"index": 0, "message": %s, "finish_reason": %q}]}`, message, finish)
}

func say(w http.ResponseWriter, content string) { send(w, `{"content": `+quote(content)+"}", "stop") }

func alwaysRight(data *Data) script {
	return func(w http.ResponseWriter, _ *http.Request, id, _ int) { say(w, data.test[id].Answer) }
}

// sums returns n made-up documents; the answer to each is its index.
func sums(n int) string {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, `{"question": "What is %d + 0?", "answer": "Nothing is added.\n#### %[1]d"}`+"\n", i)
	}
	return lines.String()
}

func put(tb testing.TB, dir, name, content string) {
	tb.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
		tb.Fatal(err)
	}
}

func madeUp(tb testing.TB, questions int) *Data {
	tb.Helper()
	dir := tb.TempDir()
	put(tb, dir, "test.jsonl", sums(questions))
	put(tb, dir, "train.jsonl", sums(8))
	return must(LoadData(dir))(tb)
}

func must[T any](v T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return v
	}
}

func wantError(tb testing.TB, err error, words string) {
	tb.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		tb.Errorf("got the error %v, want one with %q", err, words)
	}
}
