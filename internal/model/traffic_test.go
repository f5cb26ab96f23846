package model

import (
	"math"
	"testing"
)

func ratePoint(rate, share float64, reasons ...Reason) Point {
	p := Point{Identity: Identity{}.AtRate(rate, 1, 0), Metrics: Metrics{Attainment: share}, Check: Check{Verdict: Valid}}
	p.Traffic.Limits = NewLimits(map[string]float64{TTFT: 500}, 0)
	for _, reason := range reasons {
		p.Mark(Suspect, reason)
	}
	return p
}

func TestHighestRate(t *testing.T) {
	behind, late := Reason{Code: NotSustained}, Reason{Code: "client-lag"}
	failed := ratePoint(4, 1)
	failed.Verdict = Failed
	for _, tc := range []struct {
		name         string
		points       []Point
		best, missed int
	}{
		{"the last before a miss", []Point{ratePoint(8, 0.5), ratePoint(2, 1), ratePoint(4, 0.9)}, 2, 0},
		{"nothing missed", []Point{ratePoint(2, 1), ratePoint(2.4, 1)}, 1, -1},
		{"a growing queue never passes", []Point{ratePoint(2, 1), ratePoint(4, 1, behind)}, 0, 1},
		{"a lucky rate above a miss does not count", []Point{ratePoint(2, 1), ratePoint(4, 0.8), ratePoint(8, 0.95)}, 0, 1},
		{"one miss of two at a rate is a miss", []Point{ratePoint(4, 1), ratePoint(4, 0.8)}, -1, 1},
		{"a suspect point is neither", []Point{ratePoint(2, 1), ratePoint(4, 1, late)}, 0, -1},
		{"a failed point is a miss", []Point{ratePoint(2, 1), failed, ratePoint(8, 1)}, 0, 1},
		{"a closed loop has no rate", []Point{{Check: Check{Verdict: Valid}}}, -1, -1},
	} {
		if best, missed := HighestRate(tc.points); best != tc.best || missed != tc.missed {
			t.Errorf("%s: got %d and %d, want %d and %d", tc.name, best, missed, tc.best, tc.missed)
		}
	}
}

func TestPoolingRates(t *testing.T) {
	pooled := func(boots ...Point) Point {
		for i := range boots {
			boots[i].Trial = &Trial{Kind: TrialFull, Of: "a"}
		}
		return Pool(boots)[0]
	}
	if pooled(ratePoint(4, 1), ratePoint(4, 1, Reason{Code: NotSustained}), ratePoint(4, 1)).Sustained() {
		t.Error("two lucky boots hid one that fell behind")
	}
	if got := pooled(ratePoint(4, 1), ratePoint(9, 1)).Rate; math.Abs(got-6) > 1e-9 {
		t.Errorf("searches that found 4 and 9 pool to %v, want 6", got)
	}
}

func TestEachWorkloadHasASequenceOfItsOwn(t *testing.T) {
	with := func(w Workload, traffic Traffic) Workload {
		w.Traffic = traffic
		return w
	}
	limits := map[string]float64{TTFT: 500, TPOT: 30}
	chat, shared := Lengths(8192, 1024), NamedWorkload("sharegpt", "1a2b3c4d5e")
	want := map[Workload][2]string{
		chat:                                   {"8k/1k", "8k/1k"},
		with(chat, Traffic{true, 1, Limits{}}): {"8k/1k@rate", "8k/1k by rate"},
		with(chat, Traffic{true, 0.5, NewLimits(limits, 0.99)}): {
			"8k/1k@rate-burstiness0.5-ttft500-tpot30-attainment0.99", "8k/1k by rate (burstiness 0.5; 99% within TTFT 500 ms, TPOT 30 ms)",
		},
		with(shared, Traffic{true, 1, NewLimits(limits, 0)}): {"sharegpt-1a2b3c4d@rate-ttft500-tpot30", "sharegpt by rate (90% within TTFT 500 ms, TPOT 30 ms)"},
		shared:                                {"sharegpt-1a2b3c4d", "sharegpt-1a2b3c4d"},
		NamedWorkload("sharegpt", "ffff0000"): {"sharegpt-ffff0000", "sharegpt-ffff0000"},
		{Kind: FixedLength, ISL: 512, API: Rerank}: {"rerank-512", "rerank-512"},
	}
	var all []Workload
	for w := range want {
		all = append(all, w, w)
	}
	for w, title := range Titles(all) {
		if got := [2]string{w.Sequence(), title}; got != want[w] {
			t.Errorf("got %q, want %q", got, want[w])
		}
	}
}
