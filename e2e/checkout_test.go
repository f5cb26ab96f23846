package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed"
)

// rawFile is a shell function that prints a result as upstream's client would,
// given its concurrency, its completed requests of 100, and their output tokens.
const rawFile = `raw() { echo '{"model_id": "m", "max_concurrency": '$1', "num_prompts": 100, "completed": '$2', "duration": 4, "total_output_tokens": '$3',
"benchmark_start_time_unix": 1787286001, "benchmark_end_time_unix": 1787286005, "total_input_tokens": 3200,
"total_token_throughput": 1000, "output_throughput": 200, "mean_tpot_ms": 20}'; }
`

// upstreamConfig makes the project a checkout of upstream with one config.
func (p *project) upstreamConfig(framework, item string) {
	p.Helper()
	p.add("key", item, "")
	p.write("configs/test-master.yaml", strings.NewReplacer("image: none", "image: "+testbed.Image, "framework: sim", "framework: "+framework).Replace(p.configs))
	p.write("benchmarks/benchmark_lib.sh", rawFile)
	p.check(os.RemoveAll(filepath.Join(p.dir, "recipes")))
}

// verdicts sums up a run's points: "1 valid, 2 failed no-result".
func (p *project) verdicts(points []model.Point, want string) {
	p.Helper()
	var got []string
	for _, r := range points {
		text := fmt.Sprint(r.Conc, " ", r.Verdict)
		for _, reason := range r.Reasons {
			text += " " + reason.Code
		}
		if _, hasSpeed := r.Metric("tput_per_gpu"); hasSpeed == (r.Verdict == model.Failed) {
			p.Errorf("point %s has the figures %v", text, r.Metrics)
		}
		got = append(got, text)
	}
	if strings.Join(got, ", ") != want {
		p.Fatalf("points are %q, want %q", got, want)
	}
}

const script = "benchmarks/single_node/fixed_seq_len/key_fp8_box.sh"

func TestAScriptIsRefusedBeforeAnythingStarts(t *testing.T) {
	parallel(t)
	p := newProject(t)
	p.upstreamConfig("vllm", "tp: 1, conc-list: [1, 2, 3]")
	p.write("infersweep.yaml", "pools: {box: {executor: local, gpus-per-node: 1}}")
	if out := p.run(1, "run", "--dry-run").stderr.String(); strings.Count(out, "[no-script]") != 1 || !strings.Contains(out, "(3 points)") {
		t.Errorf("want one fault for three points:\n%s", out)
	}
	p.write(script, "touch ran")
	p.contains(p.run(1, "run").stderr.String(), "[no-container]", `give pool "box" a container`)
	if _, err := os.Stat(filepath.Join(p.dir, "ran")); err == nil {
		t.Error("the script ran outside a container")
	}
}

func TestAScriptRunsUnchangedInAContainer(t *testing.T) {
	testbed.Slow(t)
	const token = "hf_abcdefghijklmnopqrstuvwxyz"
	p := newProject(t, testbed.Podman(t), "HF_TOKEN="+token, "HF_HUB_CACHE="+t.TempDir())
	p.upstreamConfig("vllm", "tp: 2, conc-list: [1, 2, 3, 4]")
	p.write("infersweep.yaml", "pools: {box: {executor: local, gpus-per-node: 2, container: podman, fetch: false}}")
	p.write(script, `. "$(dirname "$0")/../../benchmark_lib.sh"
echo "tp $TP, token $HF_TOKEN" > /workspace/server.log
echo timestamp,gpu,socket_power > gpu_metrics.csv
for s in 0 1 2 3 4 5 6; do for gpu in 0 1; do echo 178728600$s,$gpu,500; done; done >> gpu_metrics.csv
case $CONC in
1) raw 1 100 800 > $RESULT_FILENAME.json ;;
2) raw 2 90 720 > $RESULT_FILENAME.json ;;
3) raw 3 100 100 > $RESULT_FILENAME.json; exit 3 ;;
4) echo the engine ran out of memory ;;
esac`)
	r := p.report(1, "run")
	p.states(r, "done 1, failed 0, done 1, failed 0")
	p.verdicts(r.Points, "1 valid, 2 failed requests-failed, 3 suspect wrong-length script-failed")
	p.contains(r.Jobs[3].Cause.Message+strings.Join(r.Jobs[3].LogTail, "\n"), "left no result", "ran out of memory")
	speed, _ := r.Points[0].Metric("tput_per_gpu")
	if watts, _ := r.Points[0].Metric("avg_power_w"); speed != 500 || watts != 500 || r.Points[0].ImageDigest == "" || r.Points[0].Launch.Processes[0].Env["TP"] != "2" {
		t.Errorf("got %+v", r.Points[0])
	}
	if logs := fmt.Sprint(p.files("*/server.log")); strings.Count(logs, "tp 2, token ") != 4 || strings.Contains(logs, token) || len(p.files("*/workspace/*")) > 0 {
		t.Errorf("want four logs without the token, and no workspace: %s", logs)
	}

	// A resume runs the corrected script for every point, since the script is part of each.
	p.write(script, `. "$(dirname "$0")/../../benchmark_lib.sh"; raw $CONC 100 800 > $RESULT_FILENAME.json`)
	p.states(p.report(0, "run", "--resume", "latest"), "done 1, done 1, done 1, done 1")
	p.write(script, "echo hanging; sleep 600")
	p.contains(p.report(1, "run", "--conc", "1", "--boot-timeout", "1s").Jobs[0].Cause.Code, "never-ready")
	p.write(script, `mkdir www; touch www/health; httpd -f -p 127.0.0.1:$PORT -h www`)
	p.contains(p.report(1, "run", "--conc", "1", "--point-timeout", "1s").Jobs[0].Cause.Code, "point-timeout")
}

