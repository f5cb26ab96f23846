package peer

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"strings"

	"github.com/infersweep/infersweep/internal/model"
)

// This file reads the clients of vLLM and SGLang. Both descend from benchmark_serving.py,
// as our definitions do, and both warm up before their clock starts.

// wroteVLLM passes over our own raw files, which have a verdict.
func wroteVLLM(file object) bool {
	return file.has("endpoint_type", "model_id", "completed") && !file.has("verdict")
}

func wroteSGLang(file object) bool {
	return file.has("backend", "completed", "total_output_tokens_retokenized")
}

// MayStartLines reports whether text may start the JSON Lines to which these clients append.
func MayStartLines(text []byte) bool {
	return bytes.Contains(text, []byte(`"total_output_tokens_retokenized"`)) || bytes.Contains(text, []byte(`"endpoint_type"`)) && bytes.Contains(text, []byte(`"model_id"`))
}

var servingLatency = regexp.MustCompile(`^(mean|median|std|p[0-9]{1,3}(?:\.[0-9]+)?)_(ttft|tpot|itl|e2el|e2e_latency)_ms$`)

func readServing(r object) (summary, error) {
	s := summary{
		rate: r.number("request_rate"), burstiness: 1, conc: r.count("max_concurrency"),
		completed: r.count("completed"), seconds: r.number("duration"),
		inputTokens: r.number("total_input_tokens"), outputTokens: r.number("total_output_tokens"),
	}
	for key := range r {
		if match := servingLatency.FindStringSubmatch(key); match != nil {
			ms, _ := r[key].(float64)
			s.setLatency(match[1], strings.Replace(match[2], "e2e_latency", model.E2EL, 1), ms)
		}
	}
	// SGLang writes Infinity, which arrives here as null.
	if rate := r["request_rate"]; s.rate == 0 && rate != nil && rate != "inf" {
		return s, errors.New("its request_rate is neither a number nor inf; a replayed trace is not read")
	}
	return s, r.checkNumbers("max_concurrency", "completed", "failed", "num_prompts", "burstiness")
}

func readVLLM(_, r object) (summary, error) {
	s, err := readServing(r)
	if err != nil {
		return s, err
	}
	if r["ramp_up_strategy"] != nil {
		return s, errors.New("its rate was ramped up, so it has no one load")
	}
	s.model = r.text("model_id")
	s.hidesBrokenStreams = true
	s.failed = max(r.count("failed"), r.count("num_prompts")-s.completed)
	s.failuresUnknown = r["failed"] == nil && r["num_prompts"] == nil
	if r.has("burstiness") { // null was Infinity
		s.burstiness = cmp.Or(r.number("burstiness"), evenBurstiness)
	}
	return s, nil
}

func readSGLang(_, r object) (summary, error) {
	s, err := readServing(r)
	if err != nil {
		return s, err
	}
	s.model = r.text("server_info.model_path")
	// The ratio is the shortest length over the longest, and 0 by default.
	if strings.HasPrefix(r.text("dataset_name"), "random") && r.number("random_range_ratio") == 1 {
		s.isl, s.osl = r.count("random_input_len"), r.count("random_output_len")
	}
	sent := len(r.list("output_lens"))
	s.failed, s.failuresUnknown = max(0, sent-s.completed), sent < s.completed
	// Where it knows of speculation, it shares each gap among the tokens of its chunk.
	if r.number("accept_length") > 0 && strings.HasPrefix(r.text("backend"), "sglang-oai") {
		for name := range s.latencyMS {
			if strings.HasSuffix(name, "_"+model.ITL) {
				delete(s.latencyMS, name)
			}
		}
	}
	// Where a server sends no usage, it counts the tokens that it asked for.
	const leastFound = 0.75
	if found := r.number("total_output_tokens_retokenized"); found < leastFound*s.outputTokens {
		s.suspect("usage-mismatch", "check that the server sends usage and honours ignore_eos",
			"the client counted %.0f output tokens, but the replies' text has %.0f", s.outputTokens, found)
	}
	return s, nil
}
