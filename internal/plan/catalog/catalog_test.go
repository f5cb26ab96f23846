package catalog_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/plan/catalog"
)

const runnersYAML = `labels:
  gpu: [lab_0]
  cluster:lab: [lab_0, lab_1]
  cluster:bare: [bare_0]
hardware:
  cluster:lab: {available-cpu-dram-mib: 1_000_000, gpus-per-node: 8}
`

const single = `one-fp8-lab-vllm:
  image: example/engine:v1
  model: example/one
  model-prefix: one
  precision: fp8
  framework: vllm
  runner: cluster:lab
  multinode: false
  scenarios:
    agentic-coding:
    - dram-utilization: 0.8
      search-space:
      - {tp: 4, kv-offloading: dram, kv-offload-backend: {name: native}, conc-list: [8]}
    fixed-seq-len:
    - isl: 8192
      osl: 1024
      search-space:
      - {tp: 2, pp: 2, dcp-size: 2, pcp-size: 2, ep: 2, dp-attn: true, spec-decoding: mtp, conc-start: 4, conc-end: 64}
`

const multi = `two-fp4-lab-sglang:
  image: example/engine:v1
  model: example/two
  model-prefix: two
  precision: fp4
  framework: sglang
  runner: cluster:lab
  multinode: true
  disagg: true
  router: {name: front, version: "1.0"}
  kv-p2p-transfer: nixl
  scenarios:
    agentic-coding:
    - dram-utilization: 0.5
      search-space:
      - conc-list: [16, 32]
        kv-offloading: dram
        kv-offload-backend: {name: pool, version: "2"}
        prefill: {num-worker: 2, tp: 4, ep: 1, dp-attn: false, hardware: a, additional-settings: [A=1]}
        decode: {num-worker: 1, tp: 16, ep: 16, dp-attn: true, hardware: b}
`

func project(master, runners string) fstest.MapFS {
	return fstest.MapFS{"configs/a-master.yaml": {Data: []byte(master)}, "configs/runners.yaml": {Data: []byte(runners)}}
}

func load(t *testing.T, master string) *catalog.Catalog {
	t.Helper()
	c, err := catalog.Load(project(master, runnersYAML))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// edit replaces the first of each old text, given in pairs with its new one.
func edit(t *testing.T, text string, pairs ...string) string {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("no %q to replace", pairs[i])
		}
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return text
}

func brief(faults diag.List) string {
	var out []string
	for _, f := range faults.Sorted() {
		out = append(out, fmt.Sprintf("%d %s %s", f.Line, f.Severity, f.Rule))
	}
	return strings.Join(out, ", ")
}

func TestItemsKnowTheirGPUsAndMemory(t *testing.T) {
	c := load(t, single+multi)
	var got []string
	for _, config := range c.Configs {
		for _, block := range config.Blocks {
			it := block.Items[0]
			got = append(got, fmt.Sprintf("%s %s: %d GPUs, %d GB, %q", it.Place, block.Scenario, it.GPUs(), it.TotalCPUDRAMGB, it.KVP2PTransfer))
		}
	}
	want := []string{
		`configs/a-master.yaml:18:9 fixed-seq-len: 8 GPUs, 0 GB, ""`,
		`configs/a-master.yaml:13:9 agentic-coding: 4 GPUs, 419 GB, ""`,      // 1,048.576 GB × 0.8 × 4/8
		`configs/a-master.yaml:34:9 agentic-coding: 24 GPUs, 262 GB, "nixl"`, // × 0.5 × 4/8
	}
	if diff := cmp.Diff(want, got); diff != "" || len(c.Warnings) > 0 {
		t.Errorf("items (-want +got):\n%s%v", diff, c.Warnings)
	}
}

func TestOffloadMemoryLosesNothingToRounding(t *testing.T) {
	// 1,953,125 MiB is exactly 2,048 GB, and 0.58 × 2,048 × 25/29 is exactly 1,024.
	runners := edit(t, runnersYAML, "1_000_000", "1_953_125", "gpus-per-node: 8", "gpus-per-node: 29")
	c, err := catalog.Load(project(edit(t, single, "0.8", "0.58", "tp: 4", "tp: 25"), runners))
	if err != nil {
		t.Fatal(err)
	}
	if got := c.Configs[0].Blocks[1].Items[0].TotalCPUDRAMGB; got != 1024 {
		t.Errorf("got %d GB, want 1024", got)
	}
}

