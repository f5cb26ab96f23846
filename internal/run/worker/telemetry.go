package worker

import (
	"context"
	"math"
	"os"
	"slices"

	"github.com/infersweep/infersweep/internal/measure/bottleneck"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/guard"
	"github.com/infersweep/infersweep/internal/runfolder"
)

// recordRole is a process's role as a record has it, where workers that do both
// jobs count as prefill.
func (d *deployment) recordRole(m *member) string {
	switch {
	case d.job.Nodes == 1 && len(d.workers()) == 1:
		return ""
	case m.Role == model.RoleDecode:
		return model.RoleDecode
	}
	return model.RolePrefill
}

// sampling says what a member's guard samples. A simulated engine draws no power,
// and a script keeps its own samples.
func (d *deployment) sampling(m *member) *guard.Sampling {
	if m.GPUs == 0 || d.job.GPUs == 0 || d.job.Simulated || d.job.Launch.Script != nil {
		return nil
	}
	return &guard.Sampling{File: runfolder.ProcessSamplesPath(d.dir, m.Name()), GPUs: m.guard.Share(m.FirstGPU, m.GPUs), Role: d.recordRole(m)}
}

// diagnose says what limits the point. The flags of an endpoint, or of srt-slurm's
// engines, are not ours to read or to vary.
func (d *driver) diagnose(record model.Point, m workload.Measurement, pointDir string) *model.Diagnosis {
	e := bottleneck.Evidence{Point: record, Window: m.Window(), Engine: m.Readings(), GPU: telemetry.WorstThrottling(pointDir, m.Window())}
	if len(d.job.Launch.Processes) > 0 {
		e.Launch, e.Rerun = &d.job.Launch, d.point.Rerun
	}
	return bottleneck.Diagnose(e)
}

func (d *deployment) metricsRoutes() []telemetry.Route {
	path := d.job.Launch.Routes.Metrics
	if path == "" || d.meter != nil { // a hosted API serves none
		return nil
	}
	routes := slices.Clone(d.attached)
	for _, m := range d.workers() {
		route := telemetry.Route{Name: m.Name(), URL: m.url() + path, Header: authorization()}
		if m.Role != model.RoleWorker {
			route.Role = d.recordRole(m)
		}
		routes = append(routes, route)
	}
	if routes == nil {
		routes = []telemetry.Route{{URL: d.url() + path, Header: authorization()}}
	}
	return routes
}

// attachTelemetry adds the engine's own figures and the GPUs' power to a record.
func (d *deployment) attachTelemetry(ctx context.Context, r *model.Point, window telemetry.Window, readings telemetry.Readings, pointDir string) error {
	countTokens(r)
	r.EngineMetrics = readings.Figures // what cannot be read is absent
	judgeRoles(r)
	var files []string
	sampledGPUs := 0
	for _, member := range d.members {
		if s := d.sampling(member); s != nil {
			files = append(files, s.File)
			sampledGPUs += len(s.GPUs)
		}
	}
	if files == nil {
		return nil
	}
	if err := os.MkdirAll(pointDir, 0o755); err != nil {
		return err
	}
	if sampledGPUs == 0 {
		// No node could list its GPUs, so there is no sample to wait for.
		var stopWaiting context.CancelFunc
		ctx, stopWaiting = context.WithCancel(ctx)
		stopWaiting()
	}
	return telemetry.Attach(ctx, r, files, window, pointDir)
}

// countTokens gives a record that has only rates the totals that its energy is divided by.
func countTokens(r *model.Point) {
	seconds, _ := r.Metric(model.Duration)
	for total, rate := range map[string]string{model.TotalInputTokens: model.InputThroughput, model.TotalOutputTokens: model.OutputThroughput} {
		_, counted := r.Metric(total)
		perGPU, known := r.Metric(rate)
		if known && !counted {
			r.Metrics.Set(total, math.Round(perGPU*seconds*float64(r.GPUs)))
		}
	}
}

// workerLogs returns the logs in which the engines state their KV capacity.
func (d *deployment) workerLogs() (logs []string) {
	for _, m := range d.members {
		if m.IsWorker() {
			logs = append(logs, m.log)
		}
	}
	return logs
}
