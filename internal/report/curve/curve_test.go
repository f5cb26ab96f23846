package curve_test

import (
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/infersweep/infersweep/internal/report/curve"
	"github.com/infersweep/infersweep/internal/report/reporttest"
	"github.com/infersweep/infersweep/internal/result"
)

var record = reporttest.Record

func TestFrontier(t *testing.T) {
	quick, dense := record(4, 90, 200), record(64, 30, 1500)
	noSpeed := record(8, 1, 9000, func(r *result.Record) { r.Metrics = r.Metrics.Without("median_intvty") })
	for _, tc := range []struct {
		name string
		in   []result.Record
		want []int
	}{
		{"a trade-off keeps both", []result.Record{quick, dense}, []int{1, 0}},
		{"worse on both axes is dropped", []result.Record{dense, record(128, 12, 1400)}, []int{0}},
		{"of twins the first stays", []result.Record{quick, quick}, []int{0}},
		{"a suspect point hides nothing", []result.Record{quick, record(8, 400, 9000, reporttest.Suspect)}, []int{0}},
		{"a failed point hides nothing", []result.Record{quick, record(8, 400, 9000, reporttest.Failed)}, []int{0}},
		{"a missing value is not zero", []result.Record{noSpeed, quick}, []int{1}},
		{"a value that is not finite is missing", []result.Record{record(1, math.Inf(1), 9), record(2, math.NaN(), 9), quick}, []int{2}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var points []curve.Point
			for _, r := range tc.in {
				points = append(points, curve.NewPoint(r))
			}
			if diff := cmp.Diff(tc.want, curve.Frontier(points, curve.Interactivity, curve.Throughput)); diff != "" {
				t.Errorf("Frontier (-want +got):\n%s", diff)
			}
		})
	}
}

func TestFrontierIsThePointsThatNoneDominates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		x := curve.Axis{Metric: "x", LowerIsBetter: rapid.Bool().Draw(t, "lower x")}
		y := curve.Axis{Metric: "y", LowerIsBetter: rapid.Bool().Draw(t, "lower y")}
		var points []curve.Point
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 35), 0, 12).Draw(t, "cells") {
			points = append(points, at(float64(1+n/6), float64(1+n%6)))
		}
		asGood := func(a, b curve.Point, on curve.Axis) bool {
			av, bv := a.Metrics[on.Metric], b.Metrics[on.Metric]
			return av == bv || av < bv == on.LowerIsBetter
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

func at(x, y float64) curve.Point {
	return curve.Point{Verdict: result.Valid, Metrics: map[string]float64{"x": x, "y": y}}
}

func TestRecordsFallOnCurves(t *testing.T) {
	got := map[string]int{}
	var points []curve.Point
	for _, r := range []result.Record{
		record(4, 90, 200),
		record(4, 95, 210, func(r *result.Record) { r.ConfigKey = "another-recipe" }),
		record(4, 70, 300, func(r *result.Record) { r.TP, r.GPUs, r.Hardware = 4, 4, "cluster:B200-nv" }),
		record(8, 80, 350, reporttest.Suspect),
		record(16, 60, 500, reporttest.Failed),
		record(32, 0, 0),
		record(4, 90, 200, func(r *result.Record) { r.Simulated = true }),
		record(4, 90, 200, func(r *result.Record) { r.Label = "nightly" }),
		record(4, 90, 200, func(r *result.Record) { r.Framework, r.Precision, r.SpecDecoding = "TRTLLM", "nvfp4", "MTP" }),
		record(4, 90, 200, func(r *result.Record) { r.Hardware = "h100" }, reporttest.Failed),
	} {
		points = append(points, curve.NewPoint(r))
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
		if got := curve.NewPoint(result.Record{Identity: result.Identity{Hardware: label}}).Hardware; got != want {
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
		if got := curve.NewPoint(result.Record{Identity: result.Identity{ModelPrefix: tc.prefix, Model: tc.path}}).Model; got != tc.want {
			t.Errorf("model of %q, %q is %q, want %q", tc.prefix, tc.path, got, tc.want)
		}
	}
}

func TestParallelismInWords(t *testing.T) {
	prefill := result.Workers{TP: 4, Count: 2, GPUs: 8}
	for want, edit := range map[string]reporttest.Edit{
		"TP8":             func(*result.Record) {},
		"TP8 PP2 EP8 DPA": func(r *result.Record) { r.PP, r.EP, r.DPAttention, r.GPUs = 2, 8, true, 16 },
		"2×TP4":           func(r *result.Record) { r.SetWorkers(prefill, result.Workers{}) },
		"prefill 2×TP4 + decode 1×TP16 EP16": func(r *result.Record) {
			r.SetWorkers(prefill, result.Workers{TP: 16, EP: 16, Count: 1, GPUs: 16})
		},
	} {
		if got := curve.NewPoint(record(1, 1, 1, edit)).Parallelism(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAgenticRecordsPartByOffloadAndNotBySpeculation(t *testing.T) {
	agentic := func(offload, speculation string) curve.Point {
		return curve.NewPoint(record(4, 90, 200, func(r *result.Record) {
			r.ISL, r.OSL, r.SpecDecoding = 0, 0, speculation
			r.Agentic.Set("kv_offloading", offload)
		}))
	}
	curves := curve.Group([]curve.Point{agentic("none", "none"), agentic("none", "mtp"), agentic("dram", "none")})
	if len(curves) != 2 || curves[0].Sequence() != curve.AgenticSequence || len(curves[0].Points) != 2 || curves[1].OffloadMode != "on" {
		t.Errorf("got %+v", curves)
	}
}
