package model

import (
	"math"
	"testing"
)

func TestPool(t *testing.T) {
	boot := func(of Fingerprint, kind TrialKind, verdict Verdict, tput float64) Point {
		return Point{
			Identity: Identity{Trial: &Trial{Kind: kind, Of: of}},
			Metrics:  Metrics{"tput_per_gpu": tput},
			Check:    Check{Verdict: verdict, Intervals: map[string]Interval{"tput_per_gpu": {tput - 1, tput + 1}}},
		}
	}
	in := []Point{
		boot("a", TrialShort, Valid, 900), boot("a", TrialFull, Valid, 90), boot("screened", TrialShort, Valid, 50),
		boot("a", TrialFull, Suspect, 5), boot("a", TrialFull, Valid, 100), boot("a", TrialFull, Valid, 110),
		boot("flaky", TrialFull, Failed, 0), boot("flaky", TrialFull, Valid, 70), boot("probe", TrialProbe, Valid, 1),
	}
	got := Pool(in)
	if len(got) != 3 {
		t.Fatalf("got %d points, want 3", len(got))
	}
	a := got[0]
	tput, _ := a.Metric("tput_per_gpu")
	// The logarithms have a mean of 4.60182 and a deviation of 0.100377, and t is 4.30265.
	if in := a.Intervals["tput_per_gpu"]; math.Abs(tput-99.666)+math.Abs(in[0]-77.67)+math.Abs(in[1]-127.89) > 0.02 || a.Trial.Boots != 3 || a.Verdict != Valid {
		t.Errorf("three valid boots in full gave %v, %+v, %+v", tput, a.Check, a.Trial)
	}
	for i, code := range map[int]string{1: "short", 2: "some-boots-failed"} {
		if r := got[i]; r.Verdict != Suspect || r.Reasons[0].Code != code {
			t.Errorf("%s is %+v, want suspect for %s", r.Trial.Of, r.Check, code)
		}
	}
	if first, _ := in[1].Metric("tput_per_gpu"); first != 90 {
		t.Errorf("pooling changed a boot's own figure to %v", first)
	}
}
