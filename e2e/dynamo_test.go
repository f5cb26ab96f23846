package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/testbed"
)

// Dynamo's frontend is the real one. Its mockers stand in for a prefill and a decode worker.
func TestCPUBuildOfDynamoAgreesWithOurFigures(t *testing.T) {
	dynamo := realEngine{name: "dynamo", metrics: metricNames{
		prefix: "dynamo_frontend_", input: "input_sequence_tokens", output: "output_tokens_total",
		ttft: "time_to_first_token_seconds", tpot: "inter_token_latency_seconds", e2el: "request_duration_seconds",
	}}
	dynamo.run(t, func(p *project, engine realEngine) {
		p.env = append(p.env, "DYN_FILE_KV="+p.TempDir())
		for _, plane := range []string{"TCP_RPC", "TCP_RESPONSE_STREAM", "EVENT_PLANE", "SYSTEM"} {
			p.env = append(p.env, "DYN_"+plane+"_HOST=127.0.0.1")
		}
		snapshots, _ := filepath.Glob(filepath.Join(testbed.EnginesDir(p), "hub", "models--*", "snapshots", "*"))
		if len(snapshots) != 1 {
			p.Fatalf("the model's folders are %v", snapshots)
		}
		var workers []string
		for _, role := range []string{"prefill", "decode"} {
			// A tenth of the mocker's own speed makes the times long enough to compare.
			workers = append(workers, p.listen("/metrics", nil, []string{"DYN_SYSTEM_PORT=${port}", "python", "-m", "dynamo.mocker", "--discovery-backend=file",
				"--model-path", snapshots[0], "--model-name", testbed.SmallModel, "--disaggregation-mode", role, "--speedup-ratio=0.1", "--max-model-len=8192"}))
		}
		url := p.listen("/v1/models", nil, strings.Fields("python -m dynamo.frontend --discovery-backend=file --http-host ${host} --http-port ${port}"))
		p.await("the frontend to find the model", func() bool { return strings.Contains(p.get(url+"/v1/models"), testbed.SmallModel) })

		judge{p, engine, url}.judgeBothRoutes()

		out := p.run(0, "bench", "--base-url", url, "--model", testbed.SmallModel, "--num-prompts", "4", "--random-input-len", "32", "--random-output-len", "4", "--format", "json")
		var told model.Check
		p.check(json.Unmarshal([]byte(out.stdout.String()), &told))
		if !told.Simulated {
			p.Errorf("mockers that state a context passed for real workers")
		}

		const judged = 32 // the requests of both routes
		counter := regexp.MustCompile(`(?m)^dynamo_component_requests_total\{.*dynamo_endpoint="generate".*\} (\d+)$`)
		for _, worker := range workers {
			served := 0
			for _, match := range counter.FindAllStringSubmatch(p.get(worker+"/metrics"), -1) {
				n, err := strconv.Atoi(match[1])
				p.check(err)
				served += n
			}
			if served < judged {
				p.Errorf("the worker at %s served %d requests", worker, served)
			}
		}
	})
}

// onDynamo runs a test in a project that has Dynamo, and a network of its own.
func onDynamo(t *testing.T, test func(*project)) {
	realEngine{name: "dynamo"}.run(t, func(p *project, _ realEngine) { test(p) })
}

// mockerConfig gives the project one config on Dynamo's mockers, with more fields and these items.
func (p *project) mockerConfig(fields, items string) {
	p.write("configs/runners.yaml", "labels: {box: [localhost]}")
	p.write("configs/test-master.yaml", fmt.Sprintf(`smol: {image: none, model: %s, model-prefix: smollm2, precision: bf16, framework: dynamo-mocker, runner: box, %s
  scenarios: {fixed-seq-len: [{isl: 64, osl: 8, search-space: [%s]}]}}`, testbed.SmallModel, fields, items))
}

// runRoles measures two points on a prefill mocker and two decode mockers of this
// size, and checks that both roles served every request.
func (p *project) runRoles(tp int) model.Point {
	p.mockerConfig("multinode: true, disagg: true, kv-p2p-transfer: nixl,", fmt.Sprintf(
		"{conc-list: [1, 2], prefill: {num-worker: 1, tp: %d, ep: 1, dp-attn: false}, decode: {num-worker: 2, tp: %[1]d, ep: 1, dp-attn: false}}", tp))
	r := p.report(0, "run")
	p.states(r, "done 2")
	for _, point := range r.Points {
		sent := float64(10 * point.Conc)
		completed, _ := point.Metric(model.Completed)
		if completed != sent || point.EngineMetrics["prefill_requests"] != sent || point.EngineMetrics["decode_requests"] != sent {
			p.Errorf("of %v requests, %v were completed, and the roles counted %v", sent, completed, point.EngineMetrics)
		}
		if !point.Simulated || point.GPUs != 3*tp {
			p.Errorf("the record is %+v", point)
		}
	}
	return r.Points[0]
}

func TestCPUBuildOfDynamoHasRolesOnOneMachine(t *testing.T) {
	onDynamo(t, func(p *project) {
		p.runRoles(1)
		if logs := p.files("*/discovery.log"); len(logs) > 0 {
			p.Errorf("one machine needs no etcd: %v", logs)
		}
	})
}

func TestCPUBuildOfDynamoHasRolesOnSlurm(t *testing.T) {
	testbed.Program(t, "etcd")
	onDynamo(t, func(p *project) {
		// Slurm resolves no address at all in a network that has only 127.0.0.1.
		p.wait(p.start(testbed.Program(p, "ip"), "address", "replace", "127.0.0.2/8", "dev", "lo"), 0)
		p.env = append(p.env, testbed.Slurm(p.TB))
		p.write("infersweep.yaml", "pools: {box: {executor: slurm}}")
		p.contains(fmt.Sprint(p.runRoles(8).Launch.Processes), "DYN_DISCOVERY_BACKEND:etcd")
	})
}

func TestCPUBuildOfDynamoWaitsForItsLastPlainWorker(t *testing.T) {
	onDynamo(t, func(p *project) {
		p.mockerConfig("", "{workers: 2, tp: 1, conc-list: [2]}")
		// The worker that starts second takes its time.
		p.write("mocker", "#!/bin/sh\nmkdir first || late=--startup-time=3\nexec python3 -m dynamo.mocker \"$@\" $late")
		p.write("recipes/smol.yaml", "command: [./mocker]")
		r := p.report(0, "run")
		p.states(r, "done 1")
		logs := p.files("*/worker[0-9].log")
		if len(logs) != 2 || !r.Simulated {
			p.Fatalf("%d workers have a log, and the run is %+v", len(logs), r)
		}
		for path, log := range logs {
			// The 4 warm-ups and 20 requests are dealt in turn.
			if served := strings.Count(log, "request completed"); served < 12 {
				p.Errorf("%s served %d requests", filepath.Base(path), served)
			}
		}
	})
}
