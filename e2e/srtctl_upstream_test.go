//go:build upstream

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/testbed"
)

// srunWithoutPyxis runs a step outside any container, and answers for the
// address of each node, since all are this machine.
const srunWithoutPyxis = `#!/bin/bash
[ "$1" = --quiet ] && { echo 127.0.0.1; exit; }
args=()
while [ $# -gt 0 ]; do
	case $1 in
	--container-mounts) echo "$2" >> "$MOUNTS"; shift ;;
	--container-image) shift ;;
	--no-container-* | --container-*) ;;
	*) args+=("${1//\/logs\/fingerprint/$SRTCTL_OUTPUT_DIR/logs/fingerprint}") ;;
	esac
	shift
done
exec "$REAL_SRUN" "${args[@]}"
`

// simulatedVLLM serves as srt-slurm's direct vLLM worker does.
const simulatedVLLM = `#!/bin/sh
echo "$@" >> "$LAUNCHES"
exec infersweep sim --listen 127.0.0.1:8000 --model weights --ttft=5ms --tpot=2ms
`

// INFERSWEEP_SRT_SLURM names a checkout of NVIDIA/srt-slurm with srtctl installed in
// its .venv. Its ports are fixed, so the test has a network of its own.
func TestTheRealSrtctlRunsOurWorker(t *testing.T) {
	clone := os.Getenv("INFERSWEEP_SRT_SLURM")
	if clone == "" {
		t.Fatal("set INFERSWEEP_SRT_SLURM to a checkout of srt-slurm")
	}
	testbed.RunIsolated(t, func(t *testing.T) {
		// Slurm resolves no address at all on a machine that has only 127.0.0.1.
		if out, err := exec.Command("ip", "address", "add", "127.0.0.2/8", "dev", "lo").CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		p := newProject(t, testbed.Slurm(t), "REAL_SRUN="+testbed.Program(t, "srun"))
		p.dir = t.TempDir() // srt-slurm does not quote its paths
		p.env = append(p.env, "PATH="+p.dir+"/bin:"+os.Getenv("PATH"), "MOUNTS="+p.dir+"/mounts", "LAUNCHES="+p.dir+"/launches")
		const speculation = `, speculative-config: '{"method": "mtp", "num_speculative_tokens": 3}'`
		p.srtProject("vllm", "num-worker: 1, tp: 2", "num-worker: 0, tp: 2", `
name: its-own
model: {path: weights, container: image, precision: fp8}
resources: {gpu_type: h100, gpus_per_node: 2, agg_nodes: 1, agg_workers: 1}
frontend: {type: vllm, enable_multiple_frontends: false}
dynamo: {install: false}
health_check: {interval_seconds: 1}
backend: {type: vllm, vllm_config: {aggregated: {tensor-parallel-size: 2`+speculation+`}}}`)
		const fixed = "srt-slurm/recipes/fixed.yaml" // its row has no spec-decoding
		p.write(fixed, strings.Replace(p.read(filepath.Join(p.dir, fixed)), speculation, "", 1))
		p.write("bin/srun", srunWithoutPyxis)
		p.write("bin/vllm", simulatedVLLM)
		// These stand for what its "make setup" downloads. The job's Python is the installed one.
		// It asks for health at a node's name, which nothing resolves, so the engine is its proxy.
		for _, name := range []string{"configs/nats-server", "configs/etcd", "bin/tachometer-scraper", "weights/config.json", "image.sqsh"} {
			p.write("srt-slurm/"+name, "")
		}
		p.write("srt-slurm/bin/uv", fmt.Sprintf("#!/bin/sh\n[ $1 = run ] || exit 0\nshift 5\nhttp_proxy=http://127.0.0.1:8000 exec %q \"$@\"\n", clone+"/.venv/bin/python"))
		p.check(os.Symlink(filepath.Join(clone, ".venv"), filepath.Join(p.dir, "srt-slurm/.venv")))
		p.write("srt-slurm/srtslurm.yaml", fmt.Sprintf(`{srtctl_root: %[1]s, default_account: a, default_partition: main, use_segment_sbatch_directive: false,
  model_paths: {weights: %[1]s/weights}, containers: {image: %[1]s/image.sqsh}}`, p.dir+"/srt-slurm"))
		p.write("infersweep.yaml", "pools: {'cluster:box': {executor: slurm, max-jobs: 1, srtctl: {trace: trace.jsonl}}}")
		t.Cleanup(func() {
			if t.Failed() {
				t.Log(p.files("*/*.log"), p.files("*/outputs/*/logs/*.out"))
			}
		})

		r := p.report(0, "run")
		p.states(r, "done 2, done 2")
		p.contains(fmt.Sprint(p.results()), `"simulated": true`, `"golden_acceptance"`, `"engine_metrics"`)
		launches := p.read(p.dir + "/launches")
		if strings.Count(launches, "\n") != 2 || strings.Count(launches, `"synthetic_acceptance_length": 3.39`) != 1 {
			t.Errorf("want two boots, one with the golden length:\n%s", launches)
		}
		tokenizer, _ := filepath.EvalSymlinks(testbed.Tokenizer(t, "gpt2"))
		p.contains(p.read(p.dir+"/mounts"), p.dir+":"+p.dir, tokenizer+":")

		// The simulated engine answers nothing right, so each row's eval is scored and fails the gate.
		master := filepath.Join(p.dir, "configs/test-master.yaml")
		p.write("configs/test-master.yaml", strings.NewReplacer("isl: 32, osl: 8", "isl: 8192, osl: 1024", "[1, 2]", "[64]").Replace(p.read(master)))
		evals := p.report(1, "run", "--evals-only", "--eval-data", testbed.Shared(t, "data", "gsm8k"), "--eval-limit", "2").Evals
		if len(evals.Records) != 2 || len(evals.Records[0].Tasks) != 1 || len(evals.Records[1].Tasks) != 1 || evals.Passed {
			t.Errorf("got %+v", evals)
		}

		p.write(fixed, p.read(filepath.Join(p.dir, fixed))+"\nmisspelt: 1")
		p.contains(p.run(1, "run", "--evals-only", "--dry-run").stderr.String(), "srtctl refuses", "misspelt")
	})
}
