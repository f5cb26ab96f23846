package matrix_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

const runnersYAML = `labels:
  cluster:lab: [lab_0, lab_1, spare_0]
hardware:
  cluster:lab: {available-cpu-dram-mib: 1_000_000, gpus-per-node: 8}
`

const workers = "prefill: {num-worker: 2, tp: 4, ep: 1, dp-attn: false}, decode: {tp: 8, ep: 8, dp-attn: true, num-worker: 1}"

func project(master, runners string) fstest.MapFS {
	return fstest.MapFS{"configs/a-master.yaml": {Data: []byte(master)}, "configs/runners.yaml": {Data: []byte(runners)}}
}

// config writes a config with one block, 8k1k or agentic. It is multi-node if
// its first item has workers.
func config(key string, scenario catalog.Scenario, items ...string) string {
	block := "isl: 8192\n      osl: 1024"
	if scenario == catalog.Agentic {
		block = "dram-utilization: 0.8"
	}
	multiNode := strings.Contains(items[0], "prefill") || strings.Contains(items[0], " worker:")
	return fmt.Sprintf(`%s:
  image: example/engine:v1
  model: example/m
  model-prefix: m
  precision: fp8
  framework: vllm
  runner: cluster:lab
  multinode: %v
  scenarios:
    %s:
    - %s
      search-space:
      - {%s}
`, key, multiNode, scenario, block, strings.Join(items, "}\n      - {"))
}

