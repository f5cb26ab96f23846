package executor

import (
	"context"

	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/run/fit"
)

// A Machine is the GPUs of one machine.
type Machine struct {
	// Devices are their numbers.
	Devices []string
	// Name and Driver are those of the first.
	Name, Driver string
	Vendor       telemetry.Vendor
	// MemoryMiB is that of the smallest, or 0 if any does not say.
	MemoryMiB int
	// Listed has each GPU as the vendor's tool lists it.
	Listed []telemetry.GPU
	// Err says why the GPUs could not be listed. It stops only the jobs that need them.
	Err error
}

// ThisMachine finds the GPUs that this process may use.
func ThisMachine(ctx context.Context) Machine {
	gpus, err := telemetry.Discover(ctx)
	m := MachineOf(gpus)
	m.Err = err
	return m
}

// MachineOf returns the machine that has these GPUs.
func MachineOf(gpus []telemetry.GPU) Machine {
	m := Machine{Listed: gpus}
	if len(gpus) > 0 {
		m.Name, m.Driver, m.Vendor, m.MemoryMiB = gpus[0].Name, gpus[0].Driver, gpus[0].Vendor, gpus[0].MemoryMiB
	}
	for _, gpu := range gpus {
		m.MemoryMiB = min(m.MemoryMiB, gpu.MemoryMiB)
		m.Devices = append(m.Devices, gpu.Selector)
	}
	return m
}

// GPU returns what is known of the machine's kind of GPU.
func (m Machine) GPU() fit.GPU {
	gpu := fit.GPUNamed(m.Name)
	gpu.MemoryBytes = int64(m.MemoryMiB) << 20
	return gpu
}
