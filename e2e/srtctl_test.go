package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/testbed"
)

// srtProject makes the project a checkout of upstream whose one config has a fixed-length
// row and an agentic one, with these workers. Both rows' recipes start with common.
func (p *project) srtProject(framework, prefill, decode, common string) {
	p.agentic("none", framework, "") // for its trace
	item := func(recipe string) string {
		return fmt.Sprintf("conc-list: [1, 2], prefill: {%s, ep: 1, dp-attn: false, additional-settings: [CONFIG_FILE=recipes/%s]}, decode: {%s, ep: 1, dp-attn: false}", prefill, recipe, decode)
	}
	p.write("configs/test-master.yaml", fmt.Sprintf(`key: {image: none, model: %q, model-prefix: qwen3.5, precision: fp8, framework: %s, runner: 'cluster:box',
  multinode: true, disagg: true, kv-p2p-transfer: sim, scenarios: {
    fixed-seq-len: [{isl: 32, osl: 8, search-space: [{%s}]}],
    agentic-coding: [{search-space: [{spec-decoding: mtp, %s}]}]}}`, testbed.Tokenizer(p, "gpt2"), framework, item("fixed.yaml"), item("agentic.yaml")))
	p.write("benchmarks/benchmark_lib.sh", "")
	p.write("srt-slurm/recipes/fixed.yaml", common+"\nbenchmark: {type: sa-bench, isl: 32, osl: 8, concurrencies: '64', use_chat_template: false}")
	p.write("srt-slurm/recipes/agentic.yaml", common+`
benchmark: {type: custom, command: bash /infmax-workspace/agentic.sh,
  env: {DURATION: '1', AIPERF_WARMUP_REQUESTS_PER_LANE: '1', AIPERF_HTTP_X_DYNAMO_SESSION_ID_FROM_CORRELATION_ID: 'true'}}`)
}

// launchingSrtctl submits a job that boots two simulated workers under a name that the
// recipe does not have, and then runs the client. The decode worker is also the frontend.
const launchingSrtctl = `#!/bin/sh
[ "$1 $2 $4 $EVAL_ONLY" = "apply -f -o false" ] || exit 2
export JOB="${3%/*}" OUTPUTS="$5"
echo boot >> ../boots
echo "Job $(sbatch --parsable --output=/dev/null ../job.sh) submitted"
`

const launchingJob = `#!/bin/bash
logs="$OUTPUTS/$SLURM_JOB_ID/logs"
mkdir -p "$logs"
exec > "$logs/sweep_$SLURM_JOB_ID.log" 2>&1
[ -e ../crash ] && { echo a worker crashed; exit 1; }
trap 'kill $(jobs -p); wait' EXIT
for port in $PREFILL $DECODE; do
	infersweep sim --listen 127.0.0.1:$port --model weights --ttft=5ms --tpot=2ms &
	until (: > /dev/tcp/127.0.0.1/$port) 2> /dev/null; do sleep 0.05; done
done
export SRT_FRONTEND_HOST=127.0.0.1 SRT_FRONTEND_PORT=$DECODE SRT_PREFILL_ENDPOINTS=127.0.0.1:$PREFILL SRT_DECODE_ENDPOINTS=127.0.0.1:$DECODE
sh "$JOB/worker.sh"
`

func TestSrtctlLaunchesAndOurWorkerMeasures(t *testing.T) {
	parallel(t)
	p := newProject(t, testbed.Slurm(t), "EVAL_ONLY=true", fmt.Sprint("PREFILL=", testbed.FreePort(t)), fmt.Sprint("DECODE=", testbed.FreePort(t)))
	p.srtProject("dynamo-sglang", "num-worker: 1, tp: 2", "num-worker: 1, tp: 1", `
resources: {gpus_per_node: 2, prefill_nodes: 1, prefill_workers: 1, decode_nodes: 1, decode_workers: 1}
backend: {sglang_config: {decode: {speculative-num-steps: 3}}}`)
	p.write("job.sh", launchingJob)
	p.write("srt-slurm/.venv/bin/srtctl", launchingSrtctl)
	p.write("infersweep.yaml", "pools: {'cluster:box': {executor: slurm, max-jobs: 1, srtctl: {trace: trace.jsonl, configs: {'k*': {branch: v1}}}}}")
	p.contains(p.run(1, "run", "--dry-run").stderr.String(), "is not a clone at v1")
	for _, command := range []string{"init -q", "-c user.name=a -c user.email=a@example.com commit -q --allow-empty -m a", "tag v1"} {
		p.wait(p.start("git", strings.Fields("-C srt-slurm "+command)...), 0)
	}

	p.write("crash", "")
	failed := p.report(1, "run").Jobs[0]
	p.contains(failed.Cause.Message+strings.Join(failed.LogTail, "\n"), "ended before our worker began", "a worker crashed")
	p.check(os.Remove(filepath.Join(p.dir, "crash")))
	p.write("boots", "")

	r := p.report(0, "run", "--resume", "latest")
	p.states(r, "done 2, done 2")
	for _, point := range r.Points {
		if !point.Simulated || point.GPUs != 4 || point.Launch == nil || point.Launch.Processes[0].Command[0] != "srtctl" {
			t.Errorf("want a simulated point on the recipe's 4 GPUs, got %+v", point)
		}
	}
	p.contains(fmt.Sprint(p.results()), `"golden_acceptance"`, `"engine_metrics"`, `"intervals"`)
	p.contains(fmt.Sprint(p.files("*/srt-recipe.yaml")), `"SGLANG_SIMULATE_ACC_LEN": "3.39"`, `"type": "custom"`, "worker.sh", `"extra_mount"`)

	// A resume boots again only for the point that is missing.
	for path := range p.results() {
		p.check(os.Remove(path))
		break
	}
	kept := p.results()
	p.states(p.report(0, "run", "--resume", "latest"), "done 2, done 2")
	for path, record := range kept {
		if p.read(path) != record {
			t.Errorf("%s was measured again", path)
		}
	}
	if boots := strings.Count(p.read(filepath.Join(p.dir, "boots")), "boot"); boots != 3 {
		t.Errorf("two curves and a resume took %d boots", boots)
	}
}
