package peer

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/model"
)

// GuideLLM's own summaries are not ours: its TPOT counts the wait for the first token, its
// ITL is our TPOT but weighted by tokens, and its rates count unfinished requests. So the
// figures come from its record of each request. It keeps no gaps between chunks.

func wroteGuideLLM(file object) bool {
	return file.has("benchmarks") && file.object("metadata").has("guidellm_version")
}

func guideLLMBenchmarks(file object) []object { return file.objects("benchmarks") }

func readGuideLLM(file, r object) (summary, error) {
	totals := r.object("metrics.request_totals")
	s := summary{model: r.text("config.backend.model"), completed: totals.count("successful"), failed: totals.count("errored")}
	if err := errors.Join(totals.checkNumbers("successful", "errored", "incomplete"), s.setGuideLLMLoad(r.object("config.strategy"))); err != nil {
		return s, err
	}
	s.setGuideLLMLengths(file.objects("config.spec.data"))
	start, end := r.number("start_time"), r.number("end_time")
	var measured []object
	cut := totals.count("incomplete")
	for _, q := range r.objects("requests.successful") {
		if q.number("request_end_time") < start || q.number("request_start_time") > end {
			continue // it is of the warm-up or the cool-down
		}
		measured = append(measured, q)
		if r.number("warmup_duration") > 0 && q.number("request_start_time") < start || r.number("cooldown_duration") > 0 && q.number("request_end_time") > end {
			cut++
		}
	}
	if len(measured) != s.completed {
		return s, diag.WithFix(fmt.Errorf("it records %d of the %d requests that succeeded", len(measured), s.completed), "have GuideLLM keep every request")
	}
	// A request that was cut had done half of its work, on average, so a tenth of them is an error of 5%.
	if 10*cut > s.completed {
		s.suspect("unfinished", "measure for longer, or for a count of requests",
			"%s crossed an end of the measured time, beside %d that succeeded, so throughput is too low", diag.Count(cut, "request"), s.completed)
	}
	return s, s.addGuideLLMRequests(measured)
}

func (s *summary) addGuideLLMRequests(requests []object) error {
	first, last, cached := math.Inf(1), 0.0, 0.0
	ms := map[string][]float64{}
	for _, q := range requests {
		start, end := q.number("request_start_time"), q.number("request_end_time")
		if start == 0 || end < start {
			return errors.New("a request lacks its start or its end")
		}
		first, last = min(first, start), max(last, end)
		s.inputTokens += q.number("prompt_tokens")
		s.outputTokens += q.number("output_tokens")
		cached += q.number("cached_tokens")
		for family, value := range map[string]float64{
			model.TTFT: q.number("time_to_first_token_ms"), model.TPOT: q.number("inter_token_latency_ms"), model.E2EL: 1000 * (end - start),
		} {
			if value > 0 {
				ms[family] = append(ms[family], value)
			}
		}
	}
	s.seconds, s.cachedShare = last-first, cached/max(1, s.inputTokens)
	percentiles := []float64{50, 75, 90, 95, 99}
	for family, values := range ms {
		sample := stats.Summarize([][]float64{values}, percentiles...)
		s.setLatency("mean", family, sample.Mean)
		s.setLatency("std", family, sample.Deviation)
		for i, p := range percentiles {
			s.setLatency(fmt.Sprint("p", p), family, sample.Percentiles[i])
		}
	}
	return nil
}

func (s *summary) setGuideLLMLoad(strategy object) error {
	kind, rate := strategy.text("type_"), strategy.number("rate")
	switch {
	case kind == "synchronous":
		s.conc = 1
	case kind == "concurrent":
		s.conc = strategy.count("streams")
	case kind == "throughput":
		s.conc = strategy.count("max_concurrency")
	case kind == "poisson" && rate > 0:
		s.rate, s.burstiness, s.conc = rate, 1, strategy.count("max_concurrency")
	case kind == "constant" && rate > 0:
		s.rate, s.burstiness, s.conc = rate, evenBurstiness, strategy.count("max_concurrency")
	default:
		return fmt.Errorf("its load, %.40q, has no one concurrency or rate", kind)
	}
	return strategy.checkNumbers("streams", "max_concurrency")
}

func (s *summary) setGuideLLMLengths(sources []object) {
	if len(sources) != 1 || sources[0].text("kind") != "synthetic_text" {
		return
	}
	data := sources[0]
	varies := func(key string) bool {
		return cmp.Or(data.number(key+"_stdev"), data.number(key+"_min"), data.number(key+"_max")) > 0
	}
	if !varies("prompt_tokens") && !varies("output_tokens") {
		s.isl, s.osl = data.count("prompt_tokens"), data.count("output_tokens")
	}
}
