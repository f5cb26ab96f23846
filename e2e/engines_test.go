package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/runfolder"
	"github.com/infersweep/infersweep/internal/testbed"
)

// A realEngine is the CPU build of an engine that users run on GPUs.
type realEngine struct {
	name, version string
	// recipe is what the CPU build needs beside the preset.
	recipe  string
	metrics metricNames
	// router is the command of its router.
	router string
}

var realEngines = []realEngine{
	{
		name: "vllm", version: "0.27.1", router: "vllm-router",
		metrics: metricNames{
			prefix: "vllm:", input: "prompt_tokens_total", output: "generation_tokens_total",
			ttft: "time_to_first_token_seconds", tpot: "request_time_per_output_token_seconds", e2el: "e2e_request_latency_seconds",
		},
		recipe: `env: {VLLM_CPU_KVCACHE_SPACE: 1, VLLM_CPU_OMP_THREADS_BIND: nobind, OMP_NUM_THREADS: 1}
args: [--enforce-eager, --dtype=float32]
`,
	},
	{
		name: "sglang", version: "0.5.16", router: "python3 -m sglang_router.launch_router",
		metrics: metricNames{
			prefix: "sglang:", input: "prompt_tokens_total", output: "generation_tokens_total",
			ttft: "time_to_first_token_seconds", tpot: "inter_token_latency_seconds", e2el: "e2e_request_latency_seconds",
		},
		recipe: `env: {SGLANG_USE_CPU_ENGINE: 1, OMP_NUM_THREADS: 1}
args: [--device=cpu, --attention-backend=torch_native, --sampling-backend=pytorch, --max-total-tokens=8192,
  --dtype=float32, --disable-overlap-schedule, --sleep-on-idle]
`,
	},
}

// onRealEngines runs a test for each engine, side by side.
func onRealEngines(t *testing.T, test func(*project, realEngine)) {
	for _, engine := range realEngines {
		t.Run(engine.name, func(t *testing.T) {
			t.Parallel()
			engine.run(t, test)
		})
	}
}

// run gives a test an empty project that has the engine, and a network of its own.
func (e realEngine) run(t *testing.T, test func(*project, realEngine)) {
	env := testbed.Engine(t, e.name)
	testbed.RunIsolated(t, func(t *testing.T) {
		p := newProject(t, env...)
		p.patience = 15 * time.Minute
		test(p, e)
	})
}

// realConfig gives the project the config "smol" on an engine, with more fields for the config and its recipe.
func (p *project) realConfig(engine realEngine, config, recipe string) {
	p.write("infersweep.yaml", "pools: {'cluster:cpu': {executor: local, gpus-per-node: 2}}")
	p.write("configs/runners.yaml", "labels: {'cluster:cpu': [localhost]}\nhardware: {'cluster:cpu': {gpus-per-node: 2, available-cpu-dram-mib: 8000}}")
	p.write("configs/test-master.yaml", fmt.Sprintf(
		"smol: {image: none, model: %s, model-prefix: smollm2, precision: fp32, framework: %s, runner: 'cluster:cpu',\n  %s}",
		testbed.SmallModel, engine.name, config))
	p.write("recipes/smol.yaml", engine.recipe+recipe)
}

// trusted fails the test for a point that is not valid. Only the client's own
// timing may be in doubt, since the engines share its cores.
func (p *project) trusted(point model.Point) {
	p.Helper()
	for _, reason := range point.Reasons {
		if !strings.HasPrefix(reason.Code, "client-") {
			p.Errorf("conc %d is %s: %+v", point.Conc, point.Verdict, reason)
		}
	}
	if point.Verdict == model.Failed || point.Simulated {
		p.Errorf("conc %d is not a real measurement: %+v", point.Conc, point)
	}
}

func TestCPUBuildsGoTheWholeWay(t *testing.T) {
	onRealEngines(t, func(p *project, engine realEngine) {
		p.run(0, "init", "--engine", engine.name, "--model", testbed.SmallModel)
		// The starter's third point would double the test's time.
		r := p.report(0, "run", "--conc", "1", "2")
		p.states(r, "done 2")
		for _, point := range r.Points {
			p.trusted(point)
			p.contains(point.EngineVersion, engine.version)
			if seen := point.Diagnosis.Figures; seen["workers"] != 1 || seen["peak_running"] > float64(point.Conc) {
				p.Errorf("at conc %d the engine's samples say %v", point.Conc, seen)
			}
			in, _ := point.Metric("mean_input_tokens")
			out, _ := point.Metric("mean_output_tokens")
			if in < 0.8*float64(point.ISL) || in > float64(point.ISL) || out < 0.8*float64(point.OSL) || out > float64(point.OSL) {
				p.Errorf("%v tokens in and %v out, for a row of %d and %d", in, out, point.ISL, point.OSL)
			}
			throughput, _ := point.Metric("tput_per_gpu")
			interactivity, _ := point.Metric("median_intvty")
			p.Logf("conc %d: %.1f tokens/s, %.1f for each user, %s", point.Conc, throughput, interactivity, point.Verdict)
		}

		_, url := p.serve("serve")
		var rows []struct{ Framework string }
		p.check(json.Unmarshal([]byte(p.get(url+"/api/v1/benchmarks?model="+r.Points[0].ModelPrefix)), &rows))
		if len(rows) != 2 || rows[0].Framework != engine.name {
			p.Errorf("the API has %+v", rows)
		}
	})
}

