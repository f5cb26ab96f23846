package resultjson

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

func TestRecordsOfRatesAndOtherAPIs(t *testing.T) {
	topology := model.OneServer(model.Parallelism{TP: 2})
	open := model.Identity{Topology: topology, Workload: model.NamedWorkload("chats", "abcd")}.AtRate(2.5, 1, 0)
	open.Traffic.Limits = model.NewLimits(map[string]float64{model.TTFT: 500}, 0)
	rerank := model.Identity{Topology: topology, Conc: 4, Workload: model.Workload{Kind: model.FixedLength, ISL: 512, API: model.Rerank}}
	for _, tc := range []struct {
		name, raw string
		id        model.Identity
		want      model.Metrics
	}{
		{
			"an open loop counts from the due time",
			`{"total_token_throughput": 100, "output_throughput": 20, "request_throughput": 2, "request_goodput:": 2,
			"goodput_attainment": 0.5, "median_ttft_ms": 100, "from_due": {"median_ttft_ms": 900}}`,
			open,
			model.Metrics{
				"tput_per_gpu": 50, "output_tput_per_gpu": 10, "input_tput_per_gpu": 40,
				"request_throughput": 2, "request_goodput": 1, "goodput_attainment": 0.5, "median_ttft": 0.9,
			},
		},
		{
			"rerank needs no tokens, and has no first one",
			`{"total_token_throughput": 0, "request_throughput": 3, "item_throughput": 30, "median_ttft_ms": 0, "median_e2el_ms": 40}`,
			rerank,
			model.Metrics{"request_throughput": 3, "item_tput_per_gpu": 15, "median_e2el": 0.04},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var raw ordered.Object
			if err := json.Unmarshal([]byte(tc.raw), &raw); err != nil {
				t.Fatal(err)
			}
			point, err := FromRaw(tc.id, raw)
			if err != nil {
				t.Fatal(err)
			}
			var read Record
			if err := ordered.Convert(Record{point}, &read); err != nil {
				t.Fatal(err)
			}
			want := []any{tc.id, tc.want, model.Valid}
			if diff := cmp.Diff(want, []any{read.Identity, read.Metrics, read.Verdict}, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("record (-want +got):\n%s", diff)
			}
		})
	}
}
