package recipe

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/upstream/engineargs"
)

// describe is the whole launch as text, a process a line.
func describe(r Resolved) string {
	out := lines(r)
	for i, p := range r.Launch.Processes {
		if options := engineargs.Word(p.Options); len(p.Options) > 0 {
			out[i] += " " + options
		}
	}
	return strings.Join(out, " \n") + " "
}

func TestPresetsFollowTheRow(t *testing.T) {
	const split = "prefill: {num-worker: 2, tp: 4, ep: 1, dp-attn: false}, decode: {num-worker: 1, tp: 16, ep: 1, dp-attn: false}"
	const prefix = "bench: {shared-prefix: 0.5}"
	// In a want, "|" parts the pieces of the launch, and "!" marks one that must be absent.
	for _, tc := range []struct{ framework, item, recipe, want string }{
		{"vllm", "tp: 2", "", "vllm serve m --host ${host} --port ${port} --tensor-parallel-size 2 --max-model-len 366 --max-num-seqs 64 --no-enable-prefix-caching|!--nnodes"},
		{"vllm", "tp: 8, ep: 8, dp-attn: true", "", "--tensor-parallel-size 1 --data-parallel-size 8 --enable-expert-parallel"},
		{"vllm", "tp: 4, pp: 2, dcp-size: 2, pcp-size: 2", "", "--pipeline-parallel-size 2 --decode-context-parallel-size 2 --prefill-context-parallel-size 2"},
		{"vllm", "tp: 1, spec-decoding: mtp", "", `"method":"mtp"`},
		{"vllm", "tp: 1", "args: [--enable-prefix-caching]", "--enable-prefix-caching|!--no-enable-prefix-caching"},
		{"vllm", split, "", "kv_producer|kv_consumer|--nnodes 2 --node-rank 1 --master-addr ${decode0.host} --master-port 19500 --headless|!--node-rank 0 --master-addr ${decode0.host} --master-port 19500 --headless|" +
			"--vllm-pd-disaggregation --prefill http://${prefill0.host}:${prefill0.port} --prefill http://${prefill1.host}:${prefill1.port} --decode http://${decode0.host}:${decode0.port}|!--worker-urls"},
		{"sglang", "tp: 8, ep: 4, pp: 2, dcp-size: 2", "", "--tp-size 8 --pp-size 2 --dcp-size 2 --ep-size 4 --context-length 366 --max-running-requests 64 --disable-radix-cache"},
		{"sglang", "tp: 6, dp-attn: true, spec-decoding: mtp", "", "--dp-size 6 --enable-dp-attention --speculative-algorithm EAGLE|--max-running-requests 66"},
		{"sglang", split, "", "--disaggregation-mode prefill --disaggregation-transfer-backend nixl --disaggregation-bootstrap-port ${prefill1.aux_port}|" +
			"--prefill http://${prefill1.host}:${prefill1.port} ${prefill1.aux_port} --decode|--node-rank 1 --dist-init-addr ${decode0.host}:19500"},
		{"sglang", strings.Replace(split, "num-worker: 1", "num-worker: 0", 1), "", "--worker-urls http://${worker0.host}:${worker0.port} http://${worker1.host}:${worker1.port}|!--pd-disaggregation"},
		{"trt", "tp: 8, ep: 4, pp: 2, dp-attn: true, spec-decoding: mtp", "", `--tp_size 8 --ep_size 4 --pp_size 2 --max_seq_len 366 --max_batch_size 64|{"enable_attention_dp": true,|{"decoding_type": "MTP",|{"enable_block_reuse": false}}`},
		{"vllm", "tp: 1", prefix, " --enable-prefix-caching|!--no-enable-prefix-caching"},
		{"sglang", "tp: 1", prefix, "--max-running-requests 64|!--disable-radix-cache"},
		{"trt", "tp: 1", prefix, "--max_batch_size 64|!enable_block_reuse"},
		{"atom", "tp: 1", prefix, "--max-num-seqs 64|!--no-enable_prefix_caching"},
		{"llama.cpp", "tp: 1", prefix, "!--no-cache-prompt|!--cache-ram"},
		{"vllm", "tp: 8, dp-attn: true", "", "VLLM_ENGINE_READY_TIMEOUT_S=86400"},
		{"vllm", "tp: 1", "args: [--max_num_seqs=3]", "--max_num_seqs=3|!--max-num-seqs"},
		{"vllm", "tp: 1, spec-decoding: mtp", "args: [--speculative-config.num_speculative_tokens=1, [-sc.a.b, x]]",
			`--speculative-config {"method": "mtp", "num_speculative_tokens": 1, "a": {"b": "x"}}|!--speculative-config.|!-sc.`},
		{"sglang", "tp: 8, dp-attn: true", "engine-version: 1.0", "--attn-dp-size 8|!--dp-size|!--enable-dp-attention"},
		{"trt", "tp: 2", "options: {tensor_parallel_size: 2}", `"tensor_parallel_size": 2`},
		{"trt", "tp: 2", "args: ['--set=tensor_parallel_size=${tp}', [--set, enable_attention_dp=False]]", "--set=tensor_parallel_size=2"},
		{"trt", "tp: 1", "options: {max_batch_size: 7, max_num_tokens: 2000000, max_seq_len: 900}", "--max_seq_len 900 --max_batch_size 7 --max_num_tokens 2000000 "},
		{"trt", "tp: 1", "options: {backend: tensorrt}", "--backend tensorrt|!pytorch"},
		{"trt", "tp: 1", "drop: [return_perf_metrics]", "!return_perf_metrics"},
		{"atom", "tp: 8, ep: 8, dp-attn: true, spec-decoding: mtp", "", "--server-port ${port} --port ${aux_port} --tensor-parallel-size 8 --enable-expert-parallel --enable-dp-attention --method mtp"},
		{"llama.cpp", "tp: 1, pp: 2, spec-decoding: mtp", "", "--split-mode layer --spec-type draft-mtp"},
	} {
		r, faults := resolveText(oneRow(t, tc.framework, tc.item+", conc-list: [8]"), tc.recipe)
		got := describe(r)
		for want := range strings.SplitSeq(tc.want, "|") {
			if piece, absent := strings.CutPrefix(want, "!"); strings.Contains(got, piece) == absent || len(faults) > 0 {
				t.Errorf("%s with %s: want %s in\n%s\n%s", tc.framework, tc.item, want, got, faults.Text())
			}
		}
	}
}

