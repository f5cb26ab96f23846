package recipe

import (
	"fmt"

	"github.com/infersweep/infersweep/internal/model"
	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

// A workerGroup is the workers of one role.
type workerGroup struct {
	role    string
	workers int
	catalog.Sizes
}

func workerGroups(row matrix.Row) []workerGroup {
	switch {
	case !row.MultiNode():
		return []workerGroup{{model.RoleWorker, 1, row.Sizes}}
	case row.Decode.NumWorker == 0:
		return []workerGroup{{model.RoleWorker, row.Prefill.NumWorker, row.Prefill.Sizes}}
	}
	return []workerGroup{
		{model.RolePrefill, row.Prefill.NumWorker, row.Prefill.Sizes},
		{model.RoleDecode, row.Decode.NumWorker, row.Decode.Sizes},
	}
}

// A placer packs whole workers into nodes, in order. A worker that is larger
// than a node takes whole nodes.
type placer struct {
	perNode    int // 0 puts everything on one node
	node, used int
}

// place returns the processes of one worker, without their commands.
func (p *placer) place(g workerGroup, index int) ([]model.Process, error) {
	gpus, nodes := g.WorkerGPUs(), 1
	if p.perNode > 0 && gpus > p.perNode {
		if gpus%p.perNode != 0 {
			return nil, fmt.Errorf("a %s worker of %d GPUs does not fill whole nodes of %d", g.role, gpus, p.perNode)
		}
		gpus, nodes = p.perNode, gpus/p.perNode
	}
	processes := make([]model.Process, nodes)
	for rank := range processes {
		if p.perNode > 0 && p.used+gpus > p.perNode {
			p.node, p.used = p.node+1, 0
		}
		processes[rank] = model.Process{Role: g.role, Index: index, Rank: rank, Node: p.node, FirstGPU: p.used, GPUs: gpus}
		p.used += gpus
	}
	return processes, nil
}
