package curve_test

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/reporttest"
)

var record = reporttest.Record

func TestFrontier(t *testing.T) {
	quick, dense := record(4, 90, 200), record(64, 30, 1500)
	noSpeed := record(8, 1, 9000, func(r *model.Point) { delete(r.Metrics, "median_intvty") })
	for _, tc := range []struct {
		name string
		in   []model.Point
		want []int
	}{
		{"a trade-off keeps both", []model.Point{quick, dense}, []int{1, 0}},
		{"worse on both axes is dropped", []model.Point{dense, record(128, 12, 1400)}, []int{0}},
		{"of twins the first stays", []model.Point{quick, quick}, []int{0}},
		{"a suspect point hides nothing", []model.Point{quick, record(8, 400, 9000, reporttest.Suspect)}, []int{0}},
		{"a failed point hides nothing", []model.Point{quick, record(8, 400, 9000, reporttest.Failed)}, []int{0}},
		{"a missing value is not zero", []model.Point{noSpeed, quick}, []int{1}},
		{"a value that is not finite is missing", []model.Point{record(1, math.Inf(1), 9), record(2, math.NaN(), 9), quick}, []int{2}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var points []curve.Member
			for _, r := range tc.in {
				points = append(points, curve.NewMember(r))
			}
			if diff := cmp.Diff(tc.want, curve.Frontier(points, model.MedianInteractivity, model.TotalThroughput)); diff != "" {
				t.Errorf("Frontier (-want +got):\n%s", diff)
			}
		})
	}
}

func TestFrontierIsThePointsThatNoneDominates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := xMetric[rapid.IntRange(0, 1).Draw(t, "x")]
		y := yMetric[rapid.IntRange(0, 1).Draw(t, "y")]
		var points []curve.Member
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 35), 0, 12).Draw(t, "cells") {
			points = append(points, at(float64(1+n/6), float64(1+n%6)))
		}
		asGood := func(a, b curve.Member, on string) bool {
			av, bv := a.Metrics[on], b.Metrics[on]
			return av == bv || av < bv == (on == xMetric[1] || on == yMetric[1])
		}
		frontier := curve.Frontier(points, x, y)
		for i, p := range points {
			beaten := false
			for j, q := range points {
				twin := asGood(p, q, x) && asGood(p, q, y)
				beaten = beaten || asGood(q, p, x) && asGood(q, p, y) && (!twin || j < i)
			}
			if slices.Contains(frontier, i) == beaten {
				t.Fatalf("point %d: beaten is %v, and the frontier is %v", i, beaten, frontier)
			}
		}
	})
}

// Of each pair, the first is better when higher and the second when lower.
var (
	xMetric = [2]string{model.MedianInteractivity, "median_ttft"}
	yMetric = [2]string{model.TotalThroughput, model.JoulesPerTotalToken}
)

func at(x, y float64) curve.Member {
	return curve.Row{Verdict: model.Valid, Metrics: model.Metrics{xMetric[0]: x, xMetric[1]: x, yMetric[0]: y, yMetric[1]: y}}.Member()
}

func TestRecordsFallOnCurves(t *testing.T) {
	got := map[string]int{}
	points := []model.Point{
		record(4, 90, 200),
		record(4, 95, 210, func(r *model.Point) { r.ConfigKey = "another-recipe" }),
		record(4, 70, 300, func(r *model.Point) { r.TP, r.GPUs, r.Runner = 4, 4, "cluster:B200-nv" }),
		record(8, 80, 350, reporttest.Suspect),
		record(16, 60, 500, reporttest.Failed),
		record(32, 0, 0),
		record(4, 90, 200, func(r *model.Point) { r.Simulated = true }),
		record(4, 90, 200, func(r *model.Point) { r.Label = "nightly" }),
		record(4, 90, 200, func(r *model.Point) { r.Framework, r.Precision, r.SpecDecoding = "TRTLLM", "nvfp4", "MTP" }),
		record(4, 90, 200, func(r *model.Point) { r.Runner = "h100" }, reporttest.Failed),
	}
	for _, c := range curve.Group(points) {
		got[c.Series()+": "+c.Name()] = len(c.Points)
	}
	want := map[string]int{
		"b200_sglang: B200 SGLang FP8":             4,
		"b200_sglang: B200 SGLang FP8 (simulated)": 1,
		"b200_sglang: B200 SGLang FP8 · nightly":   1,
		"b200_trt_mtp: B200 TensorRT-LLM FP4 MTP":  1,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("points of each curve (-want +got):\n%s", diff)
	}
}

