package recipe

import (
	"strings"
	"testing"
)

const (
	oneNode   = "prefill: {num-worker: 1, tp: 4, ep: 1, dp-attn: false}, decode: {num-worker: 1, tp: 4, ep: 1, dp-attn: false}"
	wideNodes = "prefill: {num-worker: 1, tp: 4, ep: 1, dp-attn: false}, decode: {num-worker: 1, tp: 16, ep: 16, dp-attn: true}"
	kvRouter  = "roles: {router: {args: [--router-mode=kv]}}"
)

func TestDynamosPresetsFollowTheRow(t *testing.T) {
	// In a want, "|" parts the pieces of the launch, and "!" marks one that must be absent.
	for _, tc := range []struct{ framework, item, recipe, want string }{
		{"dynamo-vllm", "tp: 2", "", "-m dynamo.vllm --model m --tensor-parallel-size 2 --max-model-len 366|!--host |!--port |!--enable-prompt-tokens-details|!--kv-events-config|" +
			"DYN_SYSTEM_PORT=${port}|DYN_DISCOVERY_BACKEND=file|!etcd|dynamo.frontend --http-host ${host} --http-port ${port} --router-mode round-robin"},
		{"dynamo-vllm", "tp: 2", "args: [--max_num_seqs=3]\n" + kvRouter, "!--max-num-seqs|tcp://*:${events_port}|!round-robin"},
		{"dynamo-vllm", wideNodes, "", `"kv_producer"} --disaggregation-mode prefill|"kv_consumer"} --disaggregation-mode decode|--headless|!vllm-router|` +
			"DYN_DISCOVERY_BACKEND=etcd|!DYN_DISCOVERY_BACKEND=file|ETCD_ENDPOINTS=http://${discovery.host}:${discovery.port}|\netcd --data-dir"},
		{"dynamo-sglang", oneNode, "", "-m dynamo.sglang --model-path m|--disaggregation-mode decode --disaggregation-transfer-backend nixl|SGLANG_HOST_IP=${host}|!etcd|!sglang_router"},
		{"dynamo-sglang", oneNode, "roles: {discovery: {}}", "DYN_DISCOVERY_BACKEND=etcd|\netcd "},
		{"dynamo-trt", "tp: 8, ep: 4, pp: 2, spec-decoding: mtp", "options: {max_batch_size: 7}", "mpirun -n 1|-m dynamo.trtllm --model m --extra-engine-args ${options_file} " +
			`--tensor-parallel-size 8 --expert-parallel-size 4 --pipeline-parallel-size 2 --max-seq-len 366 --max-batch-size 7|"MTP"|!--backend|!return_perf_metrics`},
		{"dynamo-trt", wideNodes, kvRouter, `trtllm-llmapi-launch python3 -m dynamo.trtllm|"enable_attention_dp": true|{"backend": "NIXL"}|--publish-kv-events --disaggregation-mode prefill|!--publish-kv-events --disaggregation-mode decode`},
		{"dynamo-mocker", oneNode, "", "-m dynamo.mocker --model-path m|--disaggregation-mode prefill"},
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

func TestDynamosWorkersCannotContradictTheRow(t *testing.T) {
	for _, tc := range []struct{ framework, recipe, rule string }{
		{"dynamo-vllm", "args: [-tp=4]", "unused-setting"},
		{"dynamo-vllm", "args: [--model=other/model]", "other-model"},
		{"dynamo-sglang", "args: [--tp=4]", "unused-setting"},
		{"dynamo-sglang", "args: [--dp=2]", "uncounted-gpus"},
		{"dynamo-trt", "args: [--tensor-par=4]", "unused-setting"},
		{"dynamo-trt", "options: {tensor_parallel_size: 4}", "unused-setting"},
		{"dynamo-trt", "args: [[--trtllm.tensor_parallel_size, 4]]", "unused-setting"},
		{"dynamo-trt", `args: [[--override-engine-args, '{"tensor_parallel_size": 4}']]`, "unused-setting"},
		{"dynamo-trt", "args: [--enable-attention-dp]", ""}, // the file of options overrides it
	} {
		_, faults := resolveText(oneRow(t, tc.framework, "tp: 2, conc-list: [8]"), tc.recipe)
		if tc.rule == "" && len(faults) > 0 || tc.rule != "" && !strings.Contains(faults.Text(), "["+tc.rule+"]") {
			t.Errorf("%s with %s gives:\n%s", tc.framework, tc.recipe, faults.Text())
		}
	}
}

func TestTheMockerIsSimulatedUnderAnyPreset(t *testing.T) {
	for recipe, want := range map[string]bool{
		"": false, "engine: dynamo-mocker": true, "command: [python3, -m, dynamo.mocker]": true, "engine: [sh, -c, 'python -m dynamo.mocker ${port}']": true,
	} {
		if r, _ := resolveText(oneRow(t, "dynamo-vllm", "tp: 1, conc-list: [8]"), recipe); r.Preset.Simulated != want {
			t.Errorf("%q: simulated is %v", recipe, r.Preset.Simulated)
		}
	}
}

func TestAnAgenticRowIsRoutedByItsCache(t *testing.T) {
	r, faults := resolveText(agenticRow(t, "dynamo-sglang", "tp: 1"), "")
	if got := describe(r); !strings.Contains(got, "--router-mode kv") || !strings.Contains(got, "--kv-events-config") {
		t.Errorf("got %s\n%s", got, faults.Text())
	}
}

func TestDynamosTagIsNotTheEnginesRelease(t *testing.T) {
	row := oneRow(t, "dynamo-sglang", "tp: 8, dp-attn: true, conc-list: [8]")
	row.Image = "nvcr.io/nvidia/ai-dynamo/sglang-runtime:1.6.0"
	if r, _ := resolveText(row, ""); !strings.Contains(describe(r), "--enable-dp-attention") {
		t.Errorf("got %s", describe(r))
	}
}

func TestTensorRTJoinsAWorkersNodesByMPI(t *testing.T) {
	const wide = "conc-list: [8], prefill: {num-worker: 1, tp: 16, ep: 1, dp-attn: false}, decode: {num-worker: 0, tp: 1, ep: 1, dp-attn: false}"
	for recipe, want := range map[string]string{"": "pmix", "env: {SLURM_MPI_TYPE: pmi2}": "pmi2", "command: [own, '${node_rank}']": ""} {
		r, faults := resolveText(oneRow(t, "trt", wide), recipe)
		if all := r.Launch.Processes; len(faults) > 0 || len(all) != 2 || all[0].MPI != want || all[1].MPI != want {
			t.Errorf("%q gives %+v\n%s", recipe, all, faults.Text())
		}
	}
}