func load(t *testing.T, master, runners string) *catalog.Catalog {
	t.Helper()
	c, err := catalog.Load(project(master, runners))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func sweep(t *testing.T, master string, o matrix.FullSweepOptions) []matrix.Row {
	t.Helper()
	rows, err := matrix.FullSweep(load(t, master, runnersYAML), o)
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// concs writes each row's concurrencies, with a star on those that have an eval.
func concs(rows []matrix.Row) string {
	var out []string
	for _, r := range rows {
		var values []string
		for _, conc := range r.Conc {
			value := fmt.Sprint(conc)
			if r.EvalsAt(conc) {
				value += "*"
			}
			values = append(values, value)
		}
		out = append(out, strings.Join(values, "+"))
	}
	return strings.Join(out, " ")
}

func withEvals(mode matrix.Evals) matrix.FullSweepOptions {
	return matrix.FullSweepOptions{Options: matrix.Options{Evals: mode}}
}

func TestRowsHaveUpstreamsKeysInItsOrder(t *testing.T) {
	const (
		head    = `[{"image": "example/engine:v1", "model": "example/m", "model-prefix": "m", "precision": "fp8", "framework": "vllm", "runner": "cluster:lab", `
		sizes   = `"pp": 1, "dcp-size": 1, "pcp-size": 1`
		printed = `"spec-decoding": "none", "prefill": {"num-worker": 2, "tp": 4, "ep": 1, "dp-attn": false, ` + sizes + `}, "decode": {"tp": 8, "ep": 8, "dp-attn": true, "num-worker": 1, ` + sizes + `}, `
	)
	for master, want := range map[string]string{
		config("a", catalog.Fixed, "tp: 8, conc-list: [4], router: {version: é, name: r}"): `"isl": 8192, "osl": 1024, "tp": 8, ` + sizes +
			`, "conc": 4, "max-model-len": 9472, "ep": 1, "dp-attn": false, "spec-decoding": "none", "exp-name": "m_8k1k", "disagg": false, "run-eval": false, "router": {"version": "\u00e9", "name": "r"}`,
		config("a", catalog.Fixed, workers+", conc-list: [4, 16], kv-p2p-transfer: nixl"): `"isl": 8192, "osl": 1024, ` + printed +
			`"conc": [4, 16], "max-model-len": 9472, "exp-name": "m_8k1k", "disagg": false, "run-eval": true, "kv-p2p-transfer": "nixl", "eval-conc": 16`,
		config("a", catalog.Agentic, "tp: 8, spec-decoding: mtp, kv-offloading: dram, kv-offload-backend: {name: b}, conc-list: [4]"): `"tp": 8, ` + sizes +
			`, "ep": 1, "dp-attn": false, "spec-decoding": "mtp", "conc": 4, "kv-offloading": "dram", "total-cpu-dram-gb": 838, "duration": 3600, ` +
			`"exp-name": "m_tp8_conc4_kvdram-b_spec-mtp", "scenario-type": "agentic-coding", "kv-offload-backend": {"name": "b"}, "run-eval": false`,
		config("a", catalog.Agentic, workers+", conc-list: [4]"): printed +
			`"conc": [4], "kv-offloading": "none", "total-cpu-dram-gb": 0, "duration": 3600, "exp-name": "m_p2x4_d1x8ep8dpa_conc4", "disagg": false, "scenario-type": "agentic-coding", "run-eval": false`,
	} {
		got, err := matrix.Marshal(sweep(t, master, matrix.FullSweepOptions{}))
		if want = head + want + "}]\n"; err != nil || string(got) != want {
			t.Errorf("got  %swant %s%v", got, want, err)
		}
	}
}

func TestFingerprintCoversAllButConcurrencyAndName(t *testing.T) {
	rows := sweep(t, config("a", catalog.Fixed, "tp: 8, conc-list: [4, 8]", "tp: 4, conc-list: [4]"), withEvals(matrix.NoEvals))
	want := fmt.Sprintf("%x", sha256.Sum256([]byte(`{"dcp-size":1,"disagg":false,"dp-attn":false,"ep":1,"framework":"vllm","image":"example/engine:v1","isl":8192,`+
		`"max-model-len":9472,"model":"example/m","model-prefix":"m","osl":1024,"pcp-size":1,"pp":1,"precision":"fp8","run-eval":false,"runner":"cluster:lab","spec-decoding":"none","tp":8}`)))
	if rows[0].Fingerprint() != want || rows[1].Fingerprint() != want || rows[2].Fingerprint() == want {
		t.Errorf("got %s, %s and %s; want the first two to be %s", rows[0].Fingerprint(), rows[1].Fingerprint(), rows[2].Fingerprint(), want)
	}
}

func TestConcurrencyLimitsActAsUpstreamsDo(t *testing.T) {
	const span, list = "conc-start: 4, conc-end: 48", "conc-list: [4, 8, 16, 32, 48]"
	master := config("range", catalog.Fixed, "tp: 8, "+span) + config("list", catalog.Fixed, "tp: 8, "+list) +
		config("multi", catalog.Fixed, workers+", "+span) + config("agentic", catalog.Agentic, "tp: 8, kv-offloading: none, "+span)
	for _, tc := range []struct {
		name string
		o    matrix.FullSweepOptions
		want [4]string
	}{
		{"a range ends on its end", matrix.FullSweepOptions{}, [4]string{"4 8 16 32 48", "4 8 16 32 48", "4+8+16+32+48", "4 8 16 32 48"}},
		{"a vast step does not overflow", matrix.FullSweepOptions{StepSize: 1 << 62}, [4]string{"4 48", "4 8 16 32 48", "4+48", "4 48"}},
		{"only a single-node range is cut before stepping", matrix.FullSweepOptions{MinConc: new(10), MaxConc: new(44)}, [4]string{"10 20 40 44", "16 32", "16+32", "16 32"}},
		{"a fixed item left with none runs at the maximum", matrix.FullSweepOptions{MaxConc: new(2)}, [4]string{"2", "2", "2", ""}},
		{"a minimum above all drops all", matrix.FullSweepOptions{MinConc: new(49), MaxConc: new(50)}, [4]string{}},
		{"a minimum of zero drops fixed items", matrix.FullSweepOptions{MinConc: new(0), MaxConc: new(4)}, [4]string{3: "4"}},
		{"max-tp spares other kinds", matrix.FullSweepOptions{MaxTP: new(4), MaxConc: new(4)}, [4]string{2: "4", 3: "4"}},
	} {
		var got [4]string
		for i, key := range []string{"range", "list", "multi", "agentic"} {
			tc.o.ModelPrefixes, tc.o.Evals = []string{key}, matrix.NoEvals
			got[i] = concs(sweep(t, master, tc.o))
		}
		if got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestEvalsStandForTheirGroup(t *testing.T) {
	single := config("a", catalog.Fixed, "tp: 8, conc-list: [8, 16, 32, 64]") + config("b", catalog.Fixed, "tp: 4, conc-list: [64, 128]")
	multi := config("a", catalog.Fixed, workers+", conc-list: [64, 4]", workers+", conc-list: [32, 64]")
	agentic := config("a", catalog.Agentic, "tp: 8, kv-offloading: none, conc-list: [2, 4]") + config("b", catalog.Agentic, workers+", conc-list: [32, 8, 16]")
	for _, tc := range []struct {
		name, master string
		mode         matrix.Evals
		want         string
	}{
		{"the median and the top, across configs", single, matrix.MarkEvals, "8 16 32 64* 64* 128*"},
		{"only those", single, matrix.EvalsOnly, "64* 64* 128*"},
		{"all, with no floor", single, matrix.AllEvals, "8* 16* 32* 64* 64* 128*"},
		{"none at other lengths", strings.ReplaceAll(single, "8192", "1024"), matrix.AllEvals, ""},
		{"a tie goes to the earlier row", multi, matrix.MarkEvals, "64*+4 32+64"},
		{"one topology merges", multi, matrix.AllEvals, "4*+32*+64*"},
		{"agentic rows only on request", agentic, matrix.MarkEvals, "2 4 32 8 16"},
		{"then the top of each", agentic, matrix.EvalsOnly, "4* 32*"},
		{"merged agentic rows evaluate at their top", agentic, matrix.AllEvals, "2* 4* 8+16+32*"},
	} {
		if got := concs(sweep(t, tc.master, withEvals(tc.mode))); got != tc.want {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestTestConfigKeepsTheOrderAskedForAndTriesTheLabelFirst(t *testing.T) {
	c := load(t, config("a", catalog.Fixed, "tp: 8, conc-start: 4, conc-end: 16")+config("b", catalog.Agentic, workers+", conc-list: [16, 2, 4]"), runnersYAML)
	rows, err := matrix.TestConfig(c, matrix.TestConfigOptions{Keys: []string{"b", "*"}, Conc: []int{4, 16}, Options: matrix.Options{RunnerNodeFilter: "lab"}})
	var got []string
	for _, r := range rows {
		got = append(got, fmt.Sprintf("%s/%s/%d", r.Key, strings.TrimPrefix(r.Runner, "cluster:"), r.Conc[0]))
	}
	want := "b/lab/16 b/lab/4 b/lab_0/16 b/lab_0/4 b/lab_1/16 b/lab_1/4 a/lab/4 a/lab_0/4 a/lab_1/4 a/lab/16 a/lab_0/16 a/lab_1/16"
	if err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}

func TestAnUnfitItemStopsOnlyThoseWhoExpandIt(t *testing.T) {
	master := config("fits", catalog.Fixed, "tp: 8, conc-list: [4]") + config("wide", catalog.Fixed, "tp: 16, conc-list: [4]")
	if _, err := matrix.FullSweep(load(t, master, runnersYAML), matrix.FullSweepOptions{}); err == nil || !strings.Contains(err.Error(), "needs 16 GPUs") {
		t.Errorf("got %v", err)
	}
	for _, o := range []matrix.FullSweepOptions{{ModelPrefixes: []string{"fits"}}, {MaxTP: new(8)}} {
		if got := concs(sweep(t, master, o)); got != "4" {
			t.Errorf("got %q", got)
		}
	}
}

func TestARowThatComesTwiceIsKeptAndWarnedAbout(t *testing.T) {
	master := config("a", catalog.Fixed, "tp: 8, ep: 8, conc-list: [4, 8]", "tp: 8, ep: 4, conc-list: [4, 8]")
	c := load(t, master, runnersYAML)
	if got := matrix.Warnings(c, sweep(t, master, matrix.FullSweepOptions{})); len(got) > 0 {
		t.Errorf("distinct rows give %v", got)
	}
	rows := sweep(t, master, matrix.FullSweepOptions{MaxEP: new(4)})
	if got := matrix.Warnings(c, rows); concs(rows) != "4 8 4 8" || len(got) != 1 || got[0].Line != 15 || !strings.Contains(got[0].Message, "line 14") {
		t.Errorf("got rows %s and %v", concs(rows), got)
	}
}

func TestAVastMatrixIsRefused(t *testing.T) {
	first := "tp: 8, conc-list: &c ["
	for conc := range 1000 {
		first += fmt.Sprint(conc+1, ",")
	}
	items := append([]string{first + "]"}, slices.Repeat([]string{"tp: 8, conc-list: *c"}, matrix.MaxPoints/1000)...)
	c, faults := check(project(config("a", catalog.Fixed, items...), runnersYAML))
	_, err := matrix.FullSweep(c, matrix.FullSweepOptions{})
	if len(faults) != 1 || faults[0].Rule != "too-many-points" || err == nil {
		t.Errorf("got %.300v and %.300v", faults, err)
	}
}

func TestRangesThatMeetAreWarnedAbout(t *testing.T) {
	master := config("a", catalog.Fixed, "tp: 8, conc-start: 4, conc-end: 16", "tp: 8, conc-start: 16, conc-end: 32")
	rows := sweep(t, master, withEvals(matrix.NoEvals))
	if got := matrix.Warnings(load(t, master, runnersYAML), rows); concs(rows) != "4 8 16 16 32" || len(got) != 1 || !strings.Contains(got[0].Message, "concurrency 16") {
		t.Errorf("got rows %s and %v", concs(rows), got)
	}
}

func TestARangeAndItsListGiveTheSameRows(t *testing.T) {
	all := func(concs string) *catalog.Catalog {
		return load(t, config("a", catalog.Fixed, "tp: 8, "+concs)+config("b", catalog.Fixed, workers+", "+concs)+
			config("c", catalog.Agentic, "tp: 8, kv-offloading: none, "+concs)+config("d", catalog.Agentic, workers+", "+concs), runnersYAML)
	}
	span, list := all("conc-start: 4, conc-end: 64"), all("conc-list: [4, 8, 16, 32, 64]")
	for _, mode := range []matrix.Evals{matrix.MarkEvals, matrix.NoEvals, matrix.EvalsOnly, matrix.AllEvals} {
		o := matrix.Options{Evals: mode}
		for name, expand := range map[string]func(*catalog.Catalog) ([]matrix.Row, error){
			"full-sweep": func(c *catalog.Catalog) ([]matrix.Row, error) {
				return matrix.FullSweep(c, matrix.FullSweepOptions{Options: o})
			},
			"full-sweep with limits": func(c *catalog.Catalog) ([]matrix.Row, error) {
				return matrix.FullSweep(c, matrix.FullSweepOptions{Options: o, MinConc: new(8), MaxConc: new(32), MaxTP: new(8)})
			},
			"test-config": func(c *catalog.Catalog) ([]matrix.Row, error) {
				return matrix.TestConfig(c, matrix.TestConfigOptions{Options: o, Keys: []string{"*"}, Conc: []int{8, 64}})
			},
		} {
			var printed []string
			for _, c := range []*catalog.Catalog{span, list} {
				rows, err := expand(c)
				if err != nil || len(rows) == 0 {
					t.Fatalf("%s in mode %v: %d rows, %v", name, mode, len(rows), err)
				}
				data, _ := matrix.Marshal(rows)
				printed = append(printed, string(data))
			}
			if printed[0] != printed[1] {
				t.Errorf("%s in mode %v:\n%s%s", name, mode, printed[0], printed[1])
			}
		}
	}
}

func TestMarkingEvalsDropsNoSpeedPoint(t *testing.T) {
	master := config("a", catalog.Fixed, "tp: 8, conc-start: 4, conc-end: 128") + config("b", catalog.Fixed, workers+", conc-list: [16, 256]")
	marked := sweep(t, master, withEvals(matrix.MarkEvals))
	got, plain := concs(marked), concs(sweep(t, master, withEvals(matrix.NoEvals)))
	if !strings.Contains(got, "128*") || strings.ReplaceAll(got, "*", "") != plain || slices.ContainsFunc(marked, func(r matrix.Row) bool { return r.EvalOnly }) {
		t.Errorf("with evals %s, and without %s", got, plain)
	}
}
