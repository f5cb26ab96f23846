package e2e

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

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
				"--model-path", snapshots[0], "--model-name", testbed.SmallModel, "--disaggregation-mode", role, "--speedup-ratio=0.1"}))
		}
		url := p.listen("/v1/models", nil, strings.Fields("python -m dynamo.frontend --discovery-backend=file --http-host ${host} --http-port ${port}"))
		p.await("the frontend to find the model", func() bool { return strings.Contains(p.get(url+"/v1/models"), testbed.SmallModel) })

		judge{p, engine, url}.judgeBothRoutes()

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
