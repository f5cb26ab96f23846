package resultjson

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

const sampleRaw = `{"total_token_throughput": 7200, "output_throughput": "3200", "completed": 4,
	"total_input_tokens": 4000, "total_output_tokens": 3200, "p90_tpot_ms": 12.5, "std_tpot_ms": 0,
	"params": "70B", "intervals": {"output_throughput": [2880, 3600], "p90_tpot_ms": [10, 20]}}`

func recordOf(t *testing.T, id model.Identity, rawJSON string) model.Point {
	t.Helper()
	var raw ordered.Object
	if err := raw.UnmarshalJSON([]byte(rawJSON)); err != nil {
		t.Fatal(err)
	}
	r, err := FromRaw(id, raw)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func multinode(prefillGPUs, decodeGPUs int) (id model.Identity) {
	id.Topology = model.WithRoles(model.Workers{Parallelism: model.Parallelism{TP: 4, EP: 1}, Count: 1, GPUs: prefillGPUs}, model.Workers{Parallelism: model.Parallelism{TP: 8, EP: 8, DPAttention: true}, Count: 4, GPUs: decodeGPUs})
	return id
}

func TestFiguresAreDividedByTheRightGPUs(t *testing.T) {
	for name, tc := range map[string]struct {
		id   model.Identity
		want map[string]float64
	}{
		"one node":       {model.Identity{Topology: model.Topology{GPUs: 8}}, map[string]float64{"tput_per_gpu": 900, "output_tput_per_gpu": 400, "input_tput_per_gpu": 500}},
		"no decode GPUs": {multinode(16, 0), map[string]float64{"tput_per_gpu": 450, "output_tput_per_gpu": 200, "input_tput_per_gpu": 250}},
		"disaggregated": {multinode(4, 32), map[string]float64{
			"tput_per_gpu": 200, "output_tput_per_gpu": 100, "input_tput_per_gpu": 1000,
			"output_tput_per_total_gpu": 3200.0 / 36, "input_tput_per_total_gpu": 4000.0 / 36,
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := recordOf(t, tc.id, sampleRaw)
			got := speeds(r)
			for key, v := range map[string]float64{"p90_tpot": 0.0125, "p90_intvty": 80, "std_tpot": 0, "mean_input_tokens": 1000, "mean_output_tokens": 800} {
				tc.want[key] = v
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("metrics (-want +got):\n%s", diff)
			}
		})
	}
}

func TestIntervalsFollowTheirFigures(t *testing.T) {
	want := map[string]model.Interval{
		"output_tput_per_gpu": {90, 112.5}, "output_tput_per_total_gpu": {80, 100},
		"p90_tpot": {0.01, 0.02}, "p90_intvty": {50, 100},
	}
	if diff := cmp.Diff(want, recordOf(t, multinode(4, 32), sampleRaw).Intervals); diff != "" {
		t.Errorf("intervals (-want +got):\n%s", diff)
	}
}

func TestARawFileOfZerosIsAFailedPoint(t *testing.T) {
	r := recordOf(t, model.Identity{Topology: model.Topology{GPUs: 1}}, `{"total_token_throughput": 0, "output_throughput": 0, "mean_tpot_ms": 0, "completed": 0}`)
	if r.Verdict != model.Failed || len(speeds(r)) > 0 {
		t.Errorf("got %+v, want a failed point with no speeds", r)
	}
}

func TestGPUCountsMustAgree(t *testing.T) {
	id := multinode(4, 32)
	id.GPUs = 32
	if _, err := FromRaw(id, nil); err == nil {
		t.Error("4 + 32 GPUs passed for 32")
	}
}

func TestRecordsRoundTripWithTheirOwnKeysOnly(t *testing.T) {
	for _, tc := range []struct {
		id          model.Identity
		has, hasNot string
	}{
		{model.Identity{Topology: model.Topology{Parallelism: model.Parallelism{TP: 8, PP: 1, DPAttention: true}, GPUs: 8}}, "dp_attention", "prefill_tp"},
		{multinode(4, 32), "num_decode_gpu", "tp"},
		{multinode(4, 0), "decode_tp", "dp_attention"},
	} {
		r := recordOf(t, tc.id, sampleRaw)
		r.Workload = model.Lengths(1024, 8192)
		r.KVTransfer, r.ImageDigest, r.ModelRevision, r.EngineVersion, r.Packed = "nixl", "sha256:1", "abc", "0.9", true
		r.Phases, r.EngineMetrics = map[string]float64{"boot": 1.5}, map[string]float64{"preemptions": 0}
		r.Launch = &model.Launch{Processes: []model.Process{{Role: model.RolePrefill, Command: []string{"serve"}, Env: map[string]string{"A": "1"}}}}
		data, err := json.Marshal(Record{r})
		if err != nil {
			t.Fatal(err)
		}
		var back Record
		var keys map[string]any
		if json.Unmarshal(data, &back) != nil || json.Unmarshal(data, &keys) != nil {
			t.Fatalf("cannot read %s", data)
		}
		if diff := cmp.Diff(r, back.Point, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("round trip (-want +got):\n%s", diff)
		}
		if keys[tc.has] == nil || keys[tc.hasNot] != nil {
			t.Errorf("want %s and no %s in %s", tc.has, tc.hasNot, data)
		}
	}
}

func TestUpstreamsRecordsGetAGPUCount(t *testing.T) {
	for text, want := range map[string]int{
		`{"tp": 4, "pp": 2, "ep": 8, "dp_attention": "True"}`:                                             8,
		`{"is_multinode": true, "num_prefill_gpu": 4, "num_decode_gpu": 32, "decode_dp_attention": true}`: 36,
	} {
		var r Record
		err := json.Unmarshal([]byte(text), &r)
		if err != nil || r.GPUs != want || len(r.Metrics) > 0 || r.DPAttention == r.Decode.DPAttention {
			t.Errorf("%s gave %+v, %v; want %d GPUs and DP attention", text, r, err, want)
		}
	}
}

// speeds returns a point's figures without the counts that it keeps from the raw file.
func speeds(p model.Point) map[string]float64 {
	all := maps.Clone(p.Metrics)
	maps.DeleteFunc(all, func(name string, _ float64) bool { return slices.Contains(counts, name) })
	return all
}
