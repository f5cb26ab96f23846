package curve_test

import (
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/report/curve"
)

func TestTitlesTellCurvesApart(t *testing.T) {
	key := curve.NewMember(record(4, 90, 200, func(p *model.Point) { p.Label, p.Disagg, p.Simulated = "a,b", true, true })).Key
	const id, name = "b200_sglang~fp8~disagg~simulated~label.a%2Cb", "B200 SGLang FP8 disagg · a,b (simulated)"
	for _, tc := range []struct {
		got      curve.Title
		id, name string
	}{
		{key.Title(false), id, name},
		{key.Title(true), id + "~model.dsr1", "dsr1 " + name},
		{key.FullTitle(), id + "~model.dsr1~1k/1k", "dsr1 1k/1k " + name},
		{key.Title(false).OfRun(7, "Monday"), id + "~r7", name + " · Monday"},
	} {
		if tc.got.ID != tc.id || tc.got.Name != tc.name {
			t.Errorf("got %q and %q, want %q and %q", tc.got.ID, tc.got.Name, tc.id, tc.name)
		}
	}
}

func TestANameHoldsNoPlaceholder(t *testing.T) {
	for want, key := range map[string]curve.Key{
		"Endpoint (unnamed hardware)":           {Hardware: "unknown", Framework: "endpoint", Precision: "unknown"},
		"vLLM (unnamed GPU, default precision)": {Hardware: "gpu", Framework: "vllm", Precision: "auto"},
		"B200 vLLM (default precision) · a":     {Hardware: "b200", Framework: "vllm", Precision: "auto", Label: "a"},
		"B200 vLLM":                             {Hardware: "b200", Framework: "vllm", Precision: "unknown"},
		"Unnamed GPU":                           {Hardware: "gpu"},
		"Not stated":                            {Precision: "unknown"},
	} {
		if got := key.Name(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestADisplayedNameStandsForAllItsModels(t *testing.T) {
	for name, want := range map[string][]string{"GLM-5": {"glm5", "glm5.1"}, "gptoss": {"gptoss120b"}, "mine": {"mine"}} {
		if got, known := curve.ModelKeys(name); !slices.Equal(got, want) || known == (name == "mine") {
			t.Errorf("%s: got %q, %t; want %q", name, got, known, want)
		}
	}
}

func TestANewWorkloadKeepsItsKind(t *testing.T) {
	workload := model.Workload{Kind: "embeddings", ISL: 512, OSL: 1}
	if got := curve.NewMember(record(4, 90, 200, func(p *model.Point) { p.Workload = workload })).Workload; got != workload {
		t.Errorf("got %+v, want %+v", got, workload)
	}
}