func TestRunnerLabelsBecomeAccelerators(t *testing.T) {
	for label, want := range map[string]string{
		"cluster:b300-nv": "b300", "B200-TRT": "b200", "mi355x_0": "mi355x", "h100-pcie": "h100-pcie", "rtx6000pro": "rtx6000pro",
		"rtx-4090": "rtx-4090", "my-laptop": "my-laptop", "local": "local",
	} {
		if got := curve.NewMember(model.Point{Identity: model.Identity{Runner: label}}).Hardware; got != want {
			t.Errorf("hardware of %q is %q, want %q", label, got, want)
		}
	}
}

func TestModelsAreFoundByPrefixOrPath(t *testing.T) {
	for _, tc := range []struct{ prefix, path, want string }{
		{"gptoss-fp4", "", "gptoss120b"},
		{"DSV4Pro-nvfp4", "", "dsv4"},
		{"qwen3-fp8-8b", "", "qwen3-8b"},
		{"qwen3.5-fp8-35b", "", "qwen3.5-35b"},
		{"", "amd/Llama-3.3-70B-Instruct-FP8-KV", "llama70b"},
		{"", "deepseek-ai/DeepSeek-R1-0528-Qwen3-8B", "deepseek-ai/deepseek-r1-0528-qwen3-8b"},
		{"", "zai-org/GLM-5-Air", "zai-org/glm-5-air"},
		{"TinyLlama", "deepseek-ai/DeepSeek-R1", "tinyllama"},
		{"", "nvidia/DeepSeek-R1-0528-FP4", "dsr1"},
		{"", "zai-org/GLM-5.1-FP8", "glm5.1"},
		{"", "deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", "deepseek-ai/deepseek-r1-distill-qwen-7b"},
		{"", "org/Unheard-Of", "org/unheard-of"},
	} {
		if got := curve.NewMember(model.Point{Identity: model.Identity{ModelPrefix: tc.prefix, ModelPath: tc.path}}).Model; got != tc.want {
			t.Errorf("model of %q, %q is %q, want %q", tc.prefix, tc.path, got, tc.want)
		}
	}
}

func TestParallelismInWords(t *testing.T) {
	prefill := model.Workers{Parallelism: model.Parallelism{TP: 4}, Count: 2, GPUs: 8}
	for want, edit := range map[string]reporttest.Edit{
		"TP8":             func(*model.Point) {},
		"TP8 PP2 EP8 DPA": func(r *model.Point) { r.PP, r.EP, r.DPAttention, r.GPUs = 2, 8, true, 16 },
		"2×TP4":           func(r *model.Point) { r.Topology = model.WithRoles(prefill, model.Workers{}) },
		"prefill 2×TP4 + decode 1×TP16 EP16": func(r *model.Point) {
			r.Topology = model.WithRoles(prefill, model.Workers{Parallelism: model.Parallelism{TP: 16, EP: 16}, Count: 1, GPUs: 16})
		},
	} {
		if got := curve.NewMember(record(1, 1, 1, edit)).DescribeTopology(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAgenticRecordsPartByOffloadAndNotBySpeculation(t *testing.T) {
	agentic := func(offload, speculation string) model.Point {
		return record(4, 90, 200, func(r *model.Point) {
			r.ISL, r.OSL, r.SpecDecoding = 0, 0, speculation
			r.Kind, r.KVOffloading = model.Replay, offload
		})
	}
	curves := curve.Group([]model.Point{agentic("none", "none"), agentic("none", "mtp"), agentic("dram", "none")})
	if len(curves) != 2 || curves[0].Sequence() != model.AgenticSequence || len(curves[0].Points) != 2 || curves[1].OffloadMode != "on" {
		t.Errorf("got %+v", curves)
	}
}
