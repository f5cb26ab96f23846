package load

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/measure/load/prompts"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/sim"
)

var chatBackends = []string{ChatBackend, "openai-responses", "anthropic-messages"}

func TestResponsesAndMessagesCountAsTheEngineDoes(t *testing.T) {
	for _, backend := range chatBackends {
		spec := small(8, 1)
		spec.Backend, spec.Prompts.InputLen, spec.Prompts.SharedPrefix = backend, 256, 0.5
		m, served := measureLogged(t, spec, 1)
		m.want(t, map[string]float64{"completed": 8, "total_input_tokens": 8 * 256, "total_output_tokens": 8 * 11})
		cached := 0
		for _, s := range served {
			cached += s.CachedTokens
		}
		if cached != 7*128 || *m.Tokens.Cached != cached || served[0].Route != m.Spec.Endpoint || m.Samples["itl"] == 0 {
			t.Errorf("%s: %d tokens were cached, and the engine found %d at %s", backend, *m.Tokens.Cached, cached, served[0].Route)
		}
	}
}

func TestEveryAPIReportsAnEnginesFaults(t *testing.T) {
	for _, backend := range []string{"openai-responses", "anthropic-messages", "openai-embeddings", "rerank"} {
		for _, faults := range []sim.Faults{{ErrorEvery: 1}, {CutEvery: 1}, {RejectEvery: 1}, {ShortEvery: 1}} {
			spec := small(2, 1)
			spec.Backend = backend
			if spec.API().Pools() {
				spec.Prompts.BatchSize = 4
			}
			m := measure(t, spec, serve(t, engine(t, func(c *sim.Config) { c.Faults = faults })))
			if len(m.faults()) == 0 {
				t.Errorf("%s hides %+v", backend, faults)
			}
		}
	}
}

func TestEmbeddingsAndRerankHaveTheirOwnFigures(t *testing.T) {
	for backend, tokens := range map[string]int{"openai-embeddings": 62, "rerank": 60} { // and the model's special ones
		spec := small(6, 2)
		spec.Backend, spec.Warmups, spec.Prompts.BatchSize = backend, 2, 5
		m, served := measureLogged(t, spec, 1)
		m.want(t, map[string]float64{"completed": 6, "total_input_tokens": float64(6 * 5 * tokens)})
		for _, s := range served {
			// Only a query is read more than once.
			if s.Items != 5 || s.PromptTokens != 5*tokens || s.CachedTokens > 0 && backend != "rerank" || s.CachedTokens > 4*tokens/2 {
				t.Errorf("%s: the engine served %+v", backend, s)
			}
		}
		if got := m.figure("item_throughput") / m.figure("request_throughput"); got < 4.999 || got > 5.001 || m.figure("median_e2el_ms") <= 0 {
			t.Errorf("%s: %v texts a request in %v ms", backend, got, m.figure("median_e2el_ms"))
		}
		for _, key := range []string{"median_ttft_ms", "median_tpot_ms", "median_itl_ms", "output_throughput"} {
			if value, ok := m.rawKeys().Get(key); ok {
				t.Errorf("%s: %s is %v", backend, key, value)
			}
		}
	}
}

func TestTextsThatTheServerCutsAreSuspect(t *testing.T) {
	spec := small(2, 1)
	spec.Backend = "openai-embeddings"
	cutting := engine(t, func(c *sim.Config) {
		c.Tokenize = func(text string) []int32 { return make([]int32, min(len(text), 32)) }
	})
	measure(t, spec, serve(t, cutting)).want(t, nil, "short-prompts")
}

func TestNoTwoImagesAreAlike(t *testing.T) {
	seen := map[uint64]bool{}
	for _, backend := range chatBackends {
		spec := small(12, 2)
		spec.Backend, spec.Warmups = backend, 2
		spec.Prompts.Images, spec.Prompts.ImageSize, spec.Prompts.Salt = 2, "128x64:3,640x96:1", backend
		m, served := measureLogged(t, spec, 1)
		m.want(t, map[string]float64{"completed": 12})
		sizes := map[[2]int]int{}
		for _, s := range served {
			for _, image := range s.Images {
				if seen[image.Hash] {
					t.Errorf("%s: request %d repeats an image", backend, s.ID)
				}
				seen[image.Hash] = true
				sizes[[2]int{image.Width, image.Height}]++
			}
		}
		// The probe has images too.
		small, large := sizes[[2]int{128, 64}], sizes[[2]int{640, 96}]
		if small+large != 2*(12+2+1) || large == 0 || large > small || m.Figures.InputTokens < 12*(64+2*8) {
			t.Errorf("%s: the sizes are %v, and the tokens %d", backend, sizes, m.Figures.InputTokens)
		}
	}
}

func TestImagesThatTheServerDropsAreSuspect(t *testing.T) {
	behind := engine(t, nil)
	blind := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte("image_url"), []byte("unread"))))
		behind.ServeHTTP(w, r)
	})
	spec := small(2, 1)
	spec.Prompts.Images, spec.Prompts.ImageSize = 1, "64x64"
	measure(t, spec, serve(t, blind)).want(t, nil, "images-uncounted")
}

