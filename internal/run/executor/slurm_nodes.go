package executor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Partition is what Slurm says that a partition holds.
type Partition struct {
	Nodes       int
	GPUsPerNode int           // on the nodes that have most
	MaxTime     time.Duration // 0 if there is no limit
}

var (
	gresPattern    = regexp.MustCompile(`(?:^|,)gpu:(?:[^:,(]+:)?(\d+)(?:$|[,(])`)
	maxTimePattern = regexp.MustCompile(`^(?:(?:(\d+)-)?(\d+):)?(\d+):\d+$`)
)

// DescribePartition asks Slurm about a partition, or with no name about the default one.
func DescribePartition(ctx context.Context, name string) (Partition, error) {
	out, err := slurmCommand(ctx, "", "sinfo", "--noheader", "--all", "--Node", "--format=%P|%N|%l|%G")
	if err != nil {
		return Partition{}, err
	}
	return parsePartition(out, name)
}

func parsePartition(out, name string) (Partition, error) {
	var p Partition
	nodes := map[string]bool{}
	for line := range strings.Lines(out) {
		fields := strings.Split(strings.TrimSpace(line), "|")
		partition, isDefault := strings.CutSuffix(fields[0], "*")
		if len(fields) != 4 || !strings.Contains(","+name+",", ","+partition+",") && (name != "" || !isDefault) {
			continue
		}
		nodes[fields[1]] = true
		if m := gresPattern.FindStringSubmatch(fields[3]); m != nil {
			p.GPUsPerNode = max(p.GPUsPerNode, number(m[1]))
		}
		if m := maxTimePattern.FindStringSubmatch(fields[2]); m != nil {
			p.MaxTime = time.Duration((number(m[1])*24+number(m[2]))*60+number(m[3])) * time.Minute
		}
	}
	switch p.Nodes = len(nodes); {
	case p.Nodes > 0:
		return p, nil
	case name == "":
		return p, errors.New("the cluster has no default partition")
	}
	return p, fmt.Errorf("the cluster has no partition %q", name)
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
