package repro

import (
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/infersweep/infersweep/internal/run/sweep"
	"github.com/infersweep/infersweep/internal/testbed/sweeptest"
)

func TestALaunchStandsAlone(t *testing.T) {
	t.Setenv("HF_TOKEN", "hunter2")
	for name, c := range map[string]struct {
		sweeptest.Config
		want []string
	}{
		"a container": {
			sweeptest.Config{Framework: "vllm", Container: "apptainer", Image: "nvcr.io#v:1", Item: "tp: 2, conc-list: [4]",
				Recipe: "secrets: [HF_TOKEN]\nlabel: \"a\\ntouch x\"\nenv: {A: \"it's $(id)\"}\nbench: {extra-body: {top_k: 1}, use-chat-template: true}"},
			[]string{
				`docker run --rm --network=host --ipc=host --gpus=all '--env=A=it'\''s $(id)' --env=CUDA_VISIBLE_DEVICES=0,1 `, "--env=HF_TOKEN ",
				"--entrypoint vllm nvcr.io/v:1 serve m --host 127.0.0.1 --port 9000 --tensor-parallel-size 2 ",
				`--use-chat-template --salt 100_10-conc4 --max-concurrency 4 --num-prompts 40 --num-warmups 8 --ignore-eos --extra-body '{"top_k":1}'`,
			},
		},
		"a file of options": {
			sweeptest.Config{Framework: "trt"},
			[]string{`{"enable_block_reuse": false}}' > worker0.options.yaml`, "--extra_llm_api_options worker0.options.yaml"},
		},
		"workers behind a router": {
			sweeptest.Config{Framework: "vllm", Item: "conc-list: [4], prefill: {num-worker: 1, tp: 2, ep: 1, dp-attn: false}, decode: {num-worker: 1, tp: 2, ep: 1, dp-attn: false}"},
			[]string{"CUDA_VISIBLE_DEVICES=2,3 ", "--prefill http://127.0.0.1:9000 --decode http://127.0.0.1:9002", "bench --base-url http://127.0.0.1:9004 "},
		},
	} {
		script := Script([]Repro{newRepro(c.Job(t, sweep.Variant{}), 9000)})
		for _, want := range c.want {
			if !strings.Contains(script, want) {
				t.Errorf("%s: no %s in\n%s", name, want, script)
			}
		}
		_, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(script), name)
		if err != nil || strings.Contains(script, "${") || strings.Contains(script, "hunter2") || strings.Contains(script, "\ntouch") {
			t.Errorf("%s: %v in\n%s", name, err, script)
		}
	}
}

func TestAnOlderJobsCredentialsComeFromTheShell(t *testing.T) {
	job := sweeptest.Config{Framework: "vllm"}.Job(t, sweep.Variant{})
	p := &job.Launch.Processes[0]
	p.Env = map[string]string{"PGPASSWORD": "older1", "CACHE_URL": "redis://:older2@cache", "FAST": "1"}
	p.Command = append(p.Command, "--api-key", "older3")
	job, err := withoutCredentials(job)
	script := Script([]Repro{newRepro(job, 9000)})
	if err != nil || strings.Contains(script, "older") || !strings.Contains(script, "From your shell: CACHE_URL PGPASSWORD") || !strings.Contains(script, "FAST=1") {
		t.Errorf("%v in\n%s", err, script)
	}
}
