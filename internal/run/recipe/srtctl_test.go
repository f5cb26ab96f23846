package recipe

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
	"github.com/infersweep/infersweep/internal/upstream/engineargs"
	"github.com/infersweep/infersweep/internal/upstream/srtslurm"
)

func resolveOn(srtctl srtslurm.Options, row matrix.Row, files fs.FS) (Resolved, diag.List) {
	var faults diag.List
	r, _ := Load(files, &faults).Resolve(Target{Row: row, Conc: row.Conc[0], MaxConc: row.Conc[0], GPUsPerNode: 4, Srtctl: srtctl}, &faults)
	return r, faults
}

// srtRow has a prefill worker of 4 GPUs and two decode workers of 2, and names r.yaml.
func srtRow(t *testing.T, framework string, settings ...string) matrix.Row {
	return oneRow(t, framework, `conc-list: [8], decode: {num-worker: 2, tp: 2, ep: 1, dp-attn: false},
  prefill: {num-worker: 1, tp: 4, ep: 1, dp-attn: false, additional-settings: [`+strings.Join(append(settings, "CONFIG_FILE=r.yaml"), ", ")+`]}`)
}

const srtWorkers = "resources: {gpus_per_node: 4, prefill_nodes: 1, prefill_workers: 1, decode_nodes: 1, decode_workers: 2}\n"

// wantIn wants each of the texts that are joined by " & " in got, and none of those that start with "!".
func wantIn(t *testing.T, name, got, wants string) {
	t.Helper()
	for want := range strings.SplitSeq(wants, " & ") {
		if text, absent := strings.CutPrefix(want, "!"); strings.Contains(got, text) == absent {
			t.Errorf("%s: want %s in:\n%s", name, want, got)
		}
	}
}

func launched(r Resolved, faults diag.List) string {
	if faults.Err() != nil {
		return "refused " + faults.Text()
	}
	return fmt.Sprintf("%s label=%s\n%s", engineargs.Word(r.Launch.SRT.Recipe), r.Label, faults.Text())
}

func TestOurClientSendsTheLoadOfTheRecipesOwnOrRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"benchmark: {type: sa-bench, isl: 100, osl: 10, concurrencies: 1x2, req_rate: inf}":      "count=80 warmups=16 rate=0 chat=true & !benchmark & !warning",
		"benchmark: {type: sa-bench, num_prompts_mult: 16, num_warmup_mult: 0, req_rate: '300'}": "count=128 warmups=0 rate=300",
		"benchmark: {type: sa-bench, use_chat_template: false, custom_tokenizer: deepseek_v4}":   "chat=false dsv4=false",
		"benchmark: {type: sa-bench, custom_tokenizer: a.sglang_deepseek_v4.B}":                  "chat=true dsv4=true",
		"benchmark: {type: sa-bench, random_range_ratio: 0.5}":                                   "label=lengths from 50%",
		"benchmark: {type: sa-bench, client_placement: last_decode, warmup_req_rate: inf}":       `"benchmark": {"client_placement": "last_decode"} & r.yaml:2:60: warning & uses benchmark.warmup_req_rate`,
		"benchmark: {type: custom, command: bash /infmax-workspace/fixed.sh, env: {PORT: '1'}}":  "chat=false & uses PORT",
		"telemetry: {enabled: true}":                                                `!"telemetry" & r.yaml:2:1: warning: telemetry is left out`,
		"a_later_key: {b: [1]}":                                                     `"a_later_key": {"b": [1]}`,
		"backend: {sglang_config: {decode: {served_model_name: n}}}":                "served=n",
		"benchmark:\n  type: sa-bench\n  dataset_name: custom":                      "refused r.yaml:4:3 & dataset_name has no counterpart",
		"benchmark: {type: sa-bench, isl: 99}":                                      "refused r.yaml:2:29 & is 99, and the row says 100",
		"benchmark: {type: sa-bench, req_rate: 0}":                                  "refused & neither inf nor a rate",
		"benchmark: {type: sa-bench, use_chat_template: 3}":                         "refused r.yaml:2:29 & true or false",
		"benchmark: {type: sa-bench, custom_tokenizer: mine.Tokenizer}":             "refused & our client does not have",
		"benchmark: {type: gpqa}":                                                   "refused & not the load of this row",
		"benchmark: {type: custom, command: ./mine.sh}":                             "refused & its load is unknown",
		"benchmark: {type: custom, command: bash /infmax-workspace/agentic_srt.sh}": "refused & another scenario",
		"backend: {type: vllm}":                                                     "refused r.yaml:2:11 & framework is dynamo-sglang",
		"model: {path: 'hf:other/weights'}":                                         "refused & the config's model is m",
		"backend: {sglang_config: {decode: {tp_size: 2}}}":                          "!refused",
		"backend: {sglang_config: {decode: {tp_size: 1}}}":                          "refused r.yaml:2:36 & tp_size is 1, and the row has tp: 2",
		"backend: {sglang_config: {decode: {speculative-algo: EAGLE}}}":             "refused r.yaml:2:36 & no spec-decoding",
		"model: {container: 'other:v1'}":                                            "refused & the config's image",
	} {
		r, faults := resolveOn(srtslurm.Options{}, srtRow(t, "dynamo-sglang"), folder("r.yaml", srtWorkers+text))
		b := r.Bench
		wantIn(t, text, fmt.Sprintf("count=%d warmups=%d rate=%g chat=%v dsv4=%v served=%s %s", b.Count, b.Warmups, b.Rate, b.Prompts.ChatTemplate, b.Prompts.DSV4, b.ServedModel, launched(r, faults)), want)
	}
}

