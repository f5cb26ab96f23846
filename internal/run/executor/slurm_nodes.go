package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// A Partition is what Slurm says that a partition holds.
type Partition struct {
	Nodes       int
	GPUsPerNode int           // on the nodes that have most
	MaxTime     time.Duration // 0 if there is no limit
	Share       Share
}

// A Share is the part of a node that goes with each of its GPUs, on the nodes
// that have least. What Slurm does not say is 0.
type Share struct {
	CPUs      int `json:"cpus,omitempty"`
	MemoryMiB int `json:"memory_mib,omitempty"`
	// OfGPUs is the most GPUs that a node has.
	OfGPUs int `json:"of_gpus,omitempty"`
}

var (
	gresPattern    = regexp.MustCompile(`(?:^|,)gpu:(?:[^:,(]+:)*(\d+)\b`)
	maxTimePattern = regexp.MustCompile(`^(?:(?:(\d+)-)?(\d+):)?(\d+):\d+$`)
	archPattern    = regexp.MustCompile(`(?m)^NodeName=(\S+) .*?\bArch=(\S+)`)
)

// DescribePartition asks Slurm about a partition, or with no name about the
// default one. It also returns the processor of each node that cannot run this
// program, by the node's name.
func DescribePartition(ctx context.Context, name string) (p Partition, others map[string]string, err error) {
	out, err := slurmCommand(ctx, "", "sinfo", "--noheader", "--all", "--Node", "--format=%P|%N|%l|%G|%c|%m")
	if err != nil {
		return Partition{}, nil, err
	}
	p, err = parsePartition(out, name)
	details, _ := slurmCommand(ctx, "", "scontrol", "--all", "--oneliner", "show", "nodes") // a site may hide them
	return p, otherProcessors(details, partitionRows(out, name), runtime.GOARCH), err
}

// partitionRows returns sinfo's fields for each node of the partitions that name lists.
func partitionRows(out, name string) (rows [][]string) {
	for line := range strings.Lines(out) {
		fields := strings.Split(strings.TrimSpace(line), "|")
		partition, isDefault := strings.CutSuffix(fields[0], "*")
		if len(fields) >= 4 && (strings.Contains(","+name+",", ","+partition+",") || name == "" && isDefault) {
			rows = append(rows, append(fields, "", ""))
		}
	}
	return rows
}

func parsePartition(out, name string) (Partition, error) {
	var p Partition
	nodes, unlimited := map[string]bool{}, false
	for _, row := range partitionRows(out, name) {
		nodes[row[1]] = true
		gpus := 0
		for _, m := range gresPattern.FindAllStringSubmatch(row[3], -1) {
			gpus += number(m[1])
		}
		p.GPUsPerNode = max(p.GPUsPerNode, gpus)
		p.Share.add(gpus, number(row[4]), number(row[5]))
		if m := maxTimePattern.FindStringSubmatch(row[2]); m != nil {
			p.MaxTime = max(p.MaxTime, time.Duration((number(m[1])*24+number(m[2]))*60+number(m[3]))*time.Minute)
		} else {
			unlimited = true
		}
	}
	if unlimited {
		p.MaxTime = 0
	}
	switch p.Nodes = len(nodes); {
	case p.Nodes > 0:
		return p, nil
	case name == "":
		return p, errors.New("the cluster has no default partition")
	}
	return p, fmt.Errorf("the cluster has no partition %q", name)
}

// add counts one node. A tenth of its memory is left, since sinfo includes what
// the site keeps for the system.
func (s *Share) add(gpus, cpus, memoryMiB int) {
	if gpus <= 0 || cpus <= 0 {
		return
	}
	node := Share{CPUs: cpus / gpus, MemoryMiB: memoryMiB / 10 * 9 / gpus, OfGPUs: gpus}
	if s.OfGPUs > 0 {
		node = Share{CPUs: min(s.CPUs, node.CPUs), MemoryMiB: min(s.MemoryMiB, node.MemoryMiB), OfGPUs: max(s.OfGPUs, gpus)}
	}
	*s = node
}

// otherProcessors reads scontrol's account of the nodes. One that has never been up names none.
func otherProcessors(details string, rows [][]string, ours string) map[string]string {
	goNames := map[string]string{"x86_64": "amd64", "aarch64": "arm64"}
	wanted, others := map[string]bool{}, map[string]string{}
	for _, row := range rows {
		wanted[row[1]] = true
	}
	for _, m := range archPattern.FindAllStringSubmatch(details, -1) {
		if arch := cmp.Or(goNames[m[2]], m[2]); wanted[m[1]] && arch != ours {
			others[m[1]] = arch
		}
	}
	return others
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // an absent part counts as 0
	return n
}

// A Node is one machine of a running job.
type Node struct {
	// Address is the IP address at which the job's other nodes reach it.
	Address string
	// Prefix goes before a command to run it there.
	Prefix []string
}

// AllocatedNodes returns the nodes of the Slurm job that this process is in.
func AllocatedNodes(ctx context.Context) ([]Node, error) {
	list := os.Getenv("SLURM_JOB_NODELIST")
	if list == "" {
		return nil, errors.New("a job of several nodes must run under Slurm")
	}
	out, err := slurmCommand(ctx, "", "sinfo", "--noheader", "--all", "--Node", "--nodes="+list, "--format=%N %o")
	if err != nil {
		return nil, err
	}
	var nodes []Node
	seen := map[string]bool{} // a node is listed once for each of its partitions
	for line := range strings.Lines(out) {
		name, host, _ := strings.Cut(strings.TrimSpace(line), " ")
		if seen[name] {
			continue
		}
		seen[name] = true
		addresses, err := net.DefaultResolver.LookupIP(ctx, "ip4", host)
		if err != nil {
			return nil, fmt.Errorf("find the address of node %s: %w", name, err)
		}
		node := Node{Address: addresses[0].String()}
		if name != os.Getenv("SLURMD_NODENAME") {
			// Steps overlap, since several workers may share a node and its GPU list.
			node.Prefix = []string{"srun", "--overlap", "--whole", "--unbuffered", "--nodes=1", "--ntasks=1", "--nodelist=" + name}
			nodes = append(nodes, node)
		} else {
			nodes = append([]Node{node}, nodes...)
		}
	}
	return nodes, nil
}
