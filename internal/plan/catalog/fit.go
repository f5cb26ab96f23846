package catalog

import (
	"cmp"
	"fmt"
	"math/big"
	"strconv"

	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

// fit checks a well-formed item against its runner's hardware, and fills in
// what follows from that. share is the block's dram-utilization.
func (r *reader) fit(it *Item, n *yamlnode.Node, share float64) {
	if !r.runners.sound || r.Runner == "" {
		return
	}
	perNode := r.runners.GPUsPerNode(r.Runner)
	if r.MultiNode && r.Dialect != Pinned && it.NodeCount == 0 {
		it.NodeCount = r.nodeCount(it, perNode)
	}
	if gpus := it.GPUs(); !r.MultiNode && perNode > 0 && gpus > perNode {
		at := cmp.Or(n.Lookup("gpus-per-worker"), n.Lookup("tp"), n).Place()
		it.Unfit.Add(at, "too-many-gpus", fmt.Sprintf("this item needs %d GPUs, but a node of %q has %d", gpus, r.Runner, perNode),
			"use fewer GPUs, or make the config multi-node")
		return
	}
	if it.KVOffloading == dram && share > 0 {
		r.fitOffloading(it, n, share)
	}
}

func (r *reader) fitOffloading(it *Item, n *yamlnode.Node, share float64) {
	hardware := r.runners.Hardware[r.Runner]
	if hardware.AvailableCPUDRAMMiB == 0 {
		it.Unfit.Add(r.node.Lookup("runner").Place(), "no-hardware", fmt.Sprintf("kv-offloading: dram needs the memory of %q, which %s does not give", r.Runner, r.runners.File),
			"add a hardware record for it there, with available-cpu-dram-mib and gpus-per-node")
		return
	}
	gpus := it.WorkerGPUs()
	if it.Prefill != nil {
		gpus = it.Prefill.WorkerGPUs()
		if gpus%hardware.GPUsPerNode != 0 && hardware.GPUsPerNode%gpus != 0 {
			it.Unfit.Add(cmp.Or(n.Lookup("prefill"), n.Lookup("worker"), n).Place(), "uneven-worker",
				fmt.Sprintf("workers of %d GPUs cannot share out the memory of nodes that have %d", gpus, hardware.GPUsPerNode),
				"use a divisor or a multiple of the node's GPUs")
			return
		}
	}
	it.TotalCPUDRAMGB = offloadGB(hardware, share, min(gpus, hardware.GPUsPerNode))
}

// offloadGB returns the whole gigabytes of a node's memory that fall to gpus
// of its GPUs. Upstream computes in decimal, where a float could lose one.
func offloadGB(hardware Hardware, share float64, gpus int) int {
	const mostMiB = 2_861_022 // upstream's cap of 3 TB
	gb, _ := new(big.Rat).SetString(strconv.FormatFloat(share, 'f', -1, 64))
	bytes := int64(min(hardware.AvailableCPUDRAMMiB, mostMiB)) << 20
	gb.Mul(gb, big.NewRat(bytes*int64(gpus), int64(hardware.GPUsPerNode)*1e9))
	return int(new(big.Int).Quo(gb.Num(), gb.Denom()).Int64())
}
