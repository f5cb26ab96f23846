package pointstats_test

import (
	"testing"

	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/pointstats"
)

func TestSamplesLieOnTheAxisOfTheRequests(t *testing.T) {
	const start = 1_700_000_100
	type samples = []pointstats.Sample
	workers := []ingest.WorkerSamples{{Name: "w", Series: map[string]samples{
		"kv_usage": {{start + 1, 0.5}}, "generated_tokens": {{start + 1, 100}, {start + 3, 500}},
	}}}
	power := ingest.Power{GPUs: []ingest.GPUPower{{Index: "0", Clocks: samples{{start - 200, 300}, {start + 2, 1980}}}}}
	for _, tc := range []struct {
		name, request string
		shift         float64
	}{
		{"an open loop's first request is late", `{"outcome": "ok", "start_s": 0.5, "end_s": 3}`, -0.5},
		{"a replay starts with its warm-up", `{"outcome": "ok", "warmup": true, "start_s": 1700000000, "end_s": 1700000001}`, 100},
	} {
		got := map[string]samples{}
		for _, chart := range pointstats.OverTime(start, new(describe(tc.request)), workers, power) {
			got[chart.Key] = chart.Lines[0].Samples
		}
		equal(t, tc.name, got, map[string]samples{
			"kv_usage":         {{1 + tc.shift, 50}},
			"generated_tokens": {{1 + tc.shift, 100}, {3 + tc.shift, 200}},
			"gpu_clock":        {{2 + tc.shift, 1980}},
		})
	}
}