func TestVLLMHasItsResetRouteWhereABootIsShared(t *testing.T) {
	for recipe, want := range map[string]bool{"": false, "replay: {share-boot: true}": true} {
		r, _ := resolveText(agenticRow(t, "vllm", "tp: 1"), recipe)
		if got := describe(r); strings.Contains(got, "VLLM_SERVER_DEV_MODE=1") != want || !strings.Contains(got, " --enable-prefix-caching") {
			t.Errorf("%q gives %s", recipe, got)
		}
	}
}

func TestAnImagesTagSaysWhichFlagsItTakes(t *testing.T) {
	for image, later := range map[string]bool{
		"lmsysorg/sglang:v1.0.1-cu130": true, "host:5000/sglang:1.0@sha256:ab": true, "lmsysorg/sglang:latest": true, "sglang:v10.2": true,
		"lmsysorg/sglang:v0.5.23": false, "lmsysorg/sglang:nightly-dev-20260818": false, "10.0.0.1:5000/sglang": false, "none": false,
	} {
		row := oneRow(t, "sglang", "tp: 8, dp-attn: true, conc-list: [8]")
		row.Image = image
		if r, _ := resolveText(row, ""); strings.Contains(describe(r), "--attn-dp-size") != later {
			t.Errorf("%s gets %s", image, describe(r))
		}
	}
}

func TestCopiesThatTheRowDoesNotCountAreAFault(t *testing.T) {
	for _, tc := range []struct {
		framework, item, recipe string
		refused                 bool
	}{
		{"vllm", "tp: 4", "args: [-dp=4]", true},
		{"sglang", "tp: 4", "args: [[--dp, 2]]", true},
		{"vllm", "tp: 4, dp-attn: true", "args: [-tp=4]", true},
		{"vllm", "tp: 8", "args: [-tp=4, -dp=2]\nhandles: [tp]", false},
		{"sglang", "tp: 8, dp-attn: true", "args: [[--dp, 2]]\nhandles: [tp]", false},
	} {
		_, faults := resolveText(oneRow(t, tc.framework, tc.item+", conc-list: [8]"), tc.recipe)
		if strings.Contains(faults.Text(), "[uncounted-gpus]") != tc.refused || !tc.refused && len(faults) > 0 {
			t.Errorf("%s with %s and %s gives:\n%s", tc.framework, tc.item, tc.recipe, faults.Text())
		}
	}
}

