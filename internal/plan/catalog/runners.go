package catalog

import (
	"fmt"
	"strings"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/base/yamlnode"
)

const clusterPrefix = "cluster:"

// Runners is a runners.yaml: which nodes serve each label, and what they have.
type Runners struct {
	File   string
	Labels []string            // in file order
	Nodes  map[string][]string // by label
	// Hardware is by label. A later dialect's cluster "x" is under "cluster:x".
	Hardware map[string]Hardware

	dialect     Dialect
	sound       bool // whether configs can be checked against it
	gpusPerNode map[string]int
}

// Hardware is what one node has.
type Hardware struct {
	GPUsPerNode         int
	AvailableCPUDRAMMiB int // zero if a later dialect leaves it out
}

// GPUsPerNode returns the GPUs of a node under label, or zero if that is not
// known. A label with no hardware record takes the figure that all its nodes
// have under other labels.
func (r *Runners) GPUsPerNode(label string) int { return r.gpusPerNode[label] }

func readRunners(root *yamlnode.Node, file string, faults *diag.List) Runners {
	r := Runners{File: file, Nodes: map[string][]string{}, Hardware: map[string]Hardware{}}
	before := len(*faults)
	f := root.Fields()
	for _, p := range f.Need("labels").Pairs() {
		label, nodes := p.Key.Str(), p.Value.Strings()
		if nodes != nil && len(nodes) == 0 {
			p.Value.Fail("bad-value", fmt.Sprintf("the label %q has no nodes", label), "name its nodes, or remove it")
		}
		r.Labels, r.Nodes[label] = append(r.Labels, label), nodes
	}
	for _, p := range f.Get("hardware").Pairs() {
		record := p.Value.Fields()
		r.Hardware[p.Key.Str()] = Hardware{
			AvailableCPUDRAMMiB: record.Need("available-cpu-dram-mib").IntFrom(1),
			GPUsPerNode:         record.Need("gpus-per-node").IntIn(1, MaxSize),
		}
		record.Done()
	}
	if clusters := f.Get("clusters"); clusters != nil {
		r.dialect = WithClusters
		for _, p := range clusters.Pairs() {
			r.Hardware[clusterPrefix+p.Key.Scalar()] = readCluster(p.Value)
		}
		f.Tolerate()
	}
	f.Done()
	r.sound = root != nil && (*faults)[before:].Err() == nil
	r.countGPUs()
	return r
}

// readCluster takes the hardware from a later dialect's record. The rest of it
// is for upstream's launcher.
func readCluster(n *yamlnode.Node) Hardware {
	f := n.Fields()
	hardware := Hardware{
		GPUsPerNode:         f.Need("gpus-per-node").IntIn(1, MaxSize),
		AvailableCPUDRAMMiB: f.Get("available-cpu-dram-mib").IntFrom(1),
	}
	for _, name := range []string{"arch", "env", "models", "slurm", "native", f.Get("scheduler").Str()} {
		f.Get(name)
	}
	f.Tolerate()
	f.Done()
	return hardware
}

// agreedValues holds, by name, the value that all sources give, or 0 where they differ.
type agreedValues map[string]int

func (a agreedValues) add(name string, n int) {
	if earlier, ok := a[name]; ok && earlier != n {
		n = 0
	}
	a[name] = n
}

func (r *Runners) countGPUs() {
	family := func(label string) string {
		name, _, _ := strings.Cut(strings.TrimPrefix(label, clusterPrefix), "-")
		return name
	}
	ofNode, ofFamily, ofLabel := agreedValues{}, agreedValues{}, agreedValues{}
	for label, hardware := range r.Hardware {
		ofFamily.add(family(label), hardware.GPUsPerNode)
		for _, node := range r.Nodes[label] {
			ofNode.add(node, hardware.GPUsPerNode)
		}
	}
	for label, nodes := range r.Nodes {
		for _, node := range nodes {
			ofLabel.add(label, ofNode[node])
		}
		if ofLabel[label] == 0 && r.dialect != Pinned {
			ofLabel[label] = ofFamily[family(label)]
		}
	}
	for label, hardware := range r.Hardware {
		ofLabel[label] = hardware.GPUsPerNode
	}
	r.gpusPerNode = ofLabel
}
