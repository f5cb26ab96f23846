package power

import (
	"fmt"
	"slices"

	"github.com/infersweep/infersweep/internal/base/ordered"
	"github.com/infersweep/infersweep/internal/model"
)

const clockSource = "head_node_unix_clock"

// A plan is what a package's manifest says should have been measured.
type plan struct {
	Devices []plannedDevice `json:"expected_devices"`
	Windows []windowKey     `json:"expected_windows"`
}

type plannedDevice struct {
	Host        string       `json:"hostname"`
	Index       *uint32      `json:"gpu_index"`
	Assignments []assignment `json:"assignments"`
}

func (d plannedDevice) slot() slot { return slot{d.Host, *d.Index} }

type assignment struct {
	Role    string  `json:"worker_role"`
	Worker  *uint32 `json:"worker_index"`
	Process *uint32 `json:"worker_process"`
	Group   *uint32 `json:"het_group"`
}

const noGroup = -1

// group is the part of a heterogeneous Slurm job that holds the worker.
func (as assignment) group() int64 {
	if as.Group == nil {
		return noGroup
	}
	return int64(*as.Group)
}

func (p *plan) check() error {
	broken := func(as assignment) bool {
		return as.Worker == nil || as.Process == nil || !slices.Contains([]string{model.RolePrefill, model.RoleDecode, "agg"}, as.Role)
	}
	for i, d := range p.Devices {
		if d.Host == "" || d.Index == nil || len(d.Assignments) == 0 || slices.ContainsFunc(d.Assignments, broken) {
			return fmt.Errorf("expected_devices[%d] lacks a hostname, a gpu_index or a whole assignment", i)
		}
	}
	for i, w := range p.Windows {
		if w.Type == "" || w.Conc < 1 {
			return fmt.Errorf("expected_windows[%d] lacks a benchmark_type or a concurrency", i)
		}
	}
	return nil
}

var constants = ordered.Object{
	{Key: "schema_version", Value: int64(1)},
	{Key: "producer", Value: "srt-slurm.dcgm-power"},
	{Key: "source_metric", Value: "DCGM_FI_DEV_POWER_USAGE"},
	{Key: "unit", Value: "W"},
	{Key: "power_scope", Value: "gpu_device_board_as_reported_by_dcgm"},
	{Key: "timestamp_source", Value: clockSource},
	{Key: "status", Value: "complete"},
}

var (
	fatalCodes   = []string{"exporter_exited", "collector_exception", "collector_interrupted", "collector_join_timeout", "benchmark_child_reap_timeout"}
	startupCodes = []string{"exporter_startup_timeout", "exporter_launch_failed", "endpoint_resolution_failed"}
)

func (a *auditor) checkConstants() {
	for _, want := range constants {
		if got, _ := a.manifest.Get(want.Key); got != want.Value {
			a.unsound("the manifest's %s is not %v", want.Key, want.Value)
		}
	}
	for _, key := range []string{"started_at_unix", "stopped_at_unix", "sample_interval_seconds", "request_timeout_seconds"} {
		if n, _ := a.manifest.Number(key); n <= 0 {
			a.unsound("the manifest's %s is not a positive number", key)
		}
	}
	exporter, _ := value[ordered.Object](a.manifest, "dcgm_exporter")
	if image, _ := value[string](exporter, "container_image_resolved"); image == "" {
		a.unsound("the manifest names no dcgm_exporter.container_image_resolved")
	}
	required, hasRequired := value[bool](a.manifest, "required")
	codes, hasCodes := value[[]any](a.manifest, "reason_codes")
	if !hasRequired || !hasCodes {
		a.unsound("the manifest lacks required or reason_codes")
	}
	for _, item := range codes {
		if code, ok := item.(string); !ok || slices.Contains(fatalCodes, code) || required && slices.Contains(startupCodes, code) {
			a.unsound("the manifest's reason_codes holds %v", item)
		}
	}
}

// checkTopology requires the planned devices to be the point's, role by role,
// and each role to have one group of its own where groups are used.
func (a *auditor) checkTopology(prefill, decode model.Workers) {
	if len(a.plan.Devices) == 0 {
		return
	}
	counts, groups := map[string]int{}, map[string]int64{}
	split := false
	for _, d := range a.plan.Devices {
		as := d.Assignments[0]
		if group, seen := groups[as.Role]; seen && group != as.group() {
			split = true
		}
		counts[as.Role]++
		groups[as.Role] = as.group()
	}
	p, d := counts[model.RolePrefill], counts[model.RoleDecode]
	if others := len(a.plan.Devices) - p - d; p != prefill.GPUs || d != decode.GPUs || others > 0 {
		a.fail("topology_env_mismatch", "the package has %d prefill, %d decode and %d other GPUs, but the point has %d prefill and %d decode", p, d, others, prefill.GPUs, decode.GPUs)
	}
	pg, dg := groups[model.RolePrefill], groups[model.RoleDecode]
	if shared := p > 0 && d > 0 && max(pg, dg) != noGroup && (pg == dg || min(pg, dg) == noGroup); split || shared {
		a.fail("topology_env_mismatch", "a role lacks one het group of its own")
	}
}
