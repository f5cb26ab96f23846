package pointstats_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/infersweep/infersweep/internal/report/ingest"
	"github.com/infersweep/infersweep/internal/report/pointstats"
)

func describe(lines ...string) pointstats.Requests {
	kept := ingest.Requests{Total: len(lines)}
	for _, line := range lines {
		kept.Requests = append(kept.Requests, json.RawMessage(line))
	}
	return pointstats.DescribeRequests(kept)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestOnlyMeasuredRequestsCount(t *testing.T) {
	d := describe(
		`{"outcome": "ok", "start_s": 12, "end_s": 14, "ttft_ms": 300, "input_tokens": 300}`,
		`{"outcome": "ok", "start_s": 11, "end_s": 13, "ttft_ms": 100, "input_tokens": 100, "cached_tokens": 80}`,
		`{"outcome": "ok", "warmup": true, "start_s": 10, "end_s": 11, "ttft_ms": 900, "input_tokens": 900, "cached_tokens": 0}`,
		`{"outcome": "timeout", "start_s": 13, "end_s": 99, "ttft_ms": 9000, "input_tokens": 900}`,
		`{"outcome": 7}`)
	equal(t, "counts", []int{d.Total, d.Kept, d.Failed, d.Warmup, d.Lanes, len(d.Distributions)}, []int{5, 4, 1, 1, 2, 1})
	equal(t, "TTFT", []float64{d.Distributions[0].Median, d.Distributions[0].P90}, []float64{200, 280})
	equal(t, "hits", d.Cache.HitRates, pointstats.HitRates{Measured: new(0.2)})
	equal(t, "the last step", d.Cache.Steps[1].HitRates, pointstats.HitRates{Measured: new(0.0)})
	equal(t, "a span", d.Timeline[2], pointstats.Span{Lane: 1, Start: 2, FirstToken: 2.3, End: 4, TTFT: 0.3, Duration: 2, Outcome: "ok", Input: 300})
	if d := describe(`{"outcome": "ok", "end_s": 1, "input_tokens": 9}`); d.Cache != nil {
		t.Errorf("an engine that says nothing of its cache has %+v", d.Cache)
	}
}

func TestBinsHoldEveryRequestAndLanesNeverOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 2, 50, 2500} {
		var lines []string
		for range n {
			start, took := 100*random.Float64(), random.ExpFloat64()
			lines = append(lines, fmt.Sprintf(`{"outcome": "ok", "conversation": "c%d", "start_s": %g, "end_s": %g, "e2el_ms": %g, "tpot_ms": 7}`, random.IntN(9), start, start+took, 1000*took))
		}
		d := describe(lines...)
		for _, dist := range d.Distributions {
			count := 0
			for _, bin := range dist.Bins {
				count += bin.Count
			}
			equal(t, dist.Key, count, n)
		}
		free := map[int]float64{}
		for _, s := range d.Timeline {
			if s.Start < free[s.Lane] {
				t.Fatalf("of %d: %+v overlaps the request before it", n, s)
			}
			free[s.Lane] = s.End
		}
		if len(d.Timeline) > 2000 || len(free) != d.LanesShown || (len(d.Timeline) == n) != (d.LanesShown == d.Lanes) {
			t.Errorf("of %d: %d spans on %d of %d lanes", n, len(d.Timeline), d.LanesShown, d.Lanes)
		}
	}
}

func TestMeanPowerCoversTheTimeThatAllGPUsWereSampled(t *testing.T) {
	p := pointstats.DescribePower(ingest.Power{GPUs: []ingest.GPUPower{
		{Node: "n1", Index: "0", Samples: [][2]float64{{1000, 100}, {1002, 300}, {1004, 300}}},
		{Node: "n1", Index: "1", Samples: [][2]float64{{1003, 600}, {1001, 400}}},
		{Node: "n1", Index: "2"},
	}})
	equal(t, "mean", p.Mean, []pointstats.Sample{{1, 300}, {2, 400}, {3, 450}})
	equal(t, "GPU", p.GPUs[1], pointstats.Series{Name: "n1 GPU 1", Samples: []pointstats.Sample{{1, 400}, {3, 600}}})
	equal(t, "count", p.GPUCount, 2)
}

func FuzzAnyLinesCanBeServed(f *testing.F) {
	f.Add(`{"outcome": "ok", "start_s": 1e308, "end_s": 1e308, "ttft_ms": 1e308}` + "\n" + `{"outcome": "ok", "end_s": 2, "ttft_ms": 1e-320, "cached_tokens": 1, "blocks": 1}`)
	f.Add(`{"outcome": "ok", "start_s": 1, "end_s": 2, "tpot_ms": 3}` + "\n" + `{"outcome": "ok", "start_s": 5, "end_s": 9, "tpot_ms": 300, "hit_blocks": 1, "blocks": 2}`)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := json.Marshal(describe(strings.Split(text, "\n")...)); err != nil {
			t.Fatal(err)
		}
	})
}