// writeGrowingTrace writes a session whose every turn adds one block to the prompt before.
func (p *project) writeGrowingTrace(name string) {
	const turns, blockSize = 8, 128
	var requests []string
	ids := "0"
	for i := range turns {
		ids += fmt.Sprint(",", i+1)
		requests = append(requests, fmt.Sprintf(`{"type":"n","model":"m","t":%g,"in":%d,"out":8,"hash_ids":[%s]}`, float64(i)/100, blockSize*(i+2), ids))
	}
	p.write(name, fmt.Sprintf(`{"id":"a","models":["m"],"block_size":%d,"requests":[%s]}`, blockSize, strings.Join(requests, ",")))
}

func TestCPUBuildsReplayAnAgenticRow(t *testing.T) {
	onRealEngines(t, func(p *project, engine realEngine) {
		p.realConfig(engine, "multinode: false, scenarios: {agentic-coding: [{search-space: [{tp: 1, kv-offloading: none, conc-list: [1]}]}]}",
			"replay: {trace: trace.jsonl, duration: 25s, warmup-requests: 1}")
		p.writeGrowingTrace("trace.jsonl")
		r := p.report(0, "run")
		p.states(r, "done 1")
		point := r.Points[0]
		p.trusted(point)
		measured, _ := point.Metric("measured_cache_hit_rate")
		theory, _ := point.Metric("theoretical_cache_hit_rate")
		p.Logf("the engine reports a hit rate of %.3f, and the trace allows %.3f", measured, theory)
		// vLLM reuses whole blocks of 128 tokens on a CPU, which costs up to one of them a turn.
		if theory < 0.5 || measured < theory-0.2 || measured > theory+0.05 {
			p.Errorf("the hit rate is %v, for %v in theory", measured, theory)
		}
		if capacity, _ := point.Metric("kv_cache_pool_tokens"); capacity < 8192 {
			p.Errorf("the KV cache holds %v tokens", capacity)
		}
	})
}

func TestCPUBuildsAnswerALimitedEval(t *testing.T) {
	data := testbed.Shared(t, "data", "gsm8k")
	onRealEngines(t, func(p *project, engine realEngine) {
		p.realConfig(engine, "multinode: false, scenarios: {fixed-seq-len: [{isl: 64, osl: 16, search-space: [{tp: 1, conc-list: [2]}]}]}",
			"eval: {context: 4096, max-tokens: 48}")
		// A model this small cannot meet the floor, so the run fails its gate.
		r := p.report(1, "run", "--evals-only", "--eval-data", data, "--eval-limit", "3")
		p.states(r, "done 1")
		samples, _ := filepath.Glob(filepath.Join(p.dir, runfolder.RunsDir, "*", "jobs", "*", "eval-*", "samples_gsm8k_*.jsonl"))
		if len(samples) != 1 {
			p.Fatalf("the files of samples are %v", samples)
		}
		answers := map[int]string{}
		for line := range strings.Lines(p.read(samples[0])) {
			var sample struct {
				ID      int        `json:"doc_id"`
				Replies [][]string `json:"resps"`
			}
			p.check(json.Unmarshal([]byte(line), &sample))
			answers[sample.ID] = sample.Replies[0][0]
		}
		// The first question is about Janet.
		if len(answers) != 3 || !strings.Contains(answers[0], "Janet") {
			p.Errorf("the answers are %v", answers)
		}
		p.contains(fmt.Sprint(p.files("*/eval-*/eval.json")), `"verdict": "suspect"`, "below-floor")
	})
}

func TestCPUBuildsShareTheLoadBehindARouter(t *testing.T) {
	onRealEngines(t, func(p *project, engine realEngine) {
		p.realConfig(engine, "scenarios: {fixed-seq-len: [{isl: 64, osl: 16, search-space: [{workers: 2, tp: 1, conc-list: [2]}]}]}", "")
		r := p.report(0, "run")
		p.states(r, "done 1")
		point := r.Points[0]
		p.trusted(point)
		if completed, _ := point.Metric("completed"); completed != 20 || point.GPUs != 2 {
			p.Errorf("%v requests on %d devices", completed, point.GPUs)
		}
		logs := p.files("*/worker[0-9].log")
		if len(logs) != 2 {
			p.Fatalf("%d workers have a log", len(logs))
		}
		for path, log := range logs {
			// The 4 warm-ups and 20 requests are dealt in turn.
			if served := strings.Count(log, `"POST /v1/completions HTTP/1.1" 200`); served < 12 {
				p.Errorf("%s served %d requests", filepath.Base(path), served)
			}
		}
	})
}
