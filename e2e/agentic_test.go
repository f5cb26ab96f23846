package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed"
)

// agentic gives the project one agentic config, and a trace of one session.
func (p *project) agentic(image, framework, item string) {
	p.write("configs/runners.yaml", "labels: {'cluster:box': [localhost]}\nhardware: {'cluster:box': {gpus-per-node: 2, available-cpu-dram-mib: 100000}}")
	p.write("configs/test-master.yaml", fmt.Sprintf(`key: {image: %s, model: m, model-prefix: qwen3.5, precision: fp8, framework: %s, runner: 'cluster:box', multinode: false,
  scenarios: {agentic-coding: [{dram-utilization: 0.5, search-space: [{%s}]}]}}`, image, framework, item))
	var turns []string
	for i, ids := 0, "0"; i < 12; i++ {
		ids += fmt.Sprint(",", i+1)
		turns = append(turns, fmt.Sprintf(`{"type":"n","model":"m","t":%g,"in":%d,"out":40,"hash_ids":[%s]}`, float64(i)/100, 64*(i+2), ids))
	}
	p.write("trace.jsonl", `{"id":"a","models":["m"],"block_size":64,"requests":[`+strings.Join(turns, ",")+"]}\n")
}

const offloads = "kv-offloading: dram, kv-offload-backend: {name: native}"

func TestAgenticRowsRunThroughTheWorker(t *testing.T) {
	p := newProject(t)
	p.agentic("none", "sim", "tp: 1, spec-decoding: mtp, conc-list: [1, 2], "+offloads)
	p.write("recipes/key.yaml", "args: [--weight-time=1ms, '--kv-tokens=${total_cpu_dram_gb * 1000}']\nreplay: {duration: 1s, warmup-requests: 1}")
	p.contains(p.run(1, "run").stderr.String(), "[no-trace]", "nothing was started")
	p.write("bad.jsonl", p.read(filepath.Join(p.dir, "trace.jsonl"))+"{\n")
	p.contains(p.run(1, "run", "--trace", "bad.jsonl", "--dry-run").stderr.String(), "bad.jsonl:2")

	r := p.report(0, "run", "--trace", "trace.jsonl")
	p.states(r, "done 1, done 1")
	for _, point := range r.Points {
		hits, _ := point.Metric("measured_cache_hit_rate")
		if hits < 0.4 || !point.Simulated || !point.Offloads() || point.Phases["measure"] < 1 || point.Fingerprint == "" {
			t.Errorf("a hit rate of %v in %+v", hits, point)
		}
		p.contains(strings.Join(point.Launch.Processes[0].Command, " "), "--kv-tokens=26000", "--acceptance-length 3.39")
	}
	p.contains(fmt.Sprint(p.results()), `"golden_acceptance"`, `"qwen3.5_mtp.yaml"`, `"allocated_cpu_dram_gb": 26`, `"client": "infersweep"`)

	// A resume never mixes two traces in one run.
	for path := range p.results() {
		p.check(os.Remove(path))
		break
	}
	p.write("trace.jsonl", strings.Replace(p.read(filepath.Join(p.dir, "trace.jsonl")), `"out":40`, `"out":41`, 1))
	resumed := p.report(0, "run", "--resume", "latest").Points
	if len(resumed) != 2 || resumed[0].Label != resumed[1].Label || resumed[0].Label == r.Points[0].Label {
		t.Errorf("after %q, the run has %+v", r.Points[0].Label, resumed)
	}
}

func TestAnEngineThatDiesInAReplayFailsItsPoint(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.agentic("none", "sim", "tp: 1, conc-list: [1], kv-offloading: none")
	p.write("recipes/key.yaml", "args: [--weight-time=1ms, --fault=crash-after=6]\nreplay: {trace: trace.jsonl, duration: 10m, warmup-requests: 1}")
	r := p.report(1, "run")
	p.states(r, "failed 0")
	if _, hasSpeed := r.Points[0].Metric("tput_per_gpu"); hasSpeed || r.Points[0].Reasons[0].Code != "engine-died" {
		t.Errorf("got %+v", r.Points[0])
	}
}

func TestAnAgenticScriptKeepsItsOwnClient(t *testing.T) {
	parallel(t)
	p := newProject(t, testbed.Podman(t), "HF_HUB_CACHE="+t.TempDir())
	p.agentic(testbed.Image, "vllm", "tp: 2, conc-list: [4], "+offloads)
	p.write("infersweep.yaml", "pools: {'cluster:box': {executor: local, gpus-per-node: 2, container: podman, fetch: false}}")
	p.write("benchmarks/benchmark_lib.sh", "")
	p.write("benchmarks/single_node/agentic/qwen3.5_fp8_box.sh", `set -e
[ "$IS_AGENTIC $DURATION $KV_OFFLOAD_BACKEND $TOTAL_CPU_DRAM_GB" = "1 3600 native 52" ]
[ -e utils/aiperf/pyproject.toml ]
mkdir -p $RESULT_DIR/aiperf_artifacts
echo '{"metadata": {"request_start_ns": 1000000000, "request_end_ns": 3000000000},
"metrics": {"input_sequence_length": 900, "output_sequence_length": 100, "inter_token_latency": 10}}' | tr -d '\n' > $RESULT_DIR/aiperf_artifacts/profile_export.jsonl
echo '{"power_valid": 1, "avg_power_w": 480.5}' > $RESULT_FILENAME.json`)
	p.contains(p.run(1, "run").stderr.String(), "[no-aiperf]")
	p.write("utils/aiperf/pyproject.toml", "")
	r := p.report(0, "run")
	p.verdicts(r.Points, "4 "+string(model.Valid))
	speed, _ := r.Points[0].Metric("tput_per_gpu")
	client, _ := r.Points[0].Details.Get("client")
	if watts, _ := r.Points[0].Metric("avg_power_w"); speed != 250 || watts != 480.5 || client != "aiperf" {
		t.Errorf("got %+v", r.Points[0])
	}
}
