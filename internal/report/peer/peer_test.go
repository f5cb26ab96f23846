package peer

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/infersweep/infersweep/internal/base/stats"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/upstream/dump"
)

// The files in testdata are simulated. The real clients wrote them against
// `infersweep sim --ttft 200ms --tpot 20ms`, whose own logs are the *.sim.jsonl.
// In the *-failed files it failed every sixth request. GuideLLM's lack their bulkiest keys.

var setup = Setup{Hardware: "h200", GPUs: 2, Framework: "vllm", Precision: "fp8", Model: "llama"}

func objectsOf(tb testing.TB, name string) (all []object) {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		tb.Fatal(err)
	}
	items, _, err := dump.Split(data)
	if err != nil {
		tb.Fatal(err)
	}
	for _, item := range items {
		row, err := dump.Decode(item.RawMessage)
		if err != nil {
			tb.Fatal(err)
		}
		all = append(all, object(row))
	}
	return all
}

// edits replaces values by their paths. The first item stands for a list.
type edits map[string]any

func convert(t *testing.T, name string, changes edits, given Setup) (model.Point, error) {
	t.Helper()
	file := objectsOf(t, name)[0]
	for path, value := range changes {
		keys, within := strings.Split(path, "."), file
		for _, key := range keys[:len(keys)-1] {
			within = append(within.objects(key), within.object(key))[0]
		}
		within[keys[len(keys)-1]] = value
	}
	client, ok := ClientOf(file)
	if !ok {
		return model.Point{}, errors.New("no client wrote it")
	}
	points, faults := client.Points(file, given)
	if len(points) == 0 {
		return model.Point{}, errors.Join(faults...)
	}
	return points[0], nil
}

// trueFigures works out a point's figures from the simulated engine's log.
func trueFigures(log []object) model.Metrics {
	var ttft, tpot, e2el []float64
	first, last, in, out := math.Inf(1), 0.0, 0.0, 0.0
	for _, q := range log {
		writes, start := q.list("writes_ns"), q["received_unix_ns"].(float64)/1e9
		a, b := writes[0].(float64)/1e9, writes[len(writes)-1].(float64)/1e9
		ttft, tpot, e2el = append(ttft, a), append(tpot, (b-a)/(q.number("completion_tokens")-1)), append(e2el, b)
		first, last = min(first, start), max(last, start+b)
		in, out = in+q.number("prompt_tokens"), out+q.number("completion_tokens")
	}
	median := func(v []float64) float64 { return stats.Percentile(slices.Sorted(slices.Values(v)), 50) }
	gpuSeconds := (last - first) * float64(setup.GPUs)
	return model.Metrics{
		"median_ttft": median(ttft), "median_tpot": median(tpot), "median_intvty": 1 / median(tpot), "median_e2el": median(e2el),
		model.TotalThroughput: (in + out) / gpuSeconds, model.OutputThroughput: out / gpuSeconds,
	}
}

func TestFiguresAgreeWithTheEnginesLog(t *testing.T) {
	for _, tc := range []struct {
		name, client      string
		warmUps, requests int
		hasITL            bool
	}{
		{"vllm", "vLLM's client", 2, 24, true},
		{"sglang", "SGLang's client", 1, 24, true},
		{"aiperf", "AIPerf", 2, 24, true},
		{"guidellm", "GuideLLM", 0, 12, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			given := setup
			given.Simulated = true
			p, err := convert(t, tc.name+".json", nil, given)
			if err != nil {
				t.Fatal(err)
			}
			for name, want := range trueFigures(objectsOf(t, tc.name+".sim.jsonl")[tc.warmUps:]) {
				t.Logf("%s is %.4g, and %.4g in the log", name, p.Metrics[name], want)
				// The clients' own delays on a crowded machine are in their figures.
				if math.Abs(p.Metrics[name]/want-1) > 0.06 {
					t.Errorf("%s is too far from the log", name)
				}
			}
			if itl, ok := p.Metric("mean_itl"); ok != tc.hasITL || ok && math.Abs(itl-0.020) > 0.001 {
				t.Errorf("mean ITL = %v, %v", itl, ok)
			}
			if p.Workload != model.Lengths(64, 16) || p.Load() != (model.Load{Conc: 4}) || p.Metrics[model.Completed] != float64(tc.requests) {
				t.Errorf("got %s at %s with %v", p.Sequence(), p.Load(), p.Metrics)
			}
			if got, want := curve.NewMember(p).Name(), "H200 vLLM FP8 · measured by "+tc.client+" (simulated)"; got != want {
				t.Errorf("the curve is %q, want %q", got, want)
			}
		})
	}
}

