package matrix_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

const clustersYAML = `labels:
  lab: [lab_0]
  cluster:lab: [lab_0]
clusters:
  lab: {gpus-per-node: 8, available-cpu-dram-mib: 1_000_000, arch: x86_64, scheduler: slurm, slurm: {partition: gpu}}
`

var (
	laterMulti = withRecipeDir(config("multi", catalog.Fixed,
		"conc-list: [16], worker: {tp: 16, ep: 1, dp-attn: false, additional-settings: [A=1]}, num-nodes: 3, power: true, srt-recipe: 'agg.yaml:base'"))
	laterVideo = withRecipeDir(strings.Replace(config("video", catalog.Video, "gpus: 4, srt-recipe: v.yaml, conc-list: [1, 2]"),
		"isl: 8192\n      osl: 1024", "spec: clips.yaml\n      set: short", 1))
)

func withRecipeDir(config string) string {
	return strings.Replace(config, "  scenarios:", "  srt-recipe-dir: m/vllm\n  scenarios:", 1)
}

func laterSweep(t *testing.T, master string, mode matrix.Evals) []matrix.Row {
	t.Helper()
	c := load(t, master, clustersYAML)
	rows, err := matrix.FullSweep(c, withEvals(mode))
	if err != nil || len(c.Warnings) > 0 {
		t.Fatal(err, c.Warnings)
	}
	return rows
}

// fields writes the values of keys, with - for an absent one.
func fields(r matrix.Row, keys ...string) string {
	var out []string
	for _, key := range keys {
		text := []byte("-")
		if v, ok := r.JSON().Get(key); ok {
			text, _ = ordered.Marshal(ordered.Sorted(v))
		}
		out = append(out, strings.ReplaceAll(string(text), `"`, ""))
	}
	return strings.Join(out, " ")
}

func TestLaterFieldsReachTheRow(t *testing.T) {
	const sizes = "dcp-size:1,dp-attn:false,ep:1,num-worker:%d,pcp-size:1,pp:1,tp:16}"
	const dram = "tp: 2, kv-offloading: dram, kv-offload-backend: {name: b}, conc-list: [4]"
	pools := func(gpus string) string {
		return "conc-list: [4], prefill: {num-worker: 3, tp: 1, dwdp-size: 5, ep: 1, dp-attn: false" + gpus + "}, decode: {num-worker: 1, tp: 16, ep: 1, dp-attn: false" +
			strings.Replace(gpus, "5", "16", 1) + "}"
	}
	for _, tc := range []struct {
		name, master, keys, want string
		gpus                     int
	}{
		{"a worker is a prefill pool and an empty decode pool", laterMulti, "prefill decode",
			"{additional-settings:[A=1]," + fmt.Sprintf(sizes, 1) + " {" + fmt.Sprintf(sizes, 0), 16},
		{"a recipe is a path from the root", laterMulti, "srt-recipe power node-count eval-framework eval-suite",
			"benchmarks/multi_node/srt-slurm-recipes/m/vllm/agg.yaml:base true 3 lm-eval ", 16},
		{"a cluster's memory serves offloading", config("a", catalog.Agentic, dram+", srt-recipe: r.yaml"), "total-cpu-dram-gb srt-recipe", "209 r.yaml", 2},
		{"gpus-per-worker is the count, and the memory goes", strings.Replace(config("a", catalog.Agentic, dram+", gpus-per-worker: 8"), "dram-utilization: 0.8", "", 1),
			"total-cpu-dram-gb gpus-per-worker", "- 8", 8},
		{"a role's GPUs fill nodes", config("a", catalog.Agentic, pools("")), "node-count exp-name", "4 m_p3x1dwdp5_d1x16_conc4", 31},
		{"later still, whole workers do", config("a", catalog.Agentic, pools(", gpus-per-worker: 5")), "node-count", "5", 31},
		{"a video item is one row", laterVideo, "spec set gpus conc-list scenario-type run-eval", "clips.yaml short 4 [1,2] video-generation false", 4},
	} {
		rows := laterSweep(t, tc.master, matrix.MarkEvals)
		if got := fields(rows[0], strings.Fields(tc.keys)...); len(rows) != 1 || got != tc.want || rows[0].GPUs() != tc.gpus {
			t.Errorf("%s: got %d rows, %q on %d GPUs; want %q on %d", tc.name, len(rows), got, rows[0].GPUs(), tc.want, tc.gpus)
		}
		if (rows[0].Runnable() != nil) != (tc.master == laterVideo) {
			t.Errorf("%s: Runnable gives %v", tc.name, rows[0].Runnable())
		}
	}
}

func TestAnUnknownFieldOfALaterDialectStopsOnlyItsOwnRun(t *testing.T) {
	plain := config("plain", catalog.Fixed, "tp: 8, conc-list: [4]")
	master := plain + config("new", catalog.Fixed, "tp: 4, conc-list: [4], warp-factor: 9") + "    speech: []\n"
	c, faults := check(project(master, clustersYAML+"regions: []\n"))
	rows, err := matrix.FullSweep(c, matrix.FullSweepOptions{})
	if err != nil || faults.Err() != nil || len(faults) != 3 || len(rows) != 2 {
		t.Fatalf("got %d rows, %v, %v", len(rows), err, faults)
	}
	if err := rows[1].Runnable(); rows[0].Runnable() != nil || err == nil || !strings.Contains(err.Error(), "warp-factor, speech") {
		t.Errorf("Runnable gives %v and %v", rows[0].Runnable(), err)
	}
	for name, p := range map[string][2]string{
		"the same in the pinned dialect": {master, runnersYAML},
		"an underscore":                  {strings.Replace(plain, "tp: 8", "tp: 8, dp_attn: true", 1), clustersYAML},
		"a recipe outside its folder":    {strings.Replace(laterMulti, "agg.yaml", "../agg.yaml", 1), clustersYAML},
		"an item with no recipe":         {withRecipeDir(plain), clustersYAML},
	} {
		if _, faults := check(project(p[0], p[1])); faults.Err() == nil {
			t.Errorf("%s is no error", name)
		}
	}
}

func TestLaterDialectsMarkAgenticRowsByDefault(t *testing.T) {
	const plain, dram = "tp: 8, kv-offloading: none, conc-list: [2, 4]", "tp: 8, kv-offloading: dram, kv-offload-backend: {name: b}, conc-list: [4]"
	vendor := strings.Replace(config("a", catalog.Agentic, dram, plain), "model-prefix: m", "model-prefix: kimik3", 1)
	for _, tc := range []struct{ name, master, want string }{
		{"speculation is a group of its own", config("a", catalog.Agentic, plain, plain+", spec-decoding: mtp"), "2 4* 2 4*"},
		{"a small deployment gets its highest", config("a", catalog.Agentic, workers+", conc-list: [2, 8, 4]"), "2 8* 4"},
		{"a vendor's suite runs at every point, once, and GSM8K is appended", vendor, "4 2* 4* 4*"},
	} {
		if got := concs(laterSweep(t, tc.master, matrix.MarkEvals)); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
	rows := laterSweep(t, vendor, matrix.MarkEvals)
	got := fields(rows[2], "eval-framework", "eval-only") + ", " + fields(rows[3], "eval-framework", "eval-only")
	if want := "kimi-vendor -, lm-eval true"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