func TestASettingThatAPresetCannotFollowIsAFault(t *testing.T) {
	for _, tc := range []struct{ framework, item, recipe, field string }{
		{"vllm", "tp: 8, ep: 4", "", "ep"},
		{"vllm", "tp: 8, ep: 8", "args: [-tp=4]", "tp"},
		{"vllm", "tp: 1, spec-decoding: draft_model", "", "spec-decoding"},
		{"sglang", "tp: 2, pcp-size: 2", "", "pcp-size"},
		{"trt", "tp: 2, dcp-size: 2", "", "dcp-size"},
		{"trt", "tp: 2, dp-attn: true", "options: {enable_attention_dp: false}", "dp-attn"},
		{"trt", "tp: 2, spec-decoding: mtp", "drop: [speculative_config]", "spec-decoding"},
		{"vllm", "tp: 8, ep: 8", "args: [--no-enable-expert-parallel]", "ep"},
		{"vllm", "tp: 1, pp: 4", "args: [-pp=2]", "pp"},
		{"vllm", "tp: 8", "args: [--tensor-par=4]", "tp"},
		{"sglang", "tp: 8, ep: 8", "args: [--expert-parallel=4]", "ep"},
		{"trt", "tp: 2", "options: {tensor_parallel_size: 8}", "tp"},
		{"trt", "tp: 2", "args: [[--set, tensor_parallel_size=8]]", "tp"},
		{"trt", "tp: 2", "args: [--set=a=b, --set=pipeline_parallel_size=2]", "pp"},
		{"trt", "tp: 2", "args: [--set, enable_attention_dp=true]", "dp-attn"},
		{"trt", "tp: 2", "options: {context_parallel_size: 2}", "pcp-size"},
		{"atom", "tp: 8, ep: 2", "", "ep"},
		{"llama.cpp", "tp: 2, ep: 2", "", "ep"},
	} {
		_, faults := resolveText(oneRow(t, tc.framework, tc.item+", conc-list: [8]"), tc.recipe)
		if len(faults) != 1 || faults[0].Rule != "unused-setting" || !strings.Contains(faults[0].Message, " has "+tc.field+":") {
			t.Errorf("%s with %s: want a fault about %s, got:\n%s", tc.framework, tc.item, tc.field, faults.Text())
		}
	}
	row := oneRow(t, "vllm", "conc-list: [8], prefill: {num-worker: 1, tp: 1, ep: 1, dp-attn: false}, decode: {num-worker: 1, tp: 1, ep: 1, dp-attn: false}")
	row.KVP2PTransfer = "mooncake"
	if _, faults := resolveText(row, ""); !strings.Contains(faults.Text(), "has kv-p2p-transfer: mooncake") {
		t.Errorf("a transfer that the preset lacks gave:\n%s", faults.Text())
	}
}

func TestAnOptionAndItsFlagMustAgree(t *testing.T) {
	_, faults := resolveText(oneRow(t, "trt", "tp: 1, conc-list: [8]"), "{args: [--max_batch_size=8], options: {max_batch_size: 7}}")
	if len(faults) != 1 || !strings.Contains(faults[0].Message, "--max_batch_size is 8, and the option max_batch_size is 7") {
		t.Errorf("got %s", faults.Text())
	}
}

func TestAnEvalsExtraBodyCannotReplaceItsPrompts(t *testing.T) {
	for body, want := range map[string]int{"{prompt: x}": 1, "{top_p: 0.9}": 0} {
		if _, faults := resolveText(oneRow(t, "vllm", "tp: 1, conc-list: [8]"), "eval: {extra-body: "+body+"}"); len(faults) != want {
			t.Errorf("%s gives %s", body, faults.Text())
		}
	}
}
