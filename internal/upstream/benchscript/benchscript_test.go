package benchscript

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

func TestAScriptIsNamedAfterItsRow(t *testing.T) {
	n := Name{ExpName: "m1_8k1k", Precision: "fp8", Framework: "vllm", SpecDecoding: "mtp", Runner: "cluster:h200-lab"}
	want := []string{"benchmarks/single_node/fixed_seq_len/m1_fp8_h200_vllm_mtp.sh", "benchmarks/single_node/fixed_seq_len/m1_fp8_h200_mtp.sh"}
	if diff := cmp.Diff(want, n.SingleNodePaths()); diff != "" {
		t.Errorf("single node (-want +got):\n%s", diff)
	}
	n.Agentic = true
	want = []string{
		"benchmarks/multi_node/agentic/m1_fp8_h200_vllm.sh", "benchmarks/multi_node/agentic/m1_fp8_h200_vllm-disagg.sh",
		"benchmarks/multi_node/m1_fp8_h200_vllm.sh", "benchmarks/multi_node/m1_fp8_h200_vllm-disagg.sh",
	}
	if diff := cmp.Diff(want, n.MultiNodePaths()); diff != "" {
		t.Errorf("multi-node (-want +got):\n%s", diff)
	}
}

func TestOnlyAnAgenticScriptIsToldOfOffloading(t *testing.T) {
	c := Call{DurationSeconds: 60, KVOffloading: "dram", KVOffloadBackend: ordered.Object{{Key: "name", Value: "native"}}, TotalCPUDRAMGB: 512}
	c.Topology = model.OneServer(model.Parallelism{TP: 4, PP: 2, EP: 8})
	c.Conc = 16
	for workload, want := range map[model.Workload]string{
		model.Lengths(8192, 1024): "ISL=8192 OSL=1024 SCENARIO_TYPE=fixed-seq-len IS_AGENTIC=0 DURATION=3600 KV_OFFLOADING= KV_OFFLOAD_BACKEND= TOTAL_CPU_DRAM_GB=0",
		{Kind: model.Replay}: "ISL=0 SCENARIO_TYPE=agentic-coding IS_AGENTIC=1 DURATION=60 KV_OFFLOADING=dram KV_OFFLOAD_BACKEND=native TOTAL_CPU_DRAM_GB=512 " +
			`KV_OFFLOAD_BACKEND_METADATA={"name":"native"}`,
	} {
		c.Workload = workload
		env := c.Env()
		for setting := range strings.FieldsSeq(want + " TP=4 PP_SIZE=2 EP_SIZE=8 GPU_COUNT=8 CONC=16 ROUTER_METADATA= EVAL_ONLY=false") {
			name, value, _ := strings.Cut(setting, "=")
			if got, ok := env[name]; !ok || got != value {
				t.Errorf("%s: %s is %q, want %q", workload.Kind, name, got, value)
			}
		}
	}
}

func TestSettingsAreReadAsExportedVariables(t *testing.T) {
	s := Settings{"CONFIG_FILE=old.yaml", `CONFIG_FILE="recipes/a.yaml:override_x"`, "CONFIG_FILE", "SYNTHETIC_ACCEPTANCE=True", "ARGS=--a=1", "NODES=2", "LESS=-1"}
	if file, selector := s.ConfigFile(); file != "recipes/a.yaml" || selector != "override_x" {
		t.Errorf("got %q and %q, want the last value without its quotes", file, selector)
	}
	if !s.SyntheticAcceptance() || s.Value("ARGS") != "--a=1" || s.Value("CONFIG") != "" {
		t.Errorf("got %v, %q and %q", s.SyntheticAcceptance(), s.Value("ARGS"), s.Value("CONFIG"))
	}
	if n, ok := s.Count("NODES"); !ok || n != 2 {
		t.Errorf("got %d, %v; want 2", n, ok)
	}
	for _, name := range []string{"LESS", "ARGS", "UNSET"} {
		if n, ok := s.Count(name); ok {
			t.Errorf("%s counts %d", name, n)
		}
	}
}

func TestASnapshotHasWhatTheScriptReadsAndNoticesAnEdit(t *testing.T) {
	const script = "benchmarks/single_node/a.sh"
	want := []string{Library, script, ClientDir + "/client.py"}
	checkout := fstest.MapFS{}
	for _, name := range slices.Concat(want, []string{MultiNodeDir + "/b.sh", AIPerfDir + "/setup.py", "utils/.venv/x", "utils/__pycache__/x", "configs/a.yaml"}) {
		checkout[name] = &fstest.MapFile{}
	}
	digest, err := Digest(checkout, script)
	if err != nil {
		t.Fatal(err)
	}
	dir, scripts := t.TempDir(), []model.Script{{Path: script, Digest: digest}}
	if err := Snapshot(checkout, dir, scripts); err != nil {
		t.Fatal(err)
	}
	var got []string
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, name)
		}
		return err
	})
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	checkout[Library].Data = []byte("edited")
	if err := Snapshot(checkout, t.TempDir(), scripts); err == nil || !strings.Contains(err.Error(), "changed while") {
		t.Errorf("after an edit of the library: got %v", err)
	}
}