func TestFiguresAreDividedByTheGPUsOfTheRecipe(t *testing.T) {
	row, said := srtRow(t, "dynamo-sglang"), model.WithRoles(model.Workers{Count: 1, GPUs: 4}, model.Workers{Count: 2, GPUs: 4})
	for text, want := range map[string]string{
		srtWorkers: "gpus=8 & !warning",
		strings.Replace(srtWorkers, "decode_nodes: 1", "decode_nodes: 4", 1): "gpus=20 & this recipe runs 4 and 16",
		strings.Replace(srtWorkers, "decode_nodes: 1", "decode_nodes: 0", 1): "gpus=12",
		"resources: {agg_nodes: 2, agg_workers: 1}":                          "refused & no decode workers",
		"name: n": "refused & no workers",
	} {
		r, faults := resolveOn(srtslurm.Options{}, row, folder("r.yaml", text))
		wantIn(t, text, fmt.Sprintf("gpus=%d %s", r.GPUs.Topology(said).GPUs, launched(r, faults)), want)
	}
}

func TestAcceptanceInARecipeOfSrtSlurm(t *testing.T) {
	const (
		replays = "\nbenchmark: {type: custom, command: /infmax-workspace/agentic.sh, env: {AIPERF_USE_DYNAMO_CONV_AWARE_ROUTING: '0'}}"
		sglang  = "backend: {sglang_config: {decode: {speculative-num-steps: 3}}, decode_environment: {SGLANG_SIMULATE_ACC_LEN: '4', A: b}}"
		vllm    = `backend: {type: vllm, vllm_config: {decode: {speculative_config: '{"num_speculative_tokens": 3, "rejection_sample_method": "synthetic"}'}}}`
		trt     = "engine: trtllm\nroles: {prefill: {gpus: 4}, decode: {workers: 2, gpus: 2, args: {speculative_config: {max_draft_len: 3}}}}"
	)
	for _, tc := range []struct{ kind, framework, text, want string }{
		{"agentic", "sglang", sglang + replays, `"SGLANG_SIMULATE_ACC_LEN": "3.39" & match-expected & !prefill_environment & takes 3.39 in place of the recipe's 4`},
		{"agentic", "vllm", vllm + replays, `"speculative_config": & \"synthetic_acceptance_length\": 3.39 & !speculative-config"`},
		{"agentic", "trt", trt + replays, `"env": {"TLLM_SPEC_DECODE_FORCE_NUM_ACCEPTED_TOKENS": "2.39"}`},
		{"agentic", "sglang", replays, "refused & nothing says how to force"},
		{"agentic", "sglang", sglang, "refused & only by a header"},
		{"eval", "sglang", sglang + replays, `"decode_environment": {"A": "b"} & is left out`},
		{"eval", "vllm", vllm, `"{\"num_speculative_tokens\": 3}"`},
		{"eval", "sglang", "frontend: {env: {SGLANG_SIMULATE_ACC_LEN: '4'}}", "refused & corrupts the output"},
		{"fixed", "sglang", sglang, `"4" & label=forced acceptance`},
		{"synthetic", "vllm", vllm, `\"synthetic_acceptance_length\": 2.5 & label=forced acceptance`},
		{"synthetic", "sglang", "", "refused & no worker that drafts"},
	} {
		row := srtRow(t, "dynamo-"+tc.framework)
		switch tc.kind {
		case "synthetic":
			row = srtRow(t, "dynamo-"+tc.framework, "SYNTHETIC_ACCEPTANCE=true", "SYNTHETIC_ACCEPTANCE_LENGTH=2.5")
		case "agentic":
			row.Scenario, row.DurationSeconds = catalog.Agentic, 3600
		}
		row.ModelPrefix, row.SpecDecoding, row.EvalOnly = "qwen3.5", "mtp", tc.kind == "eval"
		r, faults := resolveOn(srtslurm.Options{Trace: "t.jsonl"}, row, folder("r.yaml", srtWorkers+tc.text))
		wantIn(t, tc.kind+" "+tc.text, launched(r, faults), tc.want)
		if tc.kind == "agentic" && faults.Err() == nil && (r.Replay.Acceptance.Length != 3.39 || !r.Replay.ShareBoot || r.Replay.Trace != "t.jsonl") {
			t.Errorf("%s: the replay is %+v", tc.text, r.Replay)
		}
	}
}

