package recipe

import (
	"fmt"

	"github.com/infersweep/infersweep/internal/plan/catalog"
	"github.com/infersweep/infersweep/internal/plan/matrix"
)

// A team is the workers of one role.
type team struct {
	role    string
	workers int
	catalog.Parallelism
}

func teams(row matrix.Row) []team {
	switch {
	case !row.MultiNode():
		return []team{{RoleWorker, 1, row.Parallelism}}
	case row.Decode.NumWorker == 0:
		return []team{{RoleWorker, row.Prefill.NumWorker, row.Prefill.Parallelism}}
	}
	return []team{
		{RolePrefill, row.Prefill.NumWorker, row.Prefill.Parallelism},
		{RoleDecode, row.Decode.NumWorker, row.Decode.Parallelism},
	}
}

// A placer packs whole workers into nodes, in order. A worker that is larger
// than a node takes whole nodes.
type placer struct {
	perNode    int // 0 puts everything on one node
	node, used int
}

// place returns the processes of one worker, without their commands.
func (p *placer) place(t team, index int) ([]Process, error) {
	gpus, nodes := t.WorkerGPUs(), 1
	if p.perNode > 0 && gpus > p.perNode {
		if gpus%p.perNode != 0 {
			return nil, fmt.Errorf("a %s worker of %d GPUs does not fill whole nodes of %d", t.role, gpus, p.perNode)
		}
		gpus, nodes = p.perNode, gpus/p.perNode
	}
	processes := make([]Process, nodes)
	for rank := range processes {
		if p.perNode > 0 && p.used+gpus > p.perNode {
			p.node, p.used = p.node+1, 0
		}
		processes[rank] = Process{Role: t.role, Index: index, Rank: rank, Node: p.node, FirstGPU: p.used, GPUs: gpus}
		p.used += gpus
	}
	return processes, nil
}
