package model

import "testing"

var (
	prefillWorkers = Workers{Parallelism: Parallelism{TP: 4, EP: 1}, Count: 2, GPUs: 8}
	decodeWorkers  = Workers{Parallelism: Parallelism{TP: 16, EP: 16, DPAttention: true}, Count: 1, GPUs: 16, Hardware: "h200"}
)

func TestTopologyCountsAndDescribesItsGPUs(t *testing.T) {
	for _, tc := range []struct {
		name     string
		topology Topology
		gpus     int
		text     string
	}{
		{"experts and decode context share GPUs", OneServer(Parallelism{TP: 8, EP: 8, DCPSize: 2, DPAttention: true}), 8, "TP8 EP8 DCP2 DPA"},
		{"pipeline and prefill context add GPUs", OneServer(Parallelism{TP: 2, PP: 3, PCPSize: 2}), 12, "TP2 PP3 PCP2"},
		{"two roles", WithRoles(prefillWorkers, decodeWorkers), 24, "prefill 2×TP4 + decode 1×TP16 EP16 DPA (h200)"},
		{"no decode GPUs", WithRoles(prefillWorkers, Workers{Parallelism: Parallelism{TP: 16}}), 8, "2×TP4"},
	} {
		if got := tc.topology; got.GPUs != tc.gpus || got.Describe() != tc.text {
			t.Errorf("%s: got %d GPUs as %q, want %d as %q", tc.name, got.GPUs, got.Describe(), tc.gpus, tc.text)
		}
	}
}

func TestARoleWithNoGPUsHasNoSizes(t *testing.T) {
	got := WithRoles(prefillWorkers, Workers{Parallelism: Parallelism{TP: 16, PP: 2, EP: 4}}).Decode.Parallelism
	if want := (Parallelism{PP: 1, DCPSize: 1, PCPSize: 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestOnlyADisaggregatedEngineHasDecodeWorkersOfItsOwn(t *testing.T) {
	roles := WithRoles(prefillWorkers, decodeWorkers)
	server := Workers{Parallelism: Parallelism{TP: 2, PP: 1, DCPSize: 1, PCPSize: 1, EP: 1}, GPUs: 2}
	for _, tc := range []struct {
		topology        Topology
		disaggregated   bool
		prefill, decode Workers
	}{
		{OneServer(Parallelism{TP: 2}), false, server, server},
		{roles, false, roles.Prefill, roles.Prefill},
		{roles, true, roles.Prefill, roles.Decode},
	} {
		if prefill, decode := tc.topology.Roles(tc.disaggregated); prefill != tc.prefill || decode != tc.decode {
			t.Errorf("%s, disaggregated %v: got %+v and %+v", tc.topology.Describe(), tc.disaggregated, prefill, decode)
		}
	}
}
