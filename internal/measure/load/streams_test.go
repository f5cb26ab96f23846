package load

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed"
)

// The tests here play one reply to one request. They bound its figures by the
// order of events, which holds however slow the machine is.

// A script writes a reply.
type script struct {
	w      http.ResponseWriter
	chat   bool
	chunks atomic.Int64 // that the client has reported
}

func (s *script) send(text string) {
	_, _ = io.WriteString(s.w, text)
	_ = http.NewResponseController(s.w).Flush()
}

// awaitClient returns once the client has read n chunks.
func (s *script) awaitClient(n int64) {
	for deadline := time.Now().Add(time.Minute); s.chunks.Load() < n && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

func (s *script) token(text, finish string) string {
	if s.chat {
		return frame(`{"choices":[{"delta":{"content":` + quote(text) + `},"finish_reason":` + finish + `}]}`)
	}
	return frame(`{"choices":[{"text":` + quote(text) + `,"finish_reason":` + finish + `}]}`)
}

func (s *script) tokens(n int) string {
	return strings.Repeat(s.token(" sim", "null"), n-1) + s.token(" sim", `"length"`)
}

const usageOf11 = `"usage":{"prompt_tokens":64,"completion_tokens":11}`

var ending = frame(`{"choices":[],`+usageOf11+`}`) + frame("[DONE]")

func play(t *testing.T, spec Spec, reply func(*script)) *Measurement {
	t.Helper()
	s := &script{chat: spec.chat()}
	server := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		s.w = w
		reply(s)
	}))
	return run(t.Context(), t, prepare(t, spec, PromptBudget), server, func(p Progress) { s.chunks.Store(p.Chunks) })
}

func one(backend string) Spec {
	spec := small(1, 1)
	spec.Backend = backend
	return spec
}

func onBothRoutes(t *testing.T, test func(*testing.T, Spec)) {
	t.Parallel()
	for _, backend := range []string{"openai", ChatBackend} {
		t.Run(backend, func(t *testing.T) { t.Parallel(); test(t, one(backend)) })
	}
}

func gaps(m *Measurement) int {
	return m.Samples["itl"]
}

func TestARoleFrameIsNoToken(t *testing.T) {
	t.Parallel()
	m := play(t, one(ChatBackend), func(s *script) {
		s.send(frame(`{"choices":[{"delta":{"role":"assistant","content":""}}]}`))
		time.Sleep(200 * time.Millisecond)
		s.send(s.tokens(11) + ending)
	})
	if m.figure("median_ttft_ms") < 199 || gaps(m) != 10 {
		t.Errorf("TTFT %v ms, %v gaps", m.figure("median_ttft_ms"), gaps(m))
	}
}

func TestReasoningAndToolCallsAreOutput(t *testing.T) {
	testbed.Slow(t)
	t.Parallel()
	for _, delta := range []string{`"reasoning":"x"`, `"reasoning_content":"x"`, `"tool_calls":[{"index":0,"function":{"arguments":"x"}}]`} {
		m := play(t, one(ChatBackend), func(s *script) {
			s.send(strings.Repeat(frame(`{"choices":[{"delta":{`+delta+`}}]}`), 8))
			s.awaitClient(8)
			time.Sleep(50 * time.Millisecond)
			s.send(s.tokens(3) + ending)
		})
		m.want(t, map[string]float64{"total_output_tokens": 11})
		if decode := m.figure("median_e2el_ms") - m.figure("median_ttft_ms"); decode < 49 || gaps(m) != 10 {
			t.Errorf("%s: %v ms after the first token, %v gaps", delta, decode, gaps(m))
		}
	}
}

func TestALateUsageFrameIsNotDecoding(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, spec Spec) {
		m := play(t, spec, func(s *script) {
			s.send(s.tokens(11))
			s.awaitClient(11)
			time.Sleep(100 * time.Millisecond)
			s.send(ending)
		})
		m.want(t, map[string]float64{"total_output_tokens": 11})
		if e2el, whole := m.figure("median_e2el_ms"), 1000*m.figure("duration"); e2el > whole-99 {
			t.Errorf("E2EL is %v ms of a run of %v", e2el, whole)
		}
	})
}

