package telemetry

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/infersweep/infersweep/internal/testbed"
)

// A worker serves one page and then another. The page "404" or "500" is that status.
type worker struct{ role, before, after string }

func watch(t *testing.T, workers ...worker) (map[string]float64, error) {
	var routes []Route
	for _, w := range workers {
		var calls atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
			text := []string{w.before, w.after}[min(calls.Add(1)-1, 1)]
			if status, ok := map[string]int{"404": 404, "500": 500}[text]; ok {
				out.WriteHeader(status)
			}
			_, _ = io.WriteString(out, text)
		}))
		t.Cleanup(server.Close)
		routes = append(routes, Route{URL: server.URL, Role: w.role})
	}
	seen := WatchEngine(t.Context(), routes...).Stop(t.Context())
	return seen.Figures, seen.Err
}

const vllmAfter = "# TYPE a gauge\r\n# TYPE a gauge\r\n" + `vllm:prefix_cache_queries_total{engine="0"} 1100.0 # {trace="a"} 1
vllm:prefix_cache_hits_total{engine="0"} 125.0
vllm:spec_decode_num_drafts_total{engine="0"} 10
vllm:spec_decode_num_drafts_total{engine="1"} 30
vllm:spec_decode_num_accepted_tokens_total{engine="0"} 60
vllm:cache_config_info{block_size="16",num_gpu_blocks="100",engine="0"} 1.0
vllm:cache_config_info{block_size="16",num_gpu_blocks="100",engine="1"} 1.0
vllm:num_preemptions_total{engine="0"} 7`

func TestEngineFiguresComeFromTheRiseOfCounters(t *testing.T) {
	type figures = map[string]float64
	for _, tc := range []struct {
		name    string
		workers []worker
		want    figures
	}{
		{"vLLM", []worker{{"", "vllm:prefix_cache_queries_total{engine=\"0\"} 1000\r\nvllm:prefix_cache_hits_total{engine=\"0\"} 100\nvllm:num_preemptions_total{engine=\"0\"} 7", vllmAfter}},
			figures{"acceptance_length": 2.5, "cache_hit_rate": 0.25, "kv_capacity_tokens": 1600, "preemptions": 0}},
		{"vLLM's own count of capacity wins", []worker{{"", "", `vllm:cache_config_info{block_size="16",num_gpu_blocks="100",kv_cache_size_tokens="900"} 1`}},
			figures{"kv_capacity_tokens": 900}},
		{"SGLang's ranks count once", []worker{{"", "", `sglang:generation_tokens_total 300
			sglang:spec_verify_calls_total 100
			sglang:num_retracted_requests_total{tp_rank="0"} 3
			sglang:num_retracted_requests_total{tp_rank="1"} 3
			sglang:max_total_num_tokens{dp_rank="0",tp_rank="0"} 500
			sglang:max_total_num_tokens{dp_rank="0",tp_rank="1"} 500
			sglang:max_total_num_tokens{dp_rank="1",tp_rank="2"} 500`}},
			figures{"acceptance_length": 3, "preemptions": 3, "kv_capacity_tokens": 1000}},
		{"TensorRT-LLM", []worker{{"", "", `trtllm_spec_decode_drafted_tokens_total{token_position="0"} 10
			trtllm_spec_decode_drafted_tokens_total{token_position="1"} 10
			trtllm_spec_decode_accepted_tokens_total{token_position="0"} 8
			trtllm_spec_decode_accepted_tokens_total{token_position="1"} 4
			trtllm_prompt_tokens_total 50
			trtllm_prompt_cached_tokens_total 5
			trtllm_kv_cache_max_blocks{dp_rank="0"} 10
			trtllm_kv_cache_tokens_per_block{dp_rank="0"} 32`}},
			figures{"acceptance_length": 2.2, "cache_hit_rate": 0.1, "kv_capacity_tokens": 320}},
		{"llama.cpp counts cached tokens apart, and no draft is no length", []worker{{"", "", `llamacpp:prompt_tokens_total 25
			llamacpp:prompt_tokens_cached_total 75
			llamacpp:spec_decode_num_drafts_total 0
			llamacpp:spec_decode_num_accepted_tokens_total 0`}},
			figures{"cache_hit_rate": 0.75}},
		{"decode workers do not dilute the hit rate", []worker{
			{"prefill", "", "sglang:prompt_tokens_total 100\nsglang:cached_tokens_total 90"},
			{"decode", "", "sglang:prompt_tokens_total 100\nsglang:cache_hit_rate 0"},
		}, figures{"cache_hit_rate": 0.9}},
		{"a restart", []worker{{"", "vllm:num_preemptions_total 9", "vllm:num_preemptions_total 2"}}, nil},
		{"not a number", []worker{{"", "", "vllm:num_preemptions_total NaN"}}, nil},
		{"one of two workers has no route", []worker{{"", "", vllmAfter}, {"", "404", "404"}}, nil},
		{"a page of something else", []worker{{"", `[{"iter": 1}]`, "<html>"}}, nil},
	} {
		got, err := watch(t, tc.workers...)
		if diff := cmp.Diff(tc.want, got, cmpopts.EquateEmpty()); diff != "" || err != nil {
			t.Errorf("%s: %v (-want +got):\n%s", tc.name, err, diff)
		}
	}
}

func TestTotalsSinceBootNeverPassForAPoint(t *testing.T) {
	if got, err := watch(t, worker{"", "500", vllmAfter}); err == nil || len(got) > 0 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAnOlderLlamaCppOffersNoFigure(t *testing.T) {
	text, err := os.ReadFile(testbed.Shared(t, "vectors", "streams", "recorded", "llamacpp-metrics.txt"))
	if err != nil {
		t.Fatal(err)
	}
	if p, _ := parsePage(string(text), isUsed); p["llamacpp:prompt_tokens_total"][series{}.key()].value != 2094 {
		t.Errorf("read %v", p)
	}
	if got, err := watch(t, worker{"", "", string(text)}); err != nil || len(got) > 0 {
		t.Errorf("got %v, %v", got, err)
	}
}

func FuzzMetricsPage(f *testing.F) {
	f.Add(vllmAfter)
	f.Fuzz(func(t *testing.T, text string) {
		p, _ := parsePage(text, isUsed)
		for _, formula := range formulas() {
			if v, ok := formula.value([]span{{p, p}}); ok && len(formula.Sum) > 0 && v > 0 {
				t.Errorf("%s is %v though nothing rose", formula.Name, v)
			}
		}
	})
}
