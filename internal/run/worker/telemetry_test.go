package worker

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/run/guard"
)

func TestAPointWaitsForPowerSamplesOnlyIfAGPUIsSampled(t *testing.T) {
	for _, listed := range [][]telemetry.GPU{nil, {{UUID: "GPU-a"}}} {
		synctest.Test(t, func(t *testing.T) {
			engine := &member{Process: model.Process{GPUs: 1}, guard: &guard.Process{NodeInfo: guard.NodeInfo{GPUs: listed}}}
			d := &deployment{job: Job{GPUs: 1}, dir: t.TempDir(), members: []*member{engine}}
			var point model.Point
			point.GPUs = 1
			began := time.Now()
			end := float64(began.Unix())
			if err := d.attachTelemetry(t.Context(), &point, telemetry.Window{Start: end - 1, End: end}, telemetry.Readings{}, t.TempDir()); err != nil {
				t.Fatal(err)
			}
			waited := time.Since(began)
			if (waited > 0) != (listed != nil) || len(point.PowerReasons) == 0 {
				t.Errorf("with the GPUs %v it waited %v, and gave the reasons %v", listed, waited, point.PowerReasons)
			}
		})
	}
}
