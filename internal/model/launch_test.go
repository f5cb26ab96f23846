package model

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/infersweep/infersweep/internal/base/ordered"
)

var twoNodes = Launch{Engine: "vllm", Processes: []Process{
	{Role: RolePrefill, GPUs: 2, Command: []string{"first"}},
	{Role: RolePrefill, Index: 1, FirstGPU: 2, GPUs: 4, Command: []string{"second"}},
	{Role: RolePrefill, Index: 1, Rank: 1, Node: 1, GPUs: 4, Command: []string{"its other half"}},
	{Role: RoleRouter, Command: []string{"route"}},
}}

func TestEachProcessHasItsOwnName(t *testing.T) {
	for i, want := range []string{"prefill0", "prefill1", "prefill1-rank1", "router"} {
		if got := twoNodes.Processes[i].Name(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSizeCountsNodesAndTheGPUsOfTheFullest(t *testing.T) {
	for name, tc := range map[string]struct {
		launch      Launch
		nodes, gpus int
	}{
		"processes":   {twoNodes, 2, 6},
		"an endpoint": {Launch{Endpoint: "http://engine"}, 1, 0},
		"srt-slurm":   {Launch{SRT: &SRTJob{Nodes: 3, GPUs: 4}}, 3, 4},
	} {
		if nodes, gpus := tc.launch.Size(); nodes != tc.nodes || gpus != tc.gpus {
			t.Errorf("%s: got %d nodes of %d GPUs, want %d of %d", name, nodes, gpus, tc.nodes, tc.gpus)
		}
	}
}

func TestSummaryKeepsOneProcessOfEachRole(t *testing.T) {
	recipe := ordered.Object{{Key: "model", Value: "m"}}
	for name, tc := range map[string]struct {
		launch Launch
		want   *Launch
	}{
		"roles":       {twoNodes, &Launch{Engine: "vllm", Processes: []Process{{Role: RolePrefill, Command: []string{"first"}}, {Role: RoleRouter, Command: []string{"route"}}}}},
		"one process": {Launch{Processes: twoNodes.Processes[:1]}, &Launch{Processes: []Process{{Command: []string{"first"}}}}},
		"an endpoint": {Launch{Endpoint: "http://engine"}, nil},
		"srt-slurm":   {Launch{SRT: &SRTJob{Recipe: recipe}}, &Launch{Processes: []Process{{Command: []string{"srtctl", "apply", "-f", "options.yaml"}, Options: recipe}}}},
	} {
		if diff := cmp.Diff(tc.want, tc.launch.Summary()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