func TestVerdicts(t *testing.T) {
	const cached = "overall_usage_prompt_cache_read_pct.avg"
	for _, tc := range []struct {
		name, file string
		changes    edits
		sequence   string
		sent       int
		want       string
	}{
		{"a clean run", "vllm.json", nil, "", 0, "valid"},
		{"one failure in a hundred", "vllm.json", edits{"completed": 99.0, "num_prompts": 100.0, "total_input_tokens": 6336.0, "total_output_tokens": 1584.0}, "", 0, "suspect requests-failed"},
		{"many failures", "vllm.json", edits{"failed": 4.0}, "", 0, "failed requests-failed"},
		{"broken streams that count as successes", "vllm-failed.json", edits{"request_rate": 8.0}, "64/16", 0, "suspect other-lengths"},
		{"and that no length shows", "vllm-failed.json", edits{"request_rate": 8.0}, "chats", 0, "suspect failures-unknown"},
		{"the wrong lengths", "vllm.json", nil, "1k/1k", 0, "suspect other-lengths"},
		{"slots that stayed empty", "vllm.json", edits{"max_concurrency": 64.0}, "", 0, "suspect few-prompts"},
		{"a rate that was served", "vllm.json", edits{"request_rate": 8.0, "max_concurrency": nil}, "", 0, "valid"},
		{"a rate that was not", "vllm.json", edits{"request_rate": 16.0, "max_concurrency": nil}, "", 0, "suspect rate-not-reached"},
		{"a rate behind a cap", "vllm.json", edits{"request_rate": 8.0}, "", 0, "suspect slot-wait"},
		{"details count failures", "sglang.json", nil, "", 0, "valid"},
		{"a summary does not", "sglang.json", edits{"output_lens": nil}, "", 0, "suspect failures-unknown"},
		{"so the caller does", "sglang.json", edits{"output_lens": nil}, "", 24, "valid"},
		{"and they show", "sglang-failed.json", nil, "", 24, "failed requests-failed rate-not-reached"},
		{"tokens that never came", "sglang.json", edits{"total_output_tokens_retokenized": 100.0}, "", 0, "suspect usage-mismatch"},
		{"cached prompts", "aiperf.json", nil, "", 0, "suspect cache-hits"},
		{"new prompts", "aiperf.json", edits{cached: 0.0}, "", 0, "valid"},
		{"a cancelled run", "aiperf.json", edits{cached: 0.0, "was_cancelled": true}, "", 0, "suspect interrupted"},
		{"broken streams with no length", "aiperf-failed.json", nil, "chats", 0, "failed requests-failed"},
		{"errors", "guidellm-failed.json", nil, "chats", 0, "failed unfinished requests-failed few-prompts"},
		{"requests cut at the end", "guidellm.json", edits{"benchmarks.metrics.request_totals.incomplete": 4.0}, "chats", 0, "suspect unfinished"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			given := setup
			given.Workload, _ = ParseWorkload(tc.sequence)
			given.Requests = tc.sent
			p, err := convert(t, tc.file, tc.changes, given)
			got := string(p.Verdict)
			for _, reason := range p.Reasons {
				got += " " + reason.Code
			}
			if err != nil || got != tc.want {
				t.Errorf("got %q, %v; want %q", got, err, tc.want)
			}
			if _, ok := p.Metric(model.TotalThroughput); ok == (p.Verdict == model.Failed) {
				t.Errorf("a %s point has the figures %v", p.Verdict, p.Metrics)
			}
		})
	}
}