func TestAChatIsRecastForItsAPI(t *testing.T) {
	var chat []ordered.Object
	if err := json.Unmarshal([]byte(`[{"role":"system","content":"s"},{"role":"assistant","content":[{"type":"text","text":"a"}]},
		{"role":"user","content":[{"type":"text","text":"u"},{"type":"image_url","image_url":{"url":"data:image/png;base64,AA"}}]}]`), &chat); err != nil {
		t.Fatal(err)
	}
	for backend, want := range map[string]string{
		"openai-responses": `{"model":"m","temperature":0.0,"max_output_tokens":5,"stream":true,"ignore_eos":true,"input":[{"role":"system","content":"s"},` +
			`{"role":"assistant","content":[{"type":"output_text","text":"a"}],"type":"message"},{"role":"user","content":[{"type":"input_text","text":"u"},` +
			`{"type":"input_image","image_url":"data:image/png;base64,AA","detail":"auto"}]}],"store":false}`,
		"anthropic-messages": `{"model":"m","messages":[{"role":"assistant","content":[{"type":"text","text":"a"}]},{"role":"user","content":[{"type":"text","text":"u"},` +
			`{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AA"}}]}],"temperature":0.0,"max_tokens":5,"stream":true,"system":[{"type":"text","text":"s"}]}`,
	} {
		spec := small(1, 1)
		spec.Backend = backend
		got, err := spec.resolved(true).body(0, prompts.Prompt{Messages: chat, Lengths: prompts.Lengths{Output: 5}}).MarshalJSON()
		if err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v", backend, got, err)
		}
		if spec.checkRecast([]ordered.Object{{{Key: "tool_call_id", Value: "1"}}}) == nil {
			t.Errorf("%s would drop a tool's result", backend)
		}
	}
}

func TestWhatAnAPICannotDoIsRefused(t *testing.T) {
	for want, edit := range map[string]func(*Spec){
		"does not speak the route /v1/audio": func(s *Spec) { s.Backend, s.Endpoint = "openai", "/v1/audio/speech" },
		"does not speak the route /mine":     func(s *Spec) { s.Endpoint = "/mine" },
		"takes embeddings":                   func(s *Spec) { s.Backend, s.Endpoint = "vllm", "/v1/embeddings" },
		"is not supported":                   func(s *Spec) { s.Backend = "openai-audio" },
		"images go in chats":                 func(s *Spec) { s.Backend, s.Prompts.Images = "vllm", 1 },
		"not WIDTHxHEIGHT":                   func(s *Spec) { s.Prompts.Images, s.Prompts.ImageSize = 1, "720p" },
		"a side must be":                     func(s *Spec) { s.Prompts.Images, s.Prompts.ImageSize = 1, "99999x100" },
		"needs --images":                     func(s *Spec) { s.Prompts.ImageSize = "64x64" },
		"is for embeddings and rerank":       func(s *Spec) { s.Prompts.BatchSize = 2 },
		"has no ttft":                        func(s *Spec) { s.Backend, s.Report.GoodputMS = "rerank", map[string]float64{"ttft": 1} },
		"needs --dataset-name sharegpt":      func(s *Spec) { s.Prompts.ShareGPTOutputLen = 9 },
		"leaves no room":                     func(s *Spec) { s.Backend, s.Prompts.InputLen = "rerank", 4 },
		"share no prefix":                    func(s *Spec) { s.Backend, s.Prompts.PrefixLen = "rerank", 4 },
		"max_output_tokens":                  func(s *Spec) { s.Endpoint, s.ExtraBody = "/v1/responses", ordered.Object{{Key: "max_output_tokens"}} },
	} {
		spec := small(1, 1)
		edit(&spec)
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOtherWorkHasAnotherCurve(t *testing.T) {
	curve := func(backend string, p prompts.Spec) model.Workload {
		return Spec{Backend: backend, Prompts: p}.Curve(model.Lengths(512, 128))
	}
	for want, got := range map[string]model.Workload{
		"512/128":             curve("openai-responses", prompts.Spec{}),
		"512/128+2img512x512": curve("", prompts.Spec{Images: 2}),
		"embeddings-512":      curve("openai-embeddings", prompts.Spec{BatchSize: 1}),
		"rerank-512x8":        curve("rerank", prompts.Spec{BatchSize: 8}),
	} {
		if got.Title() != want {
			t.Errorf("got %s, want %s", got.Title(), want)
		}
	}
	if curve("", prompts.Spec{Images: 1, ImageSize: "64x64, 32X32"}) != curve("", prompts.Spec{Images: 1, ImageSize: "64x64:.5,32x32:0.5"}) {
		t.Error("one mix of sizes has two curves")
	}
}

func FuzzImageSize(f *testing.F) {
	f.Add("16x16:0.5,32X16:1")
	f.Fuzz(func(t *testing.T, text string) {
		spec := small(1, 1).Prompts
		spec.Images, spec.ImageSize = 1, text
		if spec.Validate() == nil && !strings.Contains(spec.ImageSizes(), "x") {
			t.Fatalf("%q passes, and gives the sizes %q", text, spec.ImageSizes())
		}
	})
}
