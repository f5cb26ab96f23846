package load

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/sim"
)

func ofFile(t *testing.T, format, text string) Spec {
	spec := small(0, 1)
	spec.Prompts.Dataset, spec.Prompts.DatasetName = filepath.Join(t.TempDir(), "mine.txt"), format
	if err := os.WriteFile(spec.Prompts.Dataset, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return spec
}

// measureLogged also returns the engine's own account, in order of arrival.
func measureLogged(t *testing.T, spec Spec, budget int) (m *Measurement, served []sim.Served) {
	var log bytes.Buffer
	server := httptest.NewServer(engine(t, func(c *sim.Config) { c.Log = &log }))
	defer server.Close()
	m = run(t.Context(), t, prepare(t, spec, budget), endpoint.Server{BaseURL: server.URL}, nil)
	server.Close() // which waits for the last line
	for lines := json.NewDecoder(&log); lines.More(); {
		var s sim.Served
		if err := lines.Decode(&s); err != nil {
			t.Fatal(err)
		}
		served = append(served, s)
	}
	slices.SortFunc(served, func(a, b sim.Served) int { return cmp.Compare(a.ReceivedUnixNano, b.ReceivedUnixNano) })
	return m, served
}

func TestALogArrivesOnItsScheduleAtAnySpeed(t *testing.T) {
	const log = "time,input_len,output_len\n10,30,1\n10.3,20,2\n10.3,40,3\n11.2,50,4\n99,60,5\n"
	for name, edit := range map[string]func(*Spec){
		"by speed": func(s *Spec) { s.Prompts.LogSpeed, s.Duration = 10, time.Second },
		"by rate":  func(s *Spec) { s.Rate, s.Count = 25, 4 },
	} {
		spec := ofFile(t, prompts.Log, log)
		spec.Concurrency = 0
		edit(&spec)
		m, served := measureLogged(t, spec, PromptBudget)
		if len(served) != 4 || m.Spec.Identify(model.Identity{}).Rate != 25 || m.Unsent != 0 {
			t.Fatalf("%s: sent %d at a rate of %v", name, len(served), m.Spec.Rate)
		}
		for _, s := range served {
			row := s.CompletionTokens - 1
			due, sent := []float64{0, 0.03, 0.03, 0.12}[row], m.trace.Requests[row]
			// A busy machine may delay a request, but only after its due time, and the client must know.
			arrived := float64(s.ReceivedUnixNano)/1e9 - m.StartUnix
			if s.PromptTokens != []int{30, 20, 40, 50}[row] || math.Abs(sent.Due.Seconds()-due) > 1e-6 || arrived < due-1e-3 || arrived > sent.End.Seconds()+1e-3 {
				t.Errorf("%s: row %d was due at %v, and arrived at %v with %d tokens", name, row, sent.Due, arrived, s.PromptTokens)
			}
		}
	}
}

func TestTurnsComeInOrderWithTheirHistoryAfterTheThinkTime(t *testing.T) {
	const think = 10 * time.Millisecond
	spec := small(2, 1)
	spec.Prompts.Turns, spec.Prompts.ThinkTime = 3, think.String()
	m, served := measureLogged(t, spec, 0) // from the stock's file
	m.want(t, map[string]float64{"completed": 6})
	for i, s := range served {
		if s.PromptTokens != 64+i%3*(11+64) || (s.CachedTokens >= 64) != (i%3 > 0) {
			t.Errorf("request %d had %d tokens, %d of them cached", i, s.PromptTokens, s.CachedTokens)
		}
		if before := served[max(i-1, 0)]; i%3 > 0 && s.ReceivedUnixNano-before.ReceivedUnixNano < int64(think) {
			t.Errorf("request %d did not wait", i)
		}
	}
	for i, turn := range m.Turns {
		want := float64(served[i].CachedTokens) / float64(served[i].PromptTokens)
		if turn.Requests != 2 || turn.MeanInput != float64(served[i].PromptTokens) || *turn.CachedShare != want || !(turn.MedianTTFTMS > 0) {
			t.Errorf("got %+v, want a cached share of %v", turn, want)
		}
	}
	want := float64(served[1].CachedTokens+served[2].CachedTokens) / float64(served[1].PromptTokens+served[2].PromptTokens)
	if got := m.TurnMetrics()[model.LaterTurnCached]; len(m.Turns) != 3 || math.Abs(got-want) > 1e-9 {
		t.Errorf("got %d turns, and a cached share of %v for %v", len(m.Turns), got, want)
	}
}

func TestConversationsStartSoThatTurnsComeAtTheRate(t *testing.T) {
	spec := small(10, 0)
	spec.Prompts.Turns, spec.Rate, spec.ExactRate = 4, 20, true
	var seconds float64
	for gap, i := prepare(t, spec, PromptBudget).gaps(), 0; i < 10; i++ {
		seconds += gap()
	}
	if math.Abs(seconds-2) > 1e-9 {
		t.Errorf("40 requests at 20 a second took %v s", seconds)
	}
}

func TestTheTimeLimitEndsAConversation(t *testing.T) {
	spec := small(0, 2)
	spec.Prompts.Turns, spec.Prompts.ThinkTime, spec.Duration = 2, "60m", 200*time.Millisecond
	if m, served := measureLogged(t, spec, PromptBudget); len(served) > 2 || m.Unsent != 0 || m.Interrupted {
		t.Errorf("sent %d, and left %d", len(served), m.Unsent)
	}
}

func TestLinesSendTheirFieldsAndTheRealReplies(t *testing.T) {
	spec := ofFile(t, prompts.Custom, `{"turns": ["one", "two"], "temperature": 0.7, "stream": false, "max_tokens": 1, "top_k": 3, "tools": [], "seed": 18446744073709551615}`)
	spec.IgnoreEOS, spec.ExtraBody = false, ordered.Object{{Key: "top_k", Value: 9}}
	r := new(recorder)
	measure(t, spec, serve(t, r))
	const want = `{"model":"m","messages":[{"role":"user","content":"one"},{"role":"assistant","content":"a"},{"role":"user","content":"two"}],` +
		`"temperature":0.7,"max_completion_tokens":1,"stream":true,"stream_options":{"include_usage":true},"top_k":9,"tools":[],"seed":18446744073709551615}`
	if bodies := r.got().bodies; len(bodies) != 2 || bodies[1] != want {
		t.Errorf("got %q", bodies)
	}
}

func TestLinesForAnotherModelAreSentAndDoubted(t *testing.T) {
	spec := ofFile(t, prompts.Custom, `{"prompt": "a", "model": "m"}`+"\n"+`{"prompt": "b", "model": "other"}`)
	r := new(recorder)
	if m := measure(t, spec, serve(t, r)); !slices.Contains(m.faults(), "other-model") || !strings.Contains(r.got().bodies[1], `"model":"other"`) {
		t.Errorf("got %v for %q", m.Reasons, r.got().bodies)
	}
	spec.Prompts.DropFields = []string{"model"}
	if m := measure(t, spec, serve(t, r)); slices.Contains(m.faults(), "other-model") || !strings.Contains(r.got().bodies[3], `"model":"m"`) {
		t.Errorf("got %v for %q", m.Reasons, r.got().bodies)
	}
}

func TestRepeatedLinesAreCounted(t *testing.T) {
	spec := ofFile(t, prompts.Custom, strings.Repeat(`{"prompt": "a"}`+"\n", 3))
	spec.Count = 6 // the second pass has a tag of its own
	if got := prepare(t, spec, 0).repeats; got != 4 {
		t.Errorf("counted %d", got)
	}
}
