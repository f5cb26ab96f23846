package model

import (
	"slices"
	"testing"
)

func TestLookupMetric(t *testing.T) {
	for _, tc := range []struct {
		name, unit    string
		lowerIsBetter bool
	}{
		{TotalThroughput, "tok/s/GPU", false},
		{"median_ttft", "s", true},
		{"p99.9_e2el", "s", true},
		{MedianInteractivity, "tok/s/user", false},
		{MeanInputTokens, "tokens", false},
		{JoulesPerOutputToken, "J/tok", true},
	} {
		if m, ok := LookupMetric(tc.name); !ok || m.Unit != tc.unit || m.LowerIsBetter != tc.lowerIsBetter {
			t.Errorf("%s is %+v, %v", tc.name, m, ok)
		}
	}
	// A family needs a statistic, and no other metric takes one.
	for _, name := range []string{"ttft", "median_tput_per_gpu", "best_ttft", ""} {
		if m, ok := LookupMetric(name); ok {
			t.Errorf("%q is known, as %+v", name, m)
		}
	}
}

func TestNamesFollowTheRegistryAndUnknownOnesComeLast(t *testing.T) {
	want := []string{TotalThroughput, OutputThroughput, "mean_ttft", "p90_ttft", "mean_tpot", Completed, AveragePower, "a_new_figure", "z_new_figure"}
	var m Metrics
	for _, name := range want {
		m.Set(name, 1)
	}
	if got := m.Names(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoMetricIsRegisteredTwice(t *testing.T) {
	seen := map[string]bool{}
	for _, m := range registry {
		if seen[m.Name] {
			t.Errorf("%s is there twice", m.Name)
		}
		seen[m.Name] = true
	}
}
