package replay

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/load"
	"github.com/infersweep/infersweep/internal/result/agentic"
)

// metricsRoute serves page. After the first read its counters PROMPT and CACHED
// have risen by 1,000 and by 900.
func metricsRoute(t *testing.T, page string) string {
	var read atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the server's key went to another route")
		}
		text := page
		if read.Swap(true) {
			text = strings.NewReplacer("PROMPT", "6000", "CACHED", "1900").Replace(text)
		}
		fmt.Fprint(w, strings.NewReplacer("PROMPT", "5000", "CACHED", "1000").Replace(text))
	}))
	t.Cleanup(server.Close)
	return server.URL + "/metrics?key=secret"
}

// P6.
func TestTheHitRateIsARatioOfThePrefillWorkersCounters(t *testing.T) {
	const gauge, prompt = "sglang:cache_hit_rate 0\n", "sglang:prompt_tokens_total PROMPT\n"
	disaggregated := []string{"prefill=" + metricsRoute(t, prompt+`sglang:cached_tokens_total{cache_source="device"} CACHED`+"\nsglang:cache_hit_rate 0.99\n")}
	for range 7 {
		disaggregated = append(disaggregated, "decode="+metricsRoute(t, prompt+gauge))
	}
	for _, tc := range []struct {
		name   string
		routes []string
		want   agentic.Figure
		roles  int
		unread bool
	}{
		{"seven decode workers do not dilute it", disaggregated, agentic.Known(0.9), 2, false},
		{"a gauge does not stand in", []string{metricsRoute(t, "sglang:cache_hit_rate 0.5\n")}, agentic.Figure{}, 0, false},
		{"nor does a router's", []string{metricsRoute(t, "dynamo_component_router_shared_cache_hit_rate 0.5\n")}, agentic.Figure{}, 0, false},
		{"a counter needs no sources", []string{metricsRoute(t, prompt+gauge+"sglang:cached_tokens_total CACHED\n")}, agentic.Known(0.9), 0, false},
		{"no worker stands in for one that cannot be read", []string{disaggregated[0], metricsRoute(t, "a{")}, agentic.Figure{}, 0, true},
	} {
		server := startEngine(t, nil).Server
		server.Header = http.Header{"Authorization": {"Bearer key"}}
		target, err := NewTarget(server, tc.routes)
		if err != nil {
			t.Fatal(err)
		}
		target.Metrics = target.Metrics[:len(tc.routes)] // the engine stands for a router that has none
		m, p := measure(t.Context(), t, once(traceFile(t, family("a"))), target)
		if p.Server.Cache.Overall != tc.want || len(p.Server.Roles) != tc.roles || noted(p, "metrics-unread") != tc.unread ||
			strings.Contains(fmt.Sprint(m.export.Server, m.Replay.Notes), "secret") {
			t.Errorf("%s: got %+v", tc.name, p.Server)
		}
	}
}

func TestOnlyATokenizerThatWasNotNamedMayBeMissing(t *testing.T) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Setenv("HF_HUB_CACHE", t.TempDir())
	notSimulated := httptest.NewServer(http.NotFoundHandler())
	defer notSimulated.Close()
	for _, tc := range []struct {
		server                 load.Server
		model, tokenizer, want string
	}{
		{startEngine(t, nil).Server, "", "", "the model sim, "},
		{startEngine(t, nil).Server, "org/model", "", "has none here"},
		{load.Server{BaseURL: notSimulated.URL}, "org/model", "", "(--tokenizer): the tokenizer cannot be used"},
		{load.Server{BaseURL: notSimulated.URL}, "m", "org/model", ""},
	} {
		s, said := once(traceFile(t, family("a"))), ""
		s.Model, s.Tokenizer = tc.model, tc.tokenizer
		plan, err := PrepareFor(t.Context(), s, tc.server, func(text string) { said += text })
		if (err != nil) != (tc.tokenizer != "") || !strings.Contains(said, tc.want) || err == nil && plan.Spec.Tokenizer != "none" {
			t.Errorf("%+v: said %q, with error %v", tc, said, err)
		}
	}
}
