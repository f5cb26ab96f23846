// Package sample writes a small project in upstream's form, and changes to it, for the
// tests of the review.
package sample

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/change"
	"github.com/infersweep/infersweep/internal/plan/changelog"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

// The paths of the project's catalog and launch files.
const (
	Master        = "configs/nvidia-master.yaml"
	FixedScript   = "benchmarks/single_node/fixed_seq_len/m_fp8_h200.sh"
	MTPScript     = "benchmarks/single_node/fixed_seq_len/m_fp8_h200_mtp.sh"
	AgenticScript = "benchmarks/single_node/agentic/m_fp8_h200_mtp.sh"
	SRTRecipe     = "benchmarks/multi_node/srt-slurm-recipes/r.yaml"
)

// The lines of a script that start the engine and the client.
const (
	Serve  = "python3 -m sglang.launch_server --model-path \"$MODEL\" --tp \"$TP\""
	Client = "run_benchmark_serving --model \"$MODEL\""
)

// Scenarios for [Config].
const (
	Fixed     = "fixed-seq-len: [{isl: 8192, osl: 1024, search-space: [{tp: 8, conc-list: [4, 32]}]}]"
	MTP       = "fixed-seq-len: [{isl: 8192, osl: 1024, search-space: [{tp: 8, spec-decoding: mtp, conc-list: [4, 32]}]}]"
	Agentic   = "agentic-coding: [{search-space: [{tp: 8, spec-decoding: mtp, kv-offloading: none, conc-list: [4]}]}]"
	MultiNode = `fixed-seq-len: [{isl: 8192, osl: 1024, search-space: [{spec-decoding: mtp, conc-list: [4, 8],
      prefill: {num-worker: 1, tp: 4, ep: 1, dp-attn: false, additional-settings: ["CONFIG_FILE=recipes/r.yaml"]},
      decode: {num-worker: 2, tp: 8, ep: 1, dp-attn: false}}]}]`
)

// FirstEntry is the changelog of a [Checkout].
const FirstEntry = "- config-keys: [c]\n  description: [First]\n  pr-link: https://github.com/o/r/pull/1\n"

// Config writes one config. Pairs of texts in edits are replaced in it.
func Config(key, scenario string, edits ...string) string {
	kind := "multinode: false"
	if strings.Contains(scenario, "prefill") {
		kind = "multinode: true\n  disagg: true\n  kv-p2p-transfer: nixl"
	}
	return strings.NewReplacer(edits...).Replace(fmt.Sprintf(`%s:
  image: lmsysorg/sglang:v1-20260101
  model: org/model
  model-prefix: m
  runner: cluster:h200-a
  precision: fp8
  framework: sglang
  %s
  scenarios:
    %s
`, key, kind, scenario))
}

// Entry returns the changelog with a new entry for some keys.
func Entry(keys string, more ...string) string {
	return FirstEntry + "\n- config-keys: [" + keys + "]\n  description: [Next]\n  pr-link: https://github.com/o/r/pull/2\n" + strings.Join(more, "")
}

// Checkout returns a small project in upstream's form, and so under its policy.
func Checkout(changes map[string]string) map[string]string {
	all := map[string]string{
		"benchmarks/benchmark_lib.sh":       "run_benchmark_serving() { :; }\n",
		"configs/runners.yaml":              "labels: {'cluster:h200-a': [h200-a_0]}\nhardware: {'cluster:h200-a': {available-cpu-dram-mib: 1024, gpus-per-node: 8}}\n",
		"configs/amd-master.yaml":           "{}\n",
		Master:                              Config("c", Fixed),
		FixedScript:                         Serve + "\n" + Client + "\n",
		"runners/launch_h200-a.sh":          "srun bash \"$SCRIPT\"\n",
		"golden_al_distribution/m_mtp.yaml": "model: {thinking_on: {2: 2.5, 3: 3.0}, thinking_off: {3: 3.3}}\n",
		"perf-changelog.yaml":               FirstEntry,
	}
	maps.Copy(all, changes)
	return all
}

// Folder writes files to a temporary folder.
func Folder(t *testing.T, all map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range all {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// Commits returns a repository with the commits "base", which is a [Checkout] with some
// files replaced, and "head".
func Commits(t *testing.T, base, head map[string]string) gittest.Repo {
	repo := gittest.New(t)
	repo.Commit("base", Checkout(base))
	repo.Commit("head", head)
	return repo
}

// Artifacts returns a sweep of upstream's workflow, with a throughput for each
// concurrency, and an eval that gets so many of 100 questions right.
func Artifacts(t *testing.T, tag string, right int, throughputs map[int]float64) string {
	const identity = `"hw": "cluster:h200-a", "infmax_model_prefix": "m", "model": "org/model", "framework": "sglang", "precision": "fp8", "spec_decoding": "none", "tp": 8, "ep": 1, "isl": 8192, "osl": 1024`
	var rows []string
	for conc, tput := range throughputs {
		rows = append(rows, fmt.Sprintf(`{%s, "image": "lmsysorg/sglang:%s", "conc": %d, "tput_per_gpu": %v, "median_e2el": %[3]d, "median_intvty": 50}`, identity, tag, conc, tput))
	}
	var samples strings.Builder
	for i := range 100 {
		fmt.Fprintf(&samples, `{"doc_id": %d, "filter": "strict-match", "target": "1", "exact_match": %d}`+"\n", i, min(1, max(0, right-i)))
	}
	return Folder(t, map[string]string{
		"results_bmk/agg_bmk.json":     "[" + strings.Join(rows, ",") + "]",
		"eval_a/meta_env.json":         "{" + identity + `, "conc": 32}`,
		"eval_a/samples_gsm8k_1.jsonl": samples.String(),
		"eval_a/results_1.json": fmt.Sprintf(`{"lm_eval_version": "0.4", "results": {"gsm8k": {"exact_match,strict-match": %v}},
			"configs": {"gsm8k": {"metric_list": [{"metric": "exact_match"}], "filter_list": [{"name": "strict-match"}]}}}`, float64(right)/100),
	})
}

// SRT is a recipe of srt-slurm that agrees with [MultiNode].
const SRT = `model: {container: "lmsysorg/sglang:v1-20260101", precision: fp8}
resources: {prefill_workers: 1, decode_workers: 2}
backend:
  type: sglang
  sglang_config:
    prefill: {tp-size: 4}
    decode: {tp-size: 8, speculative-algorithm: EAGLE}
benchmark: {type: sa-bench, isl: 8192, osl: 1024, concurrencies: 4x8}
`

// Open reads the change from the commit "base" to a head, which is "" for the working tree.
func Open(t *testing.T, repo gittest.Repo, head string) *change.Change {
	t.Helper()
	c, err := change.Open(t.Context(), changelog.Options{Dir: repo.Dir, BaseRef: "base", HeadRef: head, PR: 2})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}