func TestTheCallerMayVouchForWholeStreams(t *testing.T) {
	given := setup
	given.Workload, _ = ParseWorkload("chats")
	given.WholeStreams = true
	p, err := convert(t, "vllm.json", nil, given)
	if err != nil || p.Verdict != model.Valid {
		t.Errorf("got %v, %v", p.Check, err)
	}
}

func TestLoads(t *testing.T) {
	for _, tc := range []struct {
		file    string
		changes edits
		want    string
	}{
		{"vllm.json", edits{"max_concurrency": nil}, "64/16 conc 4"},
		{"vllm.json", edits{"request_rate": 2.5, "burstiness": 0.5}, "64/16@rate-burstiness0.5 2.5 req/s, cap 4"},
		{"sglang-failed.json", nil, "64/16@rate 10 req/s"},
		{"aiperf-failed.json", nil, "64/16@rate 10 req/s"},
		{"aiperf-failed.json", edits{"input_config.phases.type": "constant"}, "64/16@rate-burstiness1000000 10 req/s"},
		{"guidellm-failed.json", edits{"benchmarks.config.strategy.max_concurrency": nil}, "64/16@rate 6 req/s"},
	} {
		p, err := convert(t, tc.file, tc.changes, setup)
		if got := p.Sequence() + " " + p.Load().String(); err != nil || got != tc.want {
			t.Errorf("%s with %v is %q, %v; want %q", tc.file, tc.changes, got, err, tc.want)
		}
	}
}

func TestSharedGapsAreNoITL(t *testing.T) {
	p, err := convert(t, "sglang.json", edits{"accept_length": 2.5}, setup)
	if _, ok := p.Metric("median_itl"); ok || err != nil {
		t.Errorf("got %v, %v", p.Metrics, err)
	}
}

func TestRefusals(t *testing.T) {
	for _, tc := range []struct {
		file    string
		changes edits
		want    string
	}{
		{"vllm.json", edits{"verdict": "valid"}, "no client"},
		{"vllm.json", edits{"ramp_up_strategy": "linear"}, "ramped"},
		{"vllm.json", edits{"failed": "4"}, "failed is not a number"},
		{"vllm.json", edits{"median_tpot_ms": -3.0}, "median_tpot is below zero"},
		{"vllm.json", edits{"duration": -1.0}, "no duration"},
		{"vllm.json", edits{"total_output_tokens": nil}, "generate text"},
		{"vllm-failed.json", nil, "differ in length"},
		{"sglang.json", edits{"request_rate": "trace"}, "trace"},
		{"aiperf.json", edits{"warmup_metrics": nil}, "may be the warm-up"},
		{"aiperf.json", edits{"request_latency.unit": "sec"}, "milliseconds"},
		{"aiperf-failed.json", edits{"input_config.phases.type": "fixed_schedule"}, "no one concurrency"},
		{"guidellm.json", edits{"benchmarks.requests.successful": nil}, "records 0 of the 12"},
		{"guidellm.json", edits{"benchmarks": nil}, "no result"},
	} {
		if _, err := convert(t, tc.file, tc.changes, setup); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%s with %v: got %v, want %q", tc.file, tc.changes, err, tc.want)
		}
	}
}

func FuzzPoints(f *testing.F) {
	for _, name := range []string{"vllm", "vllm-failed", "sglang-failed", "aiperf", "aiperf-failed", "guidellm"} {
		data, err := json.Marshal(objectsOf(f, name+".json")[0])
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, _ := dump.Decode(data)
		client, ok := ClientOf(file)
		if !ok {
			return
		}
		points, faults := client.Points(file, setup)
		if len(points)+len(faults) == 0 {
			t.Error("the file gave neither a point nor a fault")
		}
		for _, p := range points {
			if p.Load() == (model.Load{}) || !strings.HasSuffix(p.Label, client.Name) {
				t.Errorf("got the load %v and the label %q", p.Load(), p.Label)
			}
			for name, v := range p.Metrics {
				if v < 0 || math.IsNaN(v) || math.IsInf(v, 0) {
					t.Errorf("%s = %v", name, v)
				}
			}
		}
	})
}
