package series

import (
	"github.com/infersweep/infersweep/internal/measure/bottleneck"
	"github.com/infersweep/infersweep/internal/measure/workload"
	"github.com/infersweep/infersweep/internal/model"
)

// diagnose gives a measurement what the server's own metrics say of it, if it has any.
func diagnose(m *workload.FixedMeasurement) {
	if len(m.Readings().Samples) == 0 {
		return
	}
	// No rule depends on the deployment, and the figures of one GPU can always be derived.
	point, _ := m.Raw().Point(model.Identity{Topology: model.Topology{GPUs: 1}})
	m.Diagnosis = bottleneck.Diagnose(bottleneck.Evidence{Point: point, Window: m.Window(), Engine: m.Readings()})
}
