package workload

import (
	"context"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
)

// watch returns what to call between a warm-up and its measurement, which starts
// to sample the engine, and what ends that.
func (t Target) watch(ctx context.Context) (onWarm func(), stop func() telemetry.Readings) {
	var watch *telemetry.EngineWatch
	onWarm = func() {
		if t.OnWarm != nil {
			t.OnWarm()
		}
		watch = telemetry.WatchEngine(ctx, t.Metrics...)
	}
	return onWarm, func() telemetry.Readings { return watch.Stop(ctx) }
}

// Readings implements [Measurement].
func (m *FixedMeasurement) Readings() telemetry.Readings { return m.readings }

// Readings implements [Measurement].
func (m *ReplayMeasurement) Readings() telemetry.Readings { return m.readings }

func (*evalMeasurement) Readings() telemetry.Readings { return telemetry.Readings{} }
