package sweep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/model/hardware"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/executor/kinds"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

// differsFrom reports whether a runner label names an accelerator other than the
// machine's. If its card is not known, a declared pool is believed.
func differsFrom(m executor.Machine, label string, declared bool) bool {
	if declared {
		return hardware.Mislabels(label, m.Name)
	}
	return hardware.Contradicts(label, m.Name)
}

// Pools says where the jobs of each runner label go.
type Pools struct {
	// Declared are the pools of the project's settings, whose names may be
	// patterns. With none, every pool is this machine.
	Declared []executor.Pool
	// Machine is the one that the sweep runs on.
	Machine executor.Machine

	described map[string]*describedPool
}

// A describedPool is a pool and what its executor found it to hold.
type describedPool struct {
	executor.Pool
	found executor.Description
	// otherHardware is set if the pool's label does not describe its machines.
	otherHardware bool
	// err says why nothing can run here.
	err error
	// lacks has the answer for each program that was looked for on its machines.
	lacks map[string]error
}

func (p *Pools) find(ctx context.Context, label string) *describedPool {
	if p.described[label] == nil {
		if p.described == nil {
			p.described = map[string]*describedPool{}
		}
		p.described[label] = p.describe(ctx, label)
	}
	return p.described[label]
}

func (p *Pools) describe(ctx context.Context, label string) *describedPool {
	s := &describedPool{Pool: executor.Pool{Executor: kinds.All[0].Name}, lacks: map[string]error{}}
	i := slices.IndexFunc(p.Declared, func(pool executor.Pool) bool { return pool.Name == label })
	if i < 0 {
		i = slices.IndexFunc(p.Declared, func(pool executor.Pool) bool {
			ok, _ := path.Match(pool.Name, label)
			return ok
		})
	}
	declared := i >= 0
	if declared {
		s.Pool = p.Declared[i]
	}
	s.Name = label
	s.found, s.err = kinds.Describe(ctx, s.Pool, p.Machine)
	if !declared && len(p.Declared) > 0 {
		s.err = diag.WithFix(fmt.Errorf("the settings have no pool %q", label), "add it under pools in infersweep.yaml")
	}
	s.otherHardware = differsFrom(s.found.Machine, label, declared)
	s.GPUsPerNode = cmp.Or(s.GPUsPerNode, s.found.GPUsPerNode)
	if s.found.GPUsPerNode > 0 {
		s.GPUsPerNode = min(s.GPUsPerNode, s.found.GPUsPerNode)
	}
	s.Processor = s.found.Processor
	s.MaxTime, s.Share, s.OtherNodes = s.found.MaxTime, s.found.Share, slices.Sorted(maps.Keys(s.found.OtherProcessors))
	return s
}

func newExecutor(pool executor.Pool, runID int64, here executor.Machine) (executor.Executor, error) {
	kind := kinds.Of(pool)
	if kind.New == nil {
		return nil, fmt.Errorf("unknown executor %q", pool.Executor)
	}
	return kind.New(runID, here), nil
}

// nodeSize returns the GPUs of the nodes over which workers are spread, or 0 if
// all go on one.
func (s *describedPool) nodeSize(c *catalog.Catalog) int {
	if kinds.Of(s.Pool).Nodes == nil {
		return 0
	}
	return cmp.Or(s.GPUsPerNode, c.Runners.GPUsPerNode(s.Name))
}

// size returns the nodes that a launch takes here, and the GPUs on each.
func (s *describedPool) size(r recipe.Resolved) (nodes, gpus int) {
	nodes, gpus = r.Launch.Size()
	switch use := r.Preset.GPUs; {
	case use == recipe.GPUsUnused && (kinds.Of(s.Pool).SameMachine || s.GPUsPerNode == 0):
		return nodes, 0 // on a cluster it takes them all the same, to rehearse the queueing
	case use == recipe.GPUsOptional && s.GPUsPerNode == 0 && gpus == 1 && !hardware.Known(s.Name):
		return nodes, 0
	}
	return nodes, gpus
}
