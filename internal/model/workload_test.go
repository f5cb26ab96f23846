package model

import "testing"

func TestAWorkloadSaysHowItIsNamedAndRead(t *testing.T) {
	for _, tc := range []struct {
		workload                    Workload
		sequence, title, percentile string
		hasLengths                  bool
	}{
		{Lengths(8192, 1024), "8k/1k", "8k/1k", "median", true},
		{Lengths(256, 64), "256/64", "256/64", "median", true},
		{Workload{Kind: Replay}, "agentic-traces", "agentic", "p90", false},
	} {
		w := tc.workload
		if w.Sequence() != tc.sequence || w.Title() != tc.title || w.UsualPercentile() != tc.percentile || w.HasLengths() != tc.hasLengths {
			t.Errorf("%+v gives %q, %q, %q and %v", w, w.Sequence(), w.Title(), w.UsualPercentile(), w.HasLengths())
		}
		if got := WorkloadOf(tc.sequence); got != w {
			t.Errorf("%q is read as %+v", tc.sequence, got)
		}
	}
}
