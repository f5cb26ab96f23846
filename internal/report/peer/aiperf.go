package peer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
)

func wroteAIPerf(file object) bool {
	return file.has("input_config") && (file.has("aiperf_version") || file.has("request_count"))
}

var aiperfPhase = regexp.MustCompile(`(^|/)phases/[^/]+/[^/]*aiperf[^/]*\.json$`)

// IsPart reports whether a path is that of AIPerf's file of one phase, which may be a warm-up.
func IsPart(path string) bool { return aiperfPhase.MatchString(path) }

// aiperfLatencies gives AIPerf's name for each of our families.
var aiperfLatencies = map[string]string{
	model.TTFT: "time_to_first_token", model.TPOT: "inter_token_latency", model.ITL: "inter_chunk_latency", model.E2EL: "request_latency",
}

func readAIPerf(_, r object) (summary, error) {
	s := summary{
		completed: r.count("request_count.avg"), failed: r.count("error_request_count.avg"), seconds: r.number("benchmark_duration.avg"),
		inputTokens: r.number("total_isl.avg"), outputTokens: r.number("total_osl.avg"),
		cachedShare: r.number("overall_usage_prompt_cache_read_pct.avg") / 100,
	}
	if err := errors.Join(r.checkNumbers("request_count.avg", "error_request_count.avg"), s.setAIPerfLoad(r)); err != nil {
		return s, err
	}
	// A stream that ends in an error counts as a request, but has no length.
	if whole := r.count("output_sequence_length.count"); whole > 0 && whole < s.completed {
		s.completed, s.failed = whole, s.failed+s.completed-whole
	}
	if r.has("benchmark_duration") && r.text("benchmark_duration.unit") != "sec" {
		return s, errors.New("its benchmark_duration is not in seconds")
	}
	for family, name := range aiperfLatencies {
		figure := r.object(name)
		if figure != nil && figure.text("unit") != "ms" {
			return s, errors.New("its latencies are not in milliseconds")
		}
		s.setLatency("mean", family, figure.number("avg"))
		for _, statistic := range []string{"std", "p50", "p75", "p90", "p95", "p99"} {
			s.setLatency(statistic, family, figure.number(statistic))
		}
	}
	switch models := r.objects("input_config.models.items"); {
	case len(models) > 1:
		return s, errors.New("it mixes several models")
	case len(models) == 1:
		s.model = models[0].text("name")
	}
	if data := r.objects("input_config.datasets"); len(data) == 1 && data[0].text("type") == "synthetic" && !data[0].has("prefix_prompts") {
		s.isl, s.osl = aiperfLength(data[0].object("prompts.isl")), aiperfLength(data[0].object("prompts.osl"))
	}
	if r["was_cancelled"] == true || r["is_complete"] == false {
		s.suspect("interrupted", "measure again to the end", "the run did not finish")
	}
	return s, nil
}

// aiperfLength is 0 for a length that follows a distribution.
func aiperfLength(length object) int {
	if length.number("stddev") > 0 || length.number("median") > 0 {
		return 0
	}
	return cmp.Or(length.count("value"), length.count("mean"))
}

func (s *summary) setAIPerfLoad(r object) error {
	all := r.objects("input_config.phases")
	var measured []object
	for _, phase := range all {
		if phase["exclude_from_results"] != true && phase.text("kind") != "warmup" {
			measured = append(measured, phase)
		}
	}
	switch {
	case len(all) == 0:
		return diag.WithFix(errors.New("its settings list no phases"), "measure with AIPerf 0.13 or later")
	case len(measured) != 1:
		return fmt.Errorf("it has %s, so it has no one load", diag.Count(len(measured), "measured phase"))
	case len(all) > 1 && r["warmup_metrics"] == nil:
		return diag.WithFix(errors.New("it is the file of one phase, which may be the warm-up"), "name the profile_export_aiperf.json above the folder phases")
	}
	phase := measured[0]
	for _, key := range []string{"concurrency_ramp", "rate_ramp", "rate_series", "prefill_concurrency", "cancellation"} {
		if phase[key] != nil {
			return fmt.Errorf("it sets %s, which no load of ours has", key)
		}
	}
	s.rate, s.conc = phase.number("rate"), phase.count("concurrency")
	switch kind := phase.text("type"); {
	case kind == "concurrency":
		s.rate, s.conc = 0, max(1, s.conc)
	case s.rate > 0 && kind == "poisson":
		s.burstiness = 1
	case s.rate > 0 && kind == "gamma":
		s.burstiness = cmp.Or(phase.number("smoothness"), 1)
	case s.rate > 0 && kind == "constant":
		s.burstiness = evenBurstiness
	default:
		return fmt.Errorf("its load, %.40q, has no one concurrency or rate", kind)
	}
	return phase.checkNumbers("concurrency", "smoothness")
}
