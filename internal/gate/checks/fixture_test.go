package checks_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/gate/checks"
	"github.com/infersweep/infersweep/internal/gate/review"
	"github.com/infersweep/infersweep/internal/testbed/gittest"
)

type files = map[string]string

const (
	master        = "configs/nvidia-master.yaml"
	fixedScript   = "benchmarks/single_node/fixed_seq_len/m_fp8_h200.sh"
	mtpScript     = "benchmarks/single_node/fixed_seq_len/m_fp8_h200_mtp.sh"
	agenticScript = "benchmarks/single_node/agentic/m_fp8_h200_mtp.sh"
	srtRecipe     = "benchmarks/multi_node/srt-slurm-recipes/r.yaml"

	serve  = "python3 -m sglang.launch_server --model-path \"$MODEL\" --tp \"$TP\""
	client = "run_benchmark_serving --model \"$MODEL\""

	fixedLane   = "fixed-seq-len: [{isl: 8192, osl: 1024, search-space: [{tp: 8, conc-list: [4, 32]}]}]"
	mtpLane     = "fixed-seq-len: [{isl: 8192, osl: 1024, search-space: [{tp: 8, spec-decoding: mtp, conc-list: [4, 32]}]}]"
	agenticLane = "agentic-coding: [{search-space: [{tp: 8, spec-decoding: mtp, kv-offloading: none, conc-list: [4]}]}]"
	multiLane   = `fixed-seq-len: [{isl: 8192, osl: 1024, search-space: [{spec-decoding: mtp, conc-list: [4, 8],
      prefill: {num-worker: 1, tp: 4, ep: 1, dp-attn: false, additional-settings: ["CONFIG_FILE=recipes/r.yaml"]},
      decode: {num-worker: 2, tp: 8, ep: 1, dp-attn: false}}]}]`

	firstEntry = "- config-keys: [c]\n  description: [First]\n  pr-link: https://github.com/o/r/pull/1\n"
)

// config writes one config. Pairs of texts in edits are replaced in it.
func config(key, scenario string, edits ...string) string {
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

// entry returns the changelog with a new entry for some keys.
func entry(keys string, more ...string) string {
	return firstEntry + "\n- config-keys: [" + keys + "]\n  description: [Next]\n  pr-link: https://github.com/o/r/pull/2\n" + strings.Join(more, "")
}

// checkout returns a small project in upstream's form, and so under its policy.
func checkout(changes files) files {
	all := files{
		"benchmarks/benchmark_lib.sh":       "run_benchmark_serving() { :; }\n",
		"configs/runners.yaml":              "labels: {'cluster:h200-a': [h200-a_0]}\nhardware: {'cluster:h200-a': {available-cpu-dram-mib: 1024, gpus-per-node: 8}}\n",
		"configs/amd-master.yaml":           "{}\n",
		master:                              config("c", fixedLane),
		fixedScript:                         serve + "\n" + client + "\n",
		"runners/launch_h200-a.sh":          "srun bash \"$SCRIPT\"\n",
		"golden_al_distribution/m_mtp.yaml": "model: {thinking_on: {2: 2.5, 3: 3.0}, thinking_off: {3: 3.3}}\n",
		"perf-changelog.yaml":               firstEntry,
	}
	maps.Copy(all, changes)
	return all
}

func folder(t *testing.T, all files) string {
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

func audit(t *testing.T, all files) *review.Report {
	t.Helper()
	r, err := checks.Audit(t.Context(), review.Options{Dir: folder(t, all)})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// commits returns a repository with the commits "base" and "head".
func commits(t *testing.T, base, head files) gittest.Repo {
	repo := gittest.New(t)
	repo.Commit("base", checkout(base))
	repo.Commit("head", head)
	return repo
}

func judge(t *testing.T, repo gittest.Repo, o review.Options) *review.Report {
	t.Helper()
	if o.Dir = repo.Dir; o.BaseRef == "" {
		o.BaseRef, o.HeadRef = "base", "HEAD"
	}
	r, err := checks.Review(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// expect asks for a check's status, and that one finding hold all of some texts.
func expect(t *testing.T, r *review.Report, id int, status review.Status, texts ...string) {
	t.Helper()
	c := r.Check(id)
	found := len(texts) == 0 || slices.ContainsFunc(c.Evidence, func(f review.Finding) bool {
		all := fmt.Sprintln(f.At, f.Rule, f.Message, f.Fix, f.Detail)
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(all, text) })
	})
	if c.Status != status || !found {
		t.Errorf("check %d is %s, want %s with %q\n%s", id, c.Status, status, texts, r.Text(true))
	}
}

const (
	pass  = review.Pass
	fail  = review.Fail
	human = review.Human
	na    = review.NotApplicable
)
