package recipe

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

func agenticRow(t *testing.T, framework, item string) matrix.Row {
	row := oneRow(t, framework, item+", conc-list: [8]")
	row.Scenario, row.ISL, row.OSL, row.MaxModelLen, row.DurationSeconds = catalog.Agentic, 0, 0, 0, 3600
	row.ModelPrefix, row.KVOffloading = "qwen3.5", "none"
	return row
}

func TestEachEngineIsSetToTheGoldenLengthAndNotInAnEval(t *testing.T) {
	for _, tc := range []struct {
		framework, recipe, want string
		length                  float64
	}{
		{"vllm", "", `"num_speculative_tokens": 3, "rejection_sample_method": "synthetic", "synthetic_acceptance_length": 3.39}`, 3.39},
		{"vllm", `args: ['-sc={"method":"eagle3","num_speculative_tokens":5}']`, `--speculative-config {"method": "eagle3", "num_speculative_tokens": 5, "rejection_sample_method": "synthetic", "synthetic_acceptance_length": 4.41}`, 4.41},
		{"sglang", "args: [--speculative-num-steps=2]", "SGLANG_SIMULATE_ACC_LEN=2.73 SGLANG_SIMULATE_ACC_METHOD=match-expected SGLANG_SIMULATE_ACC_TOKEN_MODE=real-draft-token ", 2.73},
		{"trt", "", "TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS=2.39 ", 3.39},
		{"trt", "options: {speculative_config: {max_draft_len: 1}}", "TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS=0.93 ", 1.93},
		{"atom", "replay: {extra-body: {enable_thinking: false}}", "--spec-decode-acceptance-length 3.33", 3.33},
		{"sim", "replay: {acceptance: {curve: dsv4_mtp, mode: thinking_off}}", "--acceptance-length 2.97", 2.97},
		{"own", "{engine: [e, '${port}', '${spec_decoding}'], args: [{if: acceptance_length > 0, args: ['--al=${acceptance_length}']}], replay: {acceptance: {draft-tokens: 4}}}", "--al=3.97", 3.97},
	} {
		row := agenticRow(t, tc.framework, "tp: 1, spec-decoding: mtp")
		r, faults := resolveText(row, tc.recipe)
		if len(faults) > 0 || !strings.Contains(lines(r)[0], tc.want) || r.Replay.Acceptance.Length != tc.length {
			t.Errorf("%s %s: want %s, got %s\n%s", tc.framework, tc.recipe, tc.want, lines(r), faults.Text())
		}
		row.EvalOnly = true
		if r, faults = resolveText(row, tc.recipe); len(faults) > 0 || r.Replay != nil || strings.Contains(lines(r)[0], strings.TrimSpace(tc.want)) {
			t.Errorf("%s %s: the eval is %s\n%s", tc.framework, tc.recipe, lines(r), faults.Text())
		}
	}
}

func TestARecipeCannotChooseItsAcceptanceLength(t *testing.T) {
	r, faults := resolveText(agenticRow(t, "atom", "tp: 1, spec-decoding: mtp"), "args: [--spec-decode-acceptance-rate=0.99]")
	if line := lines(r)[0]; strings.Contains(line, "0.99") || !strings.HasSuffix(line, " 3.39") || len(faults) != 1 || faults.Err() != nil {
		t.Errorf("want the golden length and a warning, got %s\n%s", line, faults.Text())
	}
}

func TestAGoldenLengthIsNeverGuessed(t *testing.T) {
	for _, tc := range []struct{ framework, prefix, recipe, want string }{
		{"sglang", "qwen3.5", "args: [--speculative-num-steps=9]", "no length for 9 draft tokens"},
		{"sglang", "glm5.2", "replay: {acceptance: {mode: thinking_off}}", "no length for 3 draft tokens with thinking_off"},
		{"sglang", "mine", "", `no golden curve for "mine"`},
		{"llama.cpp", "qwen3.5", "", "nothing says how to force"},
	} {
		row := agenticRow(t, tc.framework, "tp: 1, spec-decoding: mtp")
		row.ModelPrefix = tc.prefix
		if _, faults := resolveText(row, tc.recipe); faults.Err() == nil || !strings.Contains(faults.Text(), tc.want) {
			t.Errorf("%+v: got %s", tc, faults.Text())
		}
		if r, faults := resolveText(row, "replay: {acceptance: real}"); len(faults) > 0 || !r.Replay.RealAcceptance || strings.Contains(lines(r)[0], "SIMULATE") {
			t.Errorf("%+v with real acceptance: %v\n%s", tc, lines(r), faults.Text())
		}
	}
}

func TestKVOffloadMustBeFollowed(t *testing.T) {
	for _, tc := range []struct{ framework, backend, recipe, want string }{
		{"sglang", "hicache", "", "--enable-hierarchical-cache --hicache-size 250 "},
		{"vllm", "native", "", "--kv-offloading-backend native --kv-offloading-size 931 "},
		{"vllm", "vllm-simple", "", "VLLM_USE_SIMPLE_KV_OFFLOAD=1"},
		{"vllm", "lmcache", "", "[unused-setting]"},
		{"vllm", "lmcache", "env: {SIZE: '${total_cpu_dram_gb / tp}'}", "SIZE=250"},
	} {
		row := agenticRow(t, tc.framework, "tp: 4")
		row.KVOffloading, row.KVOffloadBackend, row.TotalCPUDRAMGB = "dram", &catalog.Component{Name: tc.backend}, 1000
		r, faults := resolveText(row, tc.recipe)
		if got := fmt.Sprint(lines(r), faults.Text()); !strings.Contains(got, tc.want) || (len(faults) > 0) != (tc.want[0] == '[') {
			t.Errorf("%+v: got %s", tc, got)
		}
	}
}

func TestALongReplayMovesItsDeadline(t *testing.T) {
	r, faults := resolveText(agenticRow(t, "vllm", "tp: 1"), "replay: {duration: 3h, grace-period: 60, session-header: X-Session-ID}")
	if len(faults) > 0 || r.Timeouts.Point < 3*time.Hour+31*time.Minute || r.Replay.Grace != time.Minute || r.Replay.Sessions != 8 || r.Replay.SessionHeaders[0] != "X-Session-ID" {
		t.Errorf("got %+v, %+v\n%s", r.Timeouts, r.Replay, faults.Text())
	}
}