func TestAFragmentIsBoundToItsRow(t *testing.T) {
	row := srtRow(t, "dynamo-sglang")
	row.SRTRecipe, row.EvalSRTRecipe = "f.yaml:override_a", "f.yaml:override_eval"
	files := folder(
		catalog.RunnersFile, "clusters: {box: {slurm: {srt-slurm: {fabric: {nic: eth7}}}}}",
		"configs/srt-recipes/fixed-sequence-multi.yaml", "{benchmark: {type: custom, command: bash /infmax-workspace/fixed.sh}, environment: {NIC: '@fabric.nic'}}",
		"f.yaml", "schema: 2\nbase: {engine: sglang, roles: {prefill: {}, decode: {nodes: colocate}}}\noverride_a: {a: 1}\noverride_eval: {a: 2}\nstray: 1")
	wantIn(t, "a row", launched(resolveOn(srtslurm.Options{}, row, files)), `"NIC": "eth7" & "schema": 2 & "a": 1 & "path": "hf:m" & "precision": "fp8" & f.yaml:5:1: warning: stray`+
		` & "prefill": {"workers": 1, "gpus": 4, "nodes": 1} & "decode": {"nodes": "colocate", "workers": 2, "gpus": 2}`)
	row.EvalOnly = true
	wantIn(t, "its eval", launched(resolveOn(srtslurm.Options{}, row, files)), `"a": 2`)

	single := oneRow(t, "dynamo-sglang", "tp: 2, conc-list: [8]")
	single.SRTRecipe = "s.yaml"
	r, faults := resolveOn(srtslurm.Options{}, single, folder("s.yaml", "{engine: sglang, frontend: {type: dynamo}, roles: {agg: {args: {tp: 2}}}}"))
	wantIn(t, "one node with a frontend", launched(r, faults), `"workers": 1, "gpus": 2, "nodes": 1 & !warning`)
}

func TestAPoolNamesItsCheckoutsOfSrtSlurm(t *testing.T) {
	outside, project := t.TempDir(), t.TempDir()
	must(0, os.WriteFile(filepath.Join(outside, "r.yaml"), []byte(srtWorkers+"from: outside"), 0o644))
	files := folder("mine/r.yaml", srtWorkers+"from: mine")
	row := srtRow(t, "dynamo-sglang")
	wantIn(t, "a clone", launched(resolveOn(srtslurm.Options{Clone: "mine"}, row, files)), `"from": "mine"`)
	wantIn(t, "other recipes", launched(resolveOn(srtslurm.Options{Clone: "mine", Recipes: outside}, row, files)), `"from": "outside"`)
	if program, dir := Srtctl(project, ""); program != "srtctl" || dir != project {
		t.Errorf("with no clone: %s in %s", program, dir)
	}
	if program, dir := Srtctl(project, outside); program != outside+"/.venv/bin/srtctl" || dir != outside {
		t.Errorf("a named clone runs %s in %s", program, dir)
	}
}
