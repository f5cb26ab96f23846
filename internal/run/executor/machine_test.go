package executor

import (
	"slices"
	"testing"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
)

func TestAMachineHasTheMemoryOfItsSmallestGPU(t *testing.T) {
	m := MachineOf([]telemetry.GPU{
		{Name: "NVIDIA H100 80GB HBM3", Driver: "580.1", Selector: "2", MemoryMiB: 80 << 10},
		{Name: "NVIDIA L4", Selector: "5", MemoryMiB: 24 << 10},
	})
	if m.Name != "NVIDIA H100 80GB HBM3" || m.Driver != "580.1" || !slices.Equal(m.Devices, []string{"2", "5"}) || m.GPU().MemoryBytes != 24<<30 {
		t.Errorf("got %+v", m)
	}
}