func TestAScriptsEvalIsGated(t *testing.T) {
	parallel(t)
	p := newProject(t, testbed.Podman(t), "HF_HUB_CACHE="+t.TempDir())
	p.upstreamConfig("vllm", "tp: 1, conc-list: [64]")
	p.write("configs/test-master.yaml", strings.Replace(p.read(filepath.Join(p.dir, "configs/test-master.yaml")), "isl: 32, osl: 8", "isl: 8192, osl: 1024", 1))
	p.write("infersweep.yaml", "pools: {box: {executor: local, gpus-per-node: 1, container: podman, fetch: false}}")
	for score, status := range map[string]int{"0.97": 0, "0.10": 1} {
		p.write(script, `[ $RUN_EVAL$EVAL_ONLY = truetrue ] && echo '{"lm_eval_version": "0.4.9", "n-samples": {"gsm8k": {"original": 1319, "effective": 1319}},
"results": {"gsm8k": {"exact_match,strict-match": `+score+`}}}' > results_1.json`)
		if r := p.report(status, "run", "--evals-only"); len(r.Evals.Records) != 1 || r.Evals.Passed != (status == 0) {
			t.Errorf("a score of %s gave %+v", score, r.Evals)
		}
	}
	p.write(script, "true")
	p.contains(p.report(1, "run", "--evals-only").Jobs[0].Cause.Message, "left no results*.json")
}

// standInSrtctl submits a job that measures until it comes to a concurrency for
// which the project has a file named die-C or hang-C.
const standInSrtctl = `#!/bin/sh
[ "$1 $2 $4" = "apply -f -o" ] || exit 2
[ -e ../refuse ] && { echo "Error: model path not found"; exit 1; }
concs=$(sed -n 's/.*"concurrencies": "\(.*\)".*/\1/p' "$3" | tr x ' ')
echo "$concs" >> ../asked
id=$(sbatch --parsable <<END
#!/bin/sh
#SBATCH --job-name=its-own --nodes=2 --output=/dev/null
. ../benchmarks/benchmark_lib.sh
logs="$5/\$SLURM_JOB_ID/logs"
mkdir -p "\$logs/sa-bench_isl_32_osl_8"
for c in $concs; do
	[ -e ../die-\$c ] && { echo a worker crashed > "\$logs/sweep_\$SLURM_JOB_ID.log"; exit 1; }
	[ -e ../hang-\$c ] && { touch ../hanging; sleep 600; exit 1; }
	raw \$c 100 800 > "\$logs/sa-bench_isl_32_osl_8/results_concurrency_\${c}_gpus_\$((\$c / 8 * 2 + 8))_ctx_4_gen_\$((\$c / 8 * 2 + 4)).json"
done
END
)
echo "✅ Job $id submitted!"
`