func TestOneMistakeIsOneFaultWithAFix(t *testing.T) {
	for _, tc := range []struct{ base, old, typed, want, fix string }{
		{single, "dp-attn", "dp_attn", "18 error unknown-field", `"dp-attn"`},
		{single, "conc-list", "conclist", "13 error unknown-field", `"conc-list"`},
		{single, "search-space", "search_space", "12 error unknown-field", `"search-space"`},
		{single, "tp: 4", `tp: "4"`, "13 error wrong-type", "remove the quotes"},
		{single, "tp: 4", "tp: 0", "13 error bad-value", "1 or more"},
		{single, "tp: 4", "tp: 16", "13 error too-many-gpus", "multi-node"},
		{single, "tp: 2", "tp: 3", "18 error dcp-size", "divisor"},
		{single, "conc-end: 64", "conc-end: 2", "18 error conc-range", "swap"},
		{single, "conc-end: 64", "conc-end: 1000000000000", "18 error bad-value", "1048576 or less"},
		{single, ", conc-end: 64", "", "18 error missing-field", "conc-list"},
		{single, "[8]", "[8], conc-end: 9", "13 error conc-forms", "keep the list"},
		{single, "[8]", "[]", "13 error bad-value", "at least one"},
		{single, "[8]", "8", "13 error wrong-type", "[8]"},
		{single, "[8]", "[8, 8]", "13 warning repeated-conc", "remove"},
		{single, "0.8", "80", "11 error bad-value", "0.8"},
		{single, "dram-utilization: 0.8\n      ", "", "11 error missing-field", "dram-utilization"},
		{single, "kv-offloading: dram", "kv-offloading: none", "13 error offload-backend", "dram"},
		{single, " kv-offload-backend: {name: native},", "", "13 error offload-backend", "name:"},
		{single, "cluster:lab", "cluster:bare", "7 error no-hardware", "hardware record"},
		{single, "multinode: false", "multinode: false\n  disagg: true", "9 error disagg-single-node", "multi-node"},
		{single, "multinode: false", "multinode: false\n  kv-p2p-transfer: nixl", "9 error misplaced-field", "remove"},
		{single, "multinode: false", "multinode: false\n  image: other", "9 error repeated-key", "remove"},
		{single, "framework: vllm", "framework: vlm", "6 warning unknown-framework", `"vllm"`},
		{single, "framework: vllm", "framework: sglang", "6 warning key-disagrees", "correct"},
		{single, "precision: fp8", "precision: fp4", "5 warning key-disagrees", "correct"},
		{single, "model-prefix: one", "model-prefix: two", "4 warning key-disagrees", "correct"},
		{single, "one-fp8-lab-vllm", "one-fp8-*", "1 error bad-key", "rename"},
		{multi, "  multinode: true\n", "", "1 error missing-field", "add"},
		{multi, "  kv-p2p-transfer: nixl\n", "", "9 error missing-transfer", "nixl"},
		{multi, `"1.0"`, "1.0", "10 error wrong-type", `"1.0"`},
		{multi, `"1.0"`, `"image:x"`, "10 error bad-value", "release"},
		{multi, "kv-offloading: dram", "kv-offloading: dram\n        ep: 8", "18 error misplaced-field", "workers"},
		{multi, "kv-offloading: dram", "kv-offloading: dram\n        kv-p2p-transfer: x", "18 error set-twice", "one place"},
		{multi, ", hardware: a", "", "20 error one-sided-hardware", "both"},
		{multi, "num-worker: 2", "num-worker: 0", "19 error bad-value", "1 or more"},
		{multi, "tp: 4", "tp: 6", "19 error uneven-worker", "divisor"},
	} {
		_, faults := inspect(project(edit(t, tc.base, tc.old, tc.typed), runnersYAML))
		if got := brief(faults); got != tc.want || !strings.Contains(faults[0].Fix, tc.fix) {
			t.Errorf("%q for %q: want %s with %q in its fix, got\n%s", tc.typed, tc.old, tc.want, tc.fix, faults.Text())
		}
	}
}

func TestAllFaultsComeInOnePass(t *testing.T) {
	master := edit(t, single+multi, "image: example/engine:v1", "image: ''", "osl: 1024", "osl: 1k", "num-worker: 1", "num-workers: 1")
	c, faults := inspect(project(master, runnersYAML))
	if got, want := brief(faults), "2 error bad-value, 16 error wrong-type, 38 error unknown-field"; got != want || len(c.Keys()) != 2 {
		t.Errorf("got %s and keys %v, want %s", got, c.Keys(), want)
	}
}

func TestALabelHasTheGPUsOfItsNodes(t *testing.T) {
	runners := load(t, single).Runners
	for label, want := range map[string]int{"gpu": 8, "cluster:lab": 8, "cluster:bare": 0, "absent": 0} {
		if got := runners.GPUsPerNode(label); got != want {
			t.Errorf("%s has %d GPUs a node, want %d", label, got, want)
		}
	}
}

