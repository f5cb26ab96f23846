package sweep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/measure/telemetry"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// A Machine is the GPUs of the machine that the sweep runs on.
type Machine struct {
	// Devices are their numbers.
	Devices []string
	// Name and Driver are those of the first.
	Name, Driver string
	Vendor       telemetry.Vendor
	// MemoryMiB is that of the smallest, or 0 if any does not say.
	MemoryMiB int
	// Err says why the GPUs could not be listed. It stops only the jobs that need them.
	Err error

	gpus []telemetry.GPU
}

// ThisMachine finds the GPUs that this process may use.
func ThisMachine(ctx context.Context) Machine {
	gpus, err := telemetry.Discover(ctx)
	m := Machine{Err: err, gpus: gpus}
	if len(gpus) > 0 {
		m.Name, m.Driver, m.Vendor, m.MemoryMiB = gpus[0].Name, gpus[0].Driver, gpus[0].Vendor, gpus[0].MemoryMiB
	}
	for _, gpu := range gpus {
		m.MemoryMiB = min(m.MemoryMiB, gpu.MemoryMiB)
		m.Devices = append(m.Devices, gpu.Selector)
	}
	return m
}

// differsFrom reports whether a runner label names an accelerator other than this
// machine's. Of a card that is not known, a declared pool's word is taken.
func (m Machine) differsFrom(label string, declared bool) bool {
	return hardware.Contradicts(label, m.Name) && (!declared || hardware.OfDevice(m.Name) != "")
}

// Pools says where the jobs of each runner label go.
type Pools struct {
	// Declared are the pools of the project's settings, whose names may be
	// patterns. With none, every pool is this machine.
	Declared []executor.Pool
	Machine  Machine

	sites map[string]*site
}

// A site is a pool and what it was found to hold.
type site struct {
	executor.Pool
	nodes int
	// otherHardware is set if the pool falls to a machine that its label does not describe.
	otherHardware bool
	// otherProcessor is that of the pool's OtherNodes.
	otherProcessor string
	// err says why nothing can run here.
	err error
}

func (p *Pools) site(ctx context.Context, label string) *site {
	if p.sites[label] == nil {
		if p.sites == nil {
			p.sites = map[string]*site{}
		}
		p.sites[label] = p.survey(ctx, label)
	}
	return p.sites[label]
}

func (p *Pools) survey(ctx context.Context, label string) *site {
	s := &site{Pool: executor.Pool{Executor: executor.KindLocal}, nodes: 1}
	i := slices.IndexFunc(p.Declared, func(pool executor.Pool) bool { return pool.Name == label })
	if i < 0 {
		i = slices.IndexFunc(p.Declared, func(pool executor.Pool) bool {
			ok, _ := path.Match(pool.Name, label)
			return ok
		})
	}
	if i >= 0 {
		s.Pool = p.Declared[i]
	} else if len(p.Declared) > 0 {
		s.err = diag.WithFix(fmt.Errorf("the settings have no pool %q", label), "add it under pools in infersweep.yaml")
	}
	s.Name = label
	if s.Executor == executor.KindLocal {
		found := len(p.Machine.Devices)
		s.otherHardware = p.Machine.differsFrom(label, i >= 0)
		if s.GPUsPerNode = cmp.Or(s.GPUsPerNode, found); found > 0 {
			s.GPUsPerNode = min(s.GPUsPerNode, found)
		}
		return s
	}
	partition, others, err := executor.DescribePartition(ctx, s.Slurm.Partition)
	if err != nil {
		s.err = diag.WithFix(err, "run this where Slurm's commands work, and check the pool's partition in infersweep.yaml")
	}
	s.nodes, s.GPUsPerNode = partition.Nodes, cmp.Or(s.GPUsPerNode, partition.GPUsPerNode)
	if partition.GPUsPerNode > 0 {
		s.GPUsPerNode = min(s.GPUsPerNode, partition.GPUsPerNode)
	}
	s.MaxTime, s.Share, s.OtherNodes = partition.MaxTime, partition.Share, slices.Sorted(maps.Keys(others))
	if len(others) > 0 {
		s.otherProcessor = others[s.OtherNodes[0]]
	}
	return s
}

// nodeSize returns the GPUs of the nodes over which workers are spread, or 0 if
// all go on one.
func (s *site) nodeSize(c *catalog.Catalog) int {
	if s.Executor == executor.KindLocal {
		return 0
	}
	return cmp.Or(s.GPUsPerNode, c.Runners.GPUsPerNode(s.Name))
}

// size returns the nodes that a launch takes here, and the GPUs on each.
func (s *site) size(r recipe.Resolved) (nodes, gpus int) {
	nodes, gpus = r.Launch.Size()
	switch use := r.Preset.GPUs; {
	case use == recipe.GPUsUnused && (s.Executor == executor.KindLocal || s.GPUsPerNode == 0):
		return nodes, 0 // on a cluster it takes them all the same, to rehearse the queueing
	case use == recipe.GPUsOptional && s.GPUsPerNode == 0 && gpus == 1 && !hardware.Known(s.Name):
		return nodes, 0
	}
	return nodes, gpus
}

// usable returns the machine's GPUs. Where none were found, a pool's word that
// there are some is taken.
func (m Machine) usable(declared int) []telemetry.GPU {
	if len(m.gpus) > 0 {
		return m.gpus
	}
	return telemetry.Unlisted(declared)
}