func TestSrtctlWithUpstreamsClient(t *testing.T) {
	parallel(t)
	bin := t.TempDir()
	p := newProject(t, testbed.Slurm(t), "PATH="+bin+":"+os.Getenv("PATH"))
	p.upstreamConfig("dynamo-trt", `conc-list: [1, 2, 4, 8], decode: {num-worker: 1, tp: 4, ep: 1, dp-attn: false},
  prefill: {num-worker: 1, tp: 4, ep: 1, dp-attn: false, additional-settings: [CONFIG_FILE=recipes/r.yaml]}`)
	p.write("infersweep.yaml", "pools: {box: {executor: slurm, srtctl: {client: upstream}}}")
	p.write("srt-slurm/recipes/r.yaml", "{resources: {prefill_nodes: 1, decode_nodes: 1, gpus_per_node: 4}, benchmark: {type: sa-bench, isl: 32, osl: 8, concurrencies: '64'}}")
	p.contains(p.run(1, "run", "--dry-run").stderr.String(), "srtctl, which is not on the PATH")
	p.check(os.WriteFile(filepath.Join(bin, "srtctl"), []byte(standInSrtctl), 0o755))
	remove := func(name string) { p.check(os.Remove(filepath.Join(p.dir, name))) }

	p.write("refuse", "")
	p.contains(p.report(1, "run").Jobs[0].Cause.Message, "srtctl submitted no job", "model path not found")
	remove("refuse")

	// A cancel ends the job, and no other, and keeps the point that was finished.
	p.write("hang-2", "")
	run := p.start("infersweep", "run", "--resume", "latest")
	p.await("the second point", func() bool { _, err := os.Stat(filepath.Join(p.dir, "hanging")); return err == nil })
	other := strings.TrimSpace(p.wait(p.start("sbatch", "--parsable", "--hold", "--job-name=its-own", "--wrap=true"), 0).stdout.String())
	run.interrupt()
	p.wait(run, 1)
	if !slices.Equal(p.queue(), []string{other}) {
		t.Errorf("the queue holds %v, want only %s", p.queue(), other)
	}
	p.wait(p.start("scancel", other), 0)
	p.states(p.report(0, "runs", "show"), "interrupted 1")
	remove("hang-2")

	p.write("die-4", "")
	r := p.report(1, "run", "--resume", "latest")
	p.verdicts(r.Points, "1 valid, 2 valid, 4 failed no-result, 8 failed no-result")
	p.contains(strings.Join(r.Jobs[0].LogTail, "\n"), "a worker crashed")
	remove("die-4")

	r = p.report(0, "run", "--resume", "latest")
	p.verdicts(r.Points, "1 valid, 2 valid, 4 valid, 8 suspect wrong-topology")
	if speed, _ := r.Points[3].Metric("tput_per_gpu"); speed != 100 {
		t.Errorf("1000 tokens a second on the 10 GPUs that ran gave %g", speed)
	}
	if asked := p.read(filepath.Join(p.dir, "asked")); asked != "1 2 4 8\n2 4 8\n4 8\n" {
		t.Errorf("srtctl was asked for %q", asked)
	}
}

func TestTheDisaggregatedExamplesPlan(t *testing.T) {
	parallel(t)
	for engine, router := range map[string]string{"vllm": "vllm-router", "sglang": "sglang_router.launch_router"} {
		bin := t.TempDir()
		p := newProject(t, "PATH="+bin+":"+os.Getenv("PATH"), "HF_HUB_OFFLINE=1")
		p.check(os.WriteFile(filepath.Join(bin, "sinfo"), []byte("#!/bin/sh\nfor n in 1 2 3 4; do echo \"main*|n$n|infinite|gpu:8\"; done"), 0o755))
		p.check(os.CopyFS(p.dir, os.DirFS("../examples/"+engine+"-disagg")))
		p.run(0, "validate")
		// The check of the weights would ask the Hub.
		p.write("infersweep.yaml", strings.Replace(p.read(filepath.Join(p.dir, "infersweep.yaml")), "executor:", "fetch: false, executor:", 1))
		var plan struct{ Jobs []struct{ Nodes int } }
		out := p.run(0, "run", "--dry-run", "--format", "json").stdout.String()
		p.check(json.Unmarshal([]byte(out), &plan))
		if fmt.Sprint(plan.Jobs) != "[{2} {4}]" || !strings.Contains(out, router) {
			t.Errorf("%s: want jobs of 2 and 4 nodes behind %s:\n%s", engine, router, out)
		}
	}
}
