package replay

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/endpoint"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/upstream/agentic"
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
		server                 endpoint.Server
		model, tokenizer, want string
	}{
		{startEngine(t, nil).Server, "", "", "the model sim, "},
		{startEngine(t, nil).Server, "org/model", "", "has none here"},
		{endpoint.Server{BaseURL: notSimulated.URL}, "org/model", "", "(--tokenizer): the tokenizer cannot be used"},
		{endpoint.Server{BaseURL: notSimulated.URL}, "m", "org/model", ""},
	} {
		s, said := once(traceFile(t, family("a"))), ""
		s.Model, s.Tokenizer = tc.model, tc.tokenizer
		plan, err := PrepareFor(t.Context(), s, tc.server, func(text string) { said += text })
		if (err != nil) != (tc.tokenizer != "") || !strings.Contains(said, tc.want) || err == nil && plan.Spec.Tokenizer != "none" {
			t.Errorf("%+v: said %q, with error %v", tc, said, err)
		}
	}
}

func TestMetricsCountOnlyIfTheyAreThisReplays(t *testing.T) {
	const rank = `sglang:max_total_num_tokens{tp_rank="%d"} 4096` + "\n"
	sglang := "sglang:prompt_tokens_total PROMPT\n" + fmt.Sprintf(rank+rank, 0, 1)
	vllm := "vllm:prompt_tokens_total PROMPT\n" + `vllm:cache_config_info{engine="0",kv_cache_size_tokens="900"} 1` + "\n"
	// The replay has 2,000 prompt tokens and 900 of replies.
	s := once(traceFile(t, session("a", turns(0, 1, 125, 0, 900))))
	for _, tc := range []struct {
		name     string
		pages    []string
		capacity agentic.Figure
		want     []string
		partial  bool
	}{
		{"two vLLM workers", []string{vllm, vllm}, agentic.Known(1800), nil, false},
		{"SGLang's ranks share a cache", []string{sglang, sglang}, agentic.Known(8192), nil, false},
		{"one worker of two", []string{vllm}, agentic.Figure{}, nil, true},
		{"a router that repeats a worker", []string{vllm, vllm + "vllm:generation_tokens_total CACHED\n", vllm}, agentic.Known(1800), nil, false},
		{"workers that answer in turn", []string{vllm + "vllm:generation_tokens_total -CACHED\n"}, agentic.Figure{}, nil, false},
		{"other clients", []string{"vllm:generation_tokens_total CACHED0\n"}, agentic.Figure{}, []string{"other-load"}, false},
	} {
		target := Target{Server: startEngine(t, nil).Server}
		for i, page := range tc.pages {
			target.Metrics = append(target.Metrics, telemetry.Route{URL: metricsRoute(t, page), Optional: i == 2})
		}
		_, p := measure(t.Context(), t, s, target)
		if p.Server.KVCache.GPUTokens != tc.capacity || !slices.Equal(codes(p.Check), tc.want) || noted(p, "metrics-partial") != tc.partial {
			t.Errorf("%s: got %+v, %+v", tc.name, p.Server.KVCache, p.Check)
		}
	}
}

func TestAMetricsURLOnTheServerReplacesItsOwn(t *testing.T) {
	server := endpoint.Server{BaseURL: "http://127.0.0.1:8000", Header: http.Header{"Authorization": {"Bearer key"}}}
	for given, routes := range map[string]int{
		"http://127.0.0.1:8000/metrics": 1, "http://127.0.0.1:8000/metrics?x=1": 1, "prefill=http://localhost:8000/metrics/": 1,
		"http://127.0.0.1:8001/metrics": 2,
	} {
		target, err := NewTarget(server, []string{given})
		if err != nil || len(target.Metrics) != routes {
			t.Fatalf("%s: got %+v, %v", given, target.Metrics, err)
		}
		if first := target.Metrics[0]; !strings.HasSuffix(given, first.URL) || (first.Header != nil) != (routes == 1) {
			t.Errorf("%s is read as %+v", given, first)
		}
	}
}
