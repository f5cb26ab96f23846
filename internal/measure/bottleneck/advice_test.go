package bottleneck

import (
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
)

type values = map[string]float64

// steady is a point of ten seconds in which each worker always reports the same.
func steady(engine, command string, workers ...values) Evidence {
	e := Evidence{
		Point:  model.Point{Check: model.Check{Verdict: model.Valid}, Metrics: model.Metrics{model.Completed: 100, model.MeanInputTokens: 8000, model.MeanOutputTokens: 1000}},
		Window: telemetry.Window{Start: 0, End: 10},
		Engine: telemetry.Readings{Whole: len(workers) > 0, Ranks: 1, Preset: engine, Figures: values{}},
	}
	for i, worker := range workers {
		for second := range 10 {
			e.Engine.Samples = append(e.Engine.Samples, model.EngineSample{TimeUnix: float64(second + 1), Worker: model.WorkerName("worker", i), Values: worker})
		}
	}
	if command == "" {
		return e
	}
	e.Launch, e.Rerun = &model.Launch{Engine: engine}, []string{"run"}
	for i, line := range strings.Split(command, ";") {
		e.Launch.Processes = append(e.Launch.Processes, model.Process{Role: []string{model.RoleWorker, model.RoleRouter}[i], Command: strings.Fields(line)})
	}
	return e
}

func (e Evidence) with(change func(*Evidence)) Evidence {
	change(&e)
	return e
}

func TestTheAdviceFollowsTheLaunch(t *testing.T) {
	queue := values{"running": 8, "waiting": 24, "kv_usage": 0.1}
	preempting := values{"running": 8, "waiting": 2, "kv_usage": 0.99, "preemptions": 3}
	busy, idle := values{"running": 30, "waiting": 0}, values{"running": 1, "waiting": 0}
	drafts := func(e *Evidence) { e.Engine.Figures["acceptance_length"], e.Point.SpecDecoding = 1.2, "mtp" }
	stalls := func(e *Evidence) {
		e.Point.Metrics["median_itl"], e.Point.Metrics["mean_itl"], e.Point.Metrics[model.MedianTTFT] = 0.01, 0.03, 0.1
	}
	for _, tc := range []struct {
		name string
		Evidence
		want string // the end of the message and the call, or "" for no cause
	}{
		{"any spelling", steady("vllm", "vllm --max_num_seqs=8", queue), "try --max-num-seqs 32|run --vary 'arg.max-num-seqs=8,32' --repeat 3"},
		{"a queue below the limit has another cause", steady("vllm", "vllm --max-num-seqs 64", queue), ""},
		{"a running engine gets a flag, and no call", steady("llama.cpp", "", queue), "the flag to try is --parallel|"},
		{"its queue may be for prefill", steady("vllm", "", values{"running": 100, "waiting": 24}), ""},
		{"a freeze left the queue", steady("vllm", "vllm --max-num-seqs 8", queue).with(func(e *Evidence) { e.Point.Mark(model.Suspect, model.Reason{Code: model.EngineSilent}) }), ""},
		{"freezes made the long steps", steady("vllm", "vllm", busy).with(stalls).with(func(e *Evidence) { e.Point.Notes = []model.Reason{{Code: model.EngineSilent}} }), ""},
		{"a wrapped engine", steady("dynamo-vllm", "vllm --max-num-seqs 8", queue), "arg.max-num-seqs=8,32"},
		{"a renamed flag", steady("dynamo-trt", "trt --max-batch-size 8", queue), "arg.max-batch-size=8,32"},
		{"ranks share SGLang's limit", steady("sglang", "sglang --max-running-requests 16", queue, queue).with(func(e *Evidence) { e.Engine.Ranks = 2 }), "arg.max-running-requests=16,64"},
		{"memory first", steady("vllm", "vllm", preempting), "arg.gpu-memory-utilization=unset,0.95"},
		{"then precision", steady("vllm", "vllm --gpu-memory-utilization 0.96", preempting), "arg.kv-cache-dtype=unset,fp8"},
		{"then no flag", steady("vllm", "vllm --gpu-memory-utilization 0.96 --kv-cache-dtype fp8", preempting), "; give the KV cache more memory|"},
		{"a full cache with no preemption", steady("sglang", "sglang --max-total-tokens 4096", values{"running": 3, "waiting": 5, "kv_usage": 0.8}), "arg.max-total-tokens=4096,8192"},
		{"a key of JSON", steady("vllm", `vllm -sc {"num_speculative_tokens":3}`, idle).with(drafts), "arg.speculative-config.num_speculative_tokens=3,1"},
		{"one draft is the least", steady("sglang", "sglang --speculative-num-steps 1", idle).with(drafts), "spec-decoding=mtp,none"},
		{"an on/off flag", steady("sglang", "sglang", busy).with(stalls), "'arg.enable-mixed-chunk=unset,true' --repeat 3 --maximize interactivity"},
		{"a chunk holds the batch", steady("vllm", "vllm --max-num-seqs 1024 --max-num-batched-tokens 8192", busy).with(stalls), "=8192,1024"},
		{"gaps in doubt", steady("vllm", "vllm", busy).with(stalls).with(func(e *Evidence) { e.Point.Verdict = model.Suspect }), ""},
		{"the router's flag", steady("sglang", "sglang; router --policy cache_aware", busy, idle), "arg.policy=cache_aware,round_robin"},
		{"no router to vary", steady("vllm", "vllm", busy, idle), "; check the router's policy|"},
		{"a slow worker gets no more than others", steady("vllm", "vllm", values{"running": 30, "waiting": 0, "generated_tokens": 9}, values{"running": 1, "waiting": 0, "generated_tokens": 9}), ""},
		{"a worker was not read", steady("vllm", "vllm", preempting).with(func(e *Evidence) { e.Engine.Whole = false }), ""},
		{"a GPU", steady("", "").with(func(e *Evidence) { e.GPU = telemetry.Throttling{Samples: 10, Slowed: 8, ClockMHz: 1200} }), "in 80% of its samples, to 1200 MHz; no flag"},
		{"a variant keeps its other settings", steady("vllm", "vllm --max-num-seqs 8", queue).with(func(e *Evidence) {
			e.Rerun = strings.Fields("run --vary arg.max-num-seqs=8 --vary tp=2")
		}), "|run --vary 'tp=2' --vary 'arg.max-num-seqs=8,32'"},
	} {
		got := ""
		if limit := Diagnose(tc.Evidence).Limit; limit != nil {
			got = limit.Message + "|" + limit.Command
		}
		plain := strings.NewReplacer("'", "")
		if !strings.Contains(plain.Replace(got), plain.Replace(tc.want)) || tc.want == "" && got != "" || strings.Contains(got, "NaN") {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}

func TestEverySentenceNamesOnlyFigures(t *testing.T) {
	known := figures{}.variables()
	for _, r := range rules() {
		for _, match := range placeholder.FindAllStringSubmatch(r.says, -1) {
			if known[match[1]] == nil && match[1] != "role" {
				t.Errorf("%s names %s", r.cause, match[0])
			}
		}
	}
}