func TestLoadLetsThroughWhatUpstreamOnlyMeetsLater(t *testing.T) {
	c := load(t, edit(t, single, "tp: 4", "tp: 16", "multinode: false", "multinode: false\n  image: other"))
	config := c.Configs[0]
	if config.Image != "other" || brief(c.Warnings) != "9 warning repeated-key" || brief(config.Blocks[1].Items[0].Unfit) != "14 error too-many-gpus" {
		t.Errorf("got image %q, %v, %+v", config.Image, c.Warnings, config.Blocks)
	}
}

func TestLoadFindsEveryMasterFileInEitherLayout(t *testing.T) {
	for _, root := range []string{"", "inferencex-e2e/"} {
		fsys := fstest.MapFS{
			root + "configs/runners.yaml":             {Data: []byte(runnersYAML)},
			root + "configs/b-master.yaml":            {Data: []byte(single)},
			root + "configs/a-master.yaml":            {Data: []byte(multi)},
			root + "configs/._a-master.yaml":          {Data: []byte("\x00\x05 from macOS")},
			root + "configs/deprecated/c-master.yaml": {Data: []byte("[")},
		}
		c, err := catalog.Load(fsys)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(c.Keys(), c.Configs[1].Place); got != "[two-fp4-lab-sglang one-fp8-lab-vllm] "+root+"configs/b-master.yaml:1:1" {
			t.Errorf("got %s", got)
		}
		fsys[root+"configs/c-master.yaml"] = &fstest.MapFile{Data: []byte(single)}
		if _, err := catalog.Load(fsys); err == nil || !strings.Contains(err.Error(), "is also at "+root+"configs/b-master.yaml:1:1") {
			t.Errorf("a key in two files gives %v", err)
		}
	}
	if _, faults := inspect(fstest.MapFS{}); brief(faults) != "0 error no-catalog" {
		t.Errorf("an empty folder gives %v", faults)
	}
}

func TestPatternsMatchAsPythonsDo(t *testing.T) {
	var master string
	for _, key := range []string{"a-1", "a-2", "b/1", `b\1`, "[x", "]", "é-1"} {
		master += edit(t, single, "one-fp8-lab-vllm", "'"+key+"'")
	}
	c := load(t, master)
	for pattern, want := range map[string]string{
		"a-1": "a-1", "A-*": "", "a": "", "a-[12]": "", "?-[!2]": "a-1 é-1", "b*1": `b/1 b\1`, `b\*`: `b\1`,
		"[a-b]*2": "a-2", "[b-a]*": "", "[*": "[x", "[]]*": "]", "[!]a-z]*": "[x é-1", "?[-]**1": "a-1 é-1", "[^a]?2": "a-2",
	} {
		var got []string
		for _, config := range c.Match(pattern) {
			got = append(got, config.Key)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s matches %q, want %q", pattern, got, want)
		}
	}
	if got, err := c.Select([]string{"a-2", "a-*"}); err != nil || len(got) != 2 || got[0].Key != "a-2" {
		t.Errorf("Select gives %v, %v", got, err)
	}
	if _, err := c.Select([]string{"a-3"}); diag.Fix(err) != `did you mean "a-1"?` {
		t.Errorf("a mistyped key gives %v; %s", err, diag.Fix(err))
	}
}

func TestConfigsCompareByParts(t *testing.T) {
	base := load(t, single).Configs[0]
	for _, tc := range []struct {
		old, typed string
		want       [4]bool // whole, outside scenarios, fixed, agentic
	}{
		{"isl: 8192\n      osl: 1024", "osl: 1_024 # same\n      isl: 8192", [4]bool{true, true, true, true}},
		{"engine:v1", "engine:v2", [4]bool{false, false, true, true}},
		{"multinode: false", "multinode: false\n  disagg: false", [4]bool{false, false, true, true}},
		{"conc-end: 64", "conc-end: 128", [4]bool{false, true, false, true}},
		{"[8]", "[8, 16]", [4]bool{false, true, true, false}},
	} {
		head := load(t, edit(t, single, tc.old, tc.typed)).Configs[0]
		got := [4]bool{base.Equal(head), base.EqualOutsideScenarios(head), base.EqualScenario(head, catalog.Fixed), base.EqualScenario(head, catalog.Agentic)}
		if got != tc.want {
			t.Errorf("with %q: got %v, want %v", tc.typed, got, tc.want)
		}
	}
	if got := fmt.Sprint(base.Scenarios()); got != "[agentic-coding fixed-seq-len]" {
		t.Errorf("scenarios are %s", got)
	}
}

func inspect(fsys fstest.MapFS) (*catalog.Catalog, diag.List) {
	return catalog.Inspect(fsys, catalog.Find(fsys))
}
