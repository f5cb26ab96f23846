package load

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/sim"
)

// letters has a token for each ASCII character, and one for " sim".
const letters = "testdata/letters"

func small(count, concurrency int) Spec {
	return Spec{
		Model: "m", Count: count, Concurrency: concurrency, IgnoreEOS: true,
		Prompts: prompts.Spec{Tokenizer: prompts.NoTokenizer, InputLen: 64, OutputLen: 11, RangeRatio: 1},
	}
}

func serve(t *testing.T, h http.Handler) endpoint.Server {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return endpoint.Server{BaseURL: server.URL}
}

// engine is a simulated engine that answers at once.
func engine(t *testing.T, edit func(*sim.Config)) http.Handler {
	config := sim.Defaults()
	config.TTFT, config.TPOT = 1, 1
	if edit != nil {
		edit(&config)
	}
	h, err := sim.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func prepare(t *testing.T, spec Spec, budget int) *Plan {
	t.Helper()
	plan, err := new(Preparer).prepare(t.Context(), spec, budget)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { plan.Close() })
	return plan
}

func run(ctx context.Context, t *testing.T, plan *Plan, server endpoint.Server, progress func(Progress)) *Measurement {
	t.Helper()
	m, err := plan.Run(ctx, server, progress)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func measure(t *testing.T, spec Spec, server endpoint.Server) *Measurement {
	t.Helper()
	return run(t.Context(), t, prepare(t, spec, PromptBudget), server, nil)
}

func (m *Measurement) rawKeys() ordered.Object {
	keys, _ := m.Raw().Object() // the tests then miss their keys
	return keys
}

func (m *Measurement) figure(key string) float64 {
	v, _ := m.rawKeys().Number(key)
	return v
}

// faults are the codes of a point's reasons, less those that a busy machine can cause.
func (m *Measurement) faults() (codes []string) {
	for _, reason := range m.Reasons {
		if reason.Code != "client-lag" && reason.Code != "held-stream" {
			codes = append(codes, reason.Code)
		}
	}
	return codes
}

func (m *Measurement) want(t *testing.T, figures map[string]float64, faults ...string) {
	t.Helper()
	for key, want := range figures {
		if got, ok := m.rawKeys().Number(key); !ok || got != want {
			t.Errorf("%s is %v (present: %v), want %v", key, got, ok, want)
		}
	}
	if !slices.Equal(m.faults(), faults) || len(faults) > 0 && m.Verdict == model.Valid {
		t.Errorf("the point is %s for %v, want the reasons %v", m.Verdict, m.Reasons, faults)
	}
}

// A recorder keeps each request, and answers with one token.
type recorder struct {
	mu   sync.Mutex
	kept received
}

type received struct {
	paths, bodies []string
	header        http.Header // of the last
}

func (r *recorder) got() received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.kept
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if req.Method == http.MethodGet { // the list of models
		http.NotFound(w, req)
		return
	}
	body, _ := io.ReadAll(req.Body)
	r.mu.Lock()
	r.kept = received{append(r.kept.paths, req.URL.RequestURI()), append(r.kept.bodies, string(body)), req.Header}
	r.mu.Unlock()
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, frame(`{"choices":[{"text":"a","delta":{"content":"a"},"finish_reason":"stop"}]}`)+frame("[DONE]"))
}

func frame(data string) string { return "data: " + data + "\n\n" }

func quote(s string) string {
	data, _ := json.Marshal(s)
	return string(data)
}