func TestOutputIsCountedAndNeverAssumed(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, spec Spec) {
		spec.Prompts.OutputLen, spec.IgnoreEOS = 220, false
		m := play(t, spec, func(s *script) {
			s.send(strings.Repeat(s.token(" sim", "null"), 11) +
				frame(`{"choices":[{"text":"","delta":{},"finish_reason":"stop"}],`+usageOf11+`}`) + frame("[DONE]"))
		})
		m.want(t, map[string]float64{"total_output_tokens": 11}, "short-replies")

		noUsage := func(s *script) { s.send(s.token(" sim sim sim", "null") + s.tokens(8) + frame("[DONE]")) }
		play(t, spec, noUsage).want(t, map[string]float64{"total_output_tokens": 9}, "tokens-uncounted")
		spec.Prompts.Tokenizer = letters
		m = play(t, spec, noUsage)
		m.want(t, map[string]float64{"total_output_tokens": 11}, "short-replies")
		if m.Tokens.OutputSource != "tokenizer" {
			t.Errorf("the source is %q", m.Tokens.OutputSource)
		}
	})
}

func TestAChunkMayHoldManyTokens(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, spec Spec) {
		m := play(t, spec, func(s *script) {
			s.send(s.token(" sim", "null"))
			s.awaitClient(1)
			s.send(s.token(strings.Repeat(" sim", 10), `"length"`) + ending)
		})
		if ratio := m.figure("mean_itl_ms") / m.figure("mean_tpot_ms"); !(ratio > 9.999 && ratio < 10.001) || m.Tokens.PerChunk != 5.5 {
			t.Errorf("ITL is %v times TPOT, with %v tokens a chunk", ratio, m.Tokens.PerChunk)
		}
	})
}

func TestAHeldStreamIsSuspect(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, spec Spec) {
		m := play(t, spec, func(s *script) {
			time.Sleep(400 * time.Millisecond)
			s.send(s.tokens(11) + ending)
		})
		// A client that was itself held up says that instead.
		if m.Verdict != model.Suspect || len(m.faults()) > 0 {
			t.Errorf("the point is %s for %v", m.Verdict, m.Reasons)
		}
	})
}

func TestFramingChangesNoTextOrCount(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, spec Spec) {
		spec.Report.Detailed = true
		for name, reframe := range map[string]*strings.Replacer{
			"plain":    strings.NewReplacer(),
			"CRLF":     strings.NewReplacer("\n", "\r\n"),
			"no space": strings.NewReplacer("data: ", "data:"),
			"comments": strings.NewReplacer("data: ", ": ping\n\ndata: "),
		} {
			m := play(t, spec, func(s *script) {
				for _, b := range []byte(reframe.Replace(s.token("你好", "null") + s.tokens(10) + ending)) {
					s.send(string([]byte{b}))
				}
			})
			m.want(t, map[string]float64{"completed": 1, "total_output_tokens": 11})
			if texts, _ := m.rawKeys().Get("generated_texts"); !slices.Equal(texts.([]string), []string{"你好" + strings.Repeat(" sim", 10)}) || gaps(m) != 10 {
				t.Errorf("%s: %q in %v gaps", name, texts, gaps(m))
			}
		}
	})
}

func TestABrokenStreamIsAFailureWithNoFigures(t *testing.T) {
	onBothRoutes(t, func(t *testing.T, spec Spec) {
		for _, tc := range []struct {
			tokens      int
			then, words string
		}{
			{3, frame(`{"error":{"message":"engine dead"}}`) + frame("[DONE]"), "engine dead"},
			{3, "", ""},
			{0, frame("[DONE]"), ""},
		} {
			m := play(t, spec, func(s *script) { s.send(strings.Repeat(s.token("a", "null"), tc.tokens) + tc.then) })
			m.want(t, map[string]float64{"completed": 0, "failed": 1, "total_output_tokens": 0, "total_token_throughput": 0}, "requests-failed")
			if _, timed := m.rawKeys().Get("median_ttft_ms"); timed || m.Verdict != model.Failed || !strings.Contains(m.Reasons[0].Message, tc.words) {
				t.Errorf("%q gave %v", tc.then, m.rawKeys())
			}
		}
	})
}
