package sim

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
)

// metrics uses vLLM's names, so that what reads a real engine reads this one.
func (s *Server) metrics(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	total := s.total
	s.mu.Unlock()
	var page strings.Builder
	writeMetric(&page, "vllm:prompt_tokens_total", float64(total.prompt))
	writeMetric(&page, "vllm:prefix_cache_queries_total", float64(total.prompt))
	writeMetric(&page, "vllm:prefix_cache_hits_total", float64(total.cached))
	if s.config.fixed() {
		writeMetric(&page, "vllm:generation_tokens_total", float64(total.completion))
		writeMetric(&page, "vllm:num_requests_running", float64(s.inFlight.Load()))
	} else {
		s.engine.writeMetrics(&page)
	}
	if s.config.KVTokens > 0 {
		fmt.Fprintf(&page, "# TYPE vllm:cache_config_info gauge\nvllm:cache_config_info{kv_cache_size_tokens=\"%d\"} 1\n", s.config.cacheTokens())
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4")
	_, _ = io.WriteString(w, page.String()) // it fails only if the client has left
}

// writeMetrics describes the step that is under way.
func (e *engine) writeMetrics(w io.Writer) {
	e.mu.Lock()
	defer e.mu.Unlock()
	b := e.batch
	writeMetric(w, "vllm:generation_tokens_total", float64(b.generated))
	writeMetric(w, "vllm:num_requests_running", float64(b.last.sequences))
	writeMetric(w, "vllm:num_requests_waiting", float64(b.last.waiting))
	writeMetric(w, "vllm:num_preemptions_total", float64(b.preemptions))
	if b.KVTokens > 0 {
		writeMetric(w, "vllm:kv_cache_usage_perc", float64(b.last.pinnedBlocks)/float64(max(b.cache.capacity, 1)))
	}
	if b.DraftTokens > 0 {
		writeMetric(w, "vllm:spec_decode_num_drafts_total", float64(b.drafts))
		writeMetric(w, "vllm:spec_decode_num_draft_tokens_total", float64(b.drafts*b.DraftTokens))
		writeMetric(w, "vllm:spec_decode_num_accepted_tokens_total", math.Round(float64(b.drafts)*(b.acceptanceLength()-1)))
	}
	if b.Clock < 1 { // there is no GPU to ask
		writeMetric(w, "sim:throttled", 1)
	}
}

func writeMetric(w io.Writer, name string, value float64) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(w, "# TYPE %[1]s %[2]s\n%[1]s %[3]s\n", name, kind, strconv.FormatFloat(value, 'f', -1, 64))
}
